#include "runtime/checkpoint.h"

#include "runtime/key_table.h"
#include "runtime/memory.h"
#include "runtime/store.h"

enum { SIO_SECTION_HEADER_SIZE = 12 };

/* The keys of one section, while the records are read. */
typedef struct {
    SioWriter first;     /* As the first record has them. */
    SioKeyTable changed; /* Since then. The state of each is an owned slice, which is empty if the key has gone. */
} SioKeyHistory;

typedef struct {
    SioCheckpoint *checkpoint;
    SioWriter histories; /* An array. */
    SioWriter padded;
    bool is_later;
} SioCheckpointReader;

SIO_API SIO_COLD size_t sio_section_begin(SioWriter *record, SioSlice description)
{
    sio_put_text(record, description);
    sio_put_fixed(record, 0, SIO_SECTION_HEADER_SIZE - 8);
    sio_put_fixed(record, 0, 8);
    return record->size;
}

SIO_API SIO_COLD void sio_section_end(SioWriter *record, size_t start, uint64_t version, uint64_t flags)
{
    size_t end = record->size;
    record->size = start - SIO_SECTION_HEADER_SIZE;
    sio_put_fixed(record, flags << 16 | version, SIO_SECTION_HEADER_SIZE - 8);
    sio_put_fixed(record, end - start, 8);
    record->size = end;
}

SIO_API SioReader sio_section_reader(const SioSection *section)
{
    SioReader reader = sio_reader_of(&section->state, 0);
    reader.version = (uint8_t)section->version;
    return reader;
}

/* Keys */

static const char *sio_pad_key(SioWriter *padded, SioSlice key)
{
    padded->size = 0;
    sio_write_text(padded, key);
    memset(sio_writer_reserve(padded, SIO_SHORT_KEY), 0, SIO_SHORT_KEY);
    return padded->start;
}

static bool sio_note_changed_keys(SioCheckpointReader *reader, SioKeyHistory *history, SioReader keys)
{
    for (bool is_new; keys.next < keys.end; reader->checkpoint->later_keys++) {
        SioSlice key = sio_get_view(&keys), state = sio_get_text(&keys);
        SioKey *found =
            sio_key_table_find(&history->changed, sio_pad_key(&reader->padded, key), (size_t)key.length, &is_new);
        SioSlice *own = (SioSlice *)(found + 1);
        sio_slice_release(*own);
        *own = state;
    }
    return !sio_get_failed(&keys);
}

static bool sio_put_kept_key(SioWriter *keys, SioSlice key, SioSlice state)
{
    if (state.length > 0) {
        sio_put_text(keys, key);
        sio_write_text(keys, state);
    }
    return state.length > 0;
}

/* As sio_keys_save would have written them, but with a count of the greatest width. Frees the history. */
static bool sio_merge_keys(SioCheckpointReader *reader, SioKeyHistory *history, SioWriter *merged)
{
    SioKeyTable *changed = &history->changed;
    SioReader first = sio_reader_of(&history->first, 0);
    uint64_t count = 0;
    sio_writer_commit(merged, sio_writer_reserve(merged, SIO_VARINT_SIZE) + SIO_VARINT_SIZE);
    for (; first.next < first.end; reader->checkpoint->first_keys++) {
        SioSlice key = sio_get_view(&first), state = sio_get_view(&first);
        if (!changed->count || !sio_key_table_get(changed, sio_pad_key(&reader->padded, key), (size_t)key.length))
            count += sio_put_kept_key(merged, key, state);
    }
    size_t place = 0;
    for (SioKey *key; (key = sio_key_table_next(changed, &place)); sio_key_table_remove(changed, key)) {
        SioSlice state = *(SioSlice *)(key + 1);
        count += sio_put_kept_key(merged, sio_slice_literal(sio_key_bytes(changed, key), key->size), state);
        sio_slice_release(state);
    }
    for (int index = 0; index < SIO_VARINT_SIZE; index++, count >>= 7)
        merged->start[index] = (char)((count & 0x7F) | (index + 1 < SIO_VARINT_SIZE) << 7);
    sio_key_table_free(changed);
    sio_writer_release(&history->first);
    return !sio_get_failed(&first);
}

/* Versions 1 and 2 */

/* They did not say which sections have something to deliver. */
static SIO_COLD uint64_t sio_early_flags(SioSlice role, SioReader state, uint64_t version)
{
    bool is_sender = sio_text_equal(role, sio_text_of("sender"));
    if (!is_sender && !sio_text_equal(role, sio_text_of("sink")))
        return 0;
    int64_t head = sio_get_int(&state), base = is_sender ? sio_get_int(&state) : head;
    for (int index = 0; index < 3 && !is_sender && version == 2; index++)
        sio_get_int(&state);
    return head < base || sio_get_view(&state).length > 0 ? SIO_SECTION_IS_PENDING : 0;
}

static SIO_COLD SioSlice sio_take_word(SioSlice *text)
{
    const char *end = text->start + text->length, *space = memchr(text->start, ' ', (size_t)text->length);
    SioSlice word = sio_text_between(text->start, space ? space : end);
    *text = sio_text_between(space ? space + 1 : end, end);
    return word;
}

/* All that they say of a part is "ROLE NAME" or "ROLE PEER STREAM", and a hash of its type. */
static SIO_COLD void sio_describe_early(SioSection *section, SioSlice name, uint64_t shape, SioReader state)
{
    SioWriter *description = &section->description;
    SioSlice role = sio_take_word(&name);
    bool is_link = sio_text_among(role, "sender receiver fleet spool ") >= 0;
    sio_put_trait(description, SIO_TRAIT_ROLE, role);
    sio_put_trait(description, SIO_TRAIT_NAME, is_link ? sio_take_word(&name) : name);
    if (is_link)
        sio_put_trait(description, SIO_TRAIT_STREAM, name);
    sio_put_hash_trait(description, SIO_TRAIT_SHAPE, shape);
    sio_put_trait(description, SIO_TRAIT_EARLY, sio_text_of("1"));
    section->flags = sio_early_flags(role, state, section->version);
}

/* Records */

static SIO_COLD void sio_add_section(SioCheckpointReader *reader)
{
    SioKeyHistory history = {0};
    sio_key_table_start(&history.changed, sizeof(SioSlice));
    sio_write_literal(&reader->histories, (const char *)&history, sizeof history);
    sio_write_literal(&reader->checkpoint->array, (const char *)&(SioSection){0}, sizeof(SioSection));
    reader->checkpoint->sections = (SioSection *)(void *)reader->checkpoint->array.start;
    reader->checkpoint->count++;
}

static SIO_COLD bool sio_read_section(SioCheckpointReader *reader, size_t index, SioReader *record)
{
    SioSection *section = &reader->checkpoint->sections[index];
    SioKeyHistory *history = (SioKeyHistory *)(void *)reader->histories.start + index;
    bool is_early = reader->checkpoint->file.version < 3;
    SioSlice description = sio_get_view(record);
    uint64_t header = sio_get_fixed(record, is_early ? 8 : 4), size = sio_get_fixed(record, 8);
    if (sio_get_failed(record) || size > (uint64_t)(record->end - record->next))
        return false;
    SioReader state = {.next = record->next, .end = record->next + size};
    record->next = state.end;
    section->version = is_early ? reader->checkpoint->file.version : header & UINT16_MAX;
    if (is_early) {
        sio_describe_early(section, description, header, state);
    } else {
        section->flags = header >> 16;
        if (!reader->is_later)
            sio_write_text(&section->description, description);
    }
    if (section->flags & SIO_SECTION_HAS_KEYS && reader->is_later)
        return sio_note_changed_keys(reader, history, state);
    section->state.size = 0;
    sio_write_literal(section->flags & SIO_SECTION_HAS_KEYS ? &history->first : &section->state, state.next,
                      (size_t)size);
    return section->version - 1 < SIO_STATE_VERSION;
}

static SIO_COLD bool sio_read_record(void *context, SioReader record)
{
    SioCheckpointReader *reader = context;
    size_t index = 0;
    for (; record.next < record.end; index++) {
        if (!reader->is_later)
            sio_add_section(reader);
        if (index == reader->checkpoint->count || !sio_read_section(reader, index, &record))
            return false;
    }
    reader->is_later = true;
    return index == reader->checkpoint->count;
}

SIO_API SIO_COLD const SioIdentity *sio_checkpoint_node(const SioCheckpoint *checkpoint)
{
    return sio_identities_find(&checkpoint->identities, "node");
}

SIO_API SIO_COLD SioFileStatus sio_checkpoint_read(SioCheckpoint *checkpoint, int folder, const char *name)
{
    SioCheckpointReader reader = {.checkpoint = checkpoint};
    SioFileStatus status = sio_record_file_read(&checkpoint->file, folder, name, sio_read_record, &reader);
    bool is_sound = true;
    for (size_t index = 0; index < checkpoint->count; index++) {
        SioSection *section = &checkpoint->sections[index];
        SioWriter merged = {0};
        is_sound &= sio_merge_keys(&reader, (SioKeyHistory *)(void *)reader.histories.start + index, &merged);
        sio_writer_release(section->flags & SIO_SECTION_HAS_KEYS ? &section->state : &merged);
        section->state = section->flags & SIO_SECTION_HAS_KEYS ? merged : section->state;
        sio_identities_add(&checkpoint->identities, sio_writer_text(&section->description), section, section->flags);
    }
    sio_writer_release(&reader.histories);
    sio_writer_release(&reader.padded);
    return status == SIO_FILE_SOUND && !(is_sound && sio_checkpoint_node(checkpoint)) ? SIO_FILE_DAMAGED : status;
}

SIO_API SIO_COLD const char *sio_checkpoint_problem(SioFileStatus status)
{
    return status == SIO_FILE_DAMAGED   ? "is damaged"
           : status == SIO_FILE_NEWER   ? "was written by a newer sio"
           : status == SIO_FILE_MISSING ? "is missing"
                                        : "cannot be read";
}

SIO_API SIO_COLD void sio_checkpoint_release_sections(SioCheckpoint *checkpoint)
{
    for (; checkpoint->count > 0; checkpoint->count--) {
        sio_writer_release(&checkpoint->sections[checkpoint->count - 1].description);
        sio_writer_release(&checkpoint->sections[checkpoint->count - 1].state);
    }
    sio_writer_release(&checkpoint->array);
    sio_identities_release(&checkpoint->identities);
}

SIO_API SIO_COLD void sio_checkpoint_release(SioCheckpoint *checkpoint)
{
    sio_checkpoint_release_sections(checkpoint);
    sio_record_file_release(&checkpoint->file);
}
