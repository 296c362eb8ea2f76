/* Encodes the sections of a checkpoint, and rebuilds the latest state from its records (record_file.h). A section is a
 * description, a version and flags (4 bytes), a size (8 bytes), and the state.
 *
 * Every record has the same sections in the same order, so they are matched by position. A later record replaces a
 * section's state, unless the section has SIO_SECTION_HAS_KEYS: then it holds only the changed keys, which are merged
 * by a SioKeyLog. */
#include "runtime/durable/checkpoint.h"

#include "runtime/core/text.h"
#include "runtime/durable/key_log.h"
#include "runtime/node/checkpointing.h"

enum { SIO_SECTION_HEADER_SIZE = 12 };

typedef struct {
    SioCheckpoint *checkpoint;
    SioWriter logs; /* A SioKeyLog for each section. */
    bool is_later;
} SioCheckpointReader;

SIO_API size_t sio_section_begin(SioWriter *record, SioSlice description)
{
    sio_put_text(record, description);
    sio_put_fixed(record, 0, SIO_SECTION_HEADER_SIZE - 8);
    sio_put_fixed(record, 0, 8);
    return record->size;
}

SIO_API void sio_section_end(SioWriter *record, size_t start, uint64_t version, uint64_t flags)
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

/* Versions 1 and 2 */

/* These versions had no SIO_SECTION_IS_PENDING, so it is worked out from the state. */
static uint64_t sio_early_flags(SioSlice role, SioReader state, uint64_t version)
{
    bool is_sender = sio_text_equal(role, sio_text_of("sender"));
    if (!is_sender && !sio_text_equal(role, sio_text_of("sink")))
        return 0;
    int64_t head = sio_get_int(&state), base = is_sender ? sio_get_int(&state) : head;
    for (int index = 0; index < 3 && !is_sender && version == 2; index++)
        sio_get_int(&state);
    return head < base || sio_get_view(&state).length > 0 ? SIO_SECTION_IS_PENDING : 0;
}

static SioSlice sio_take_word(SioSlice *text)
{
    const char *end = text->start + text->length, *space = memchr(text->start, ' ', (size_t)text->length);
    SioSlice word = sio_text_between(text->start, space ? space : end);
    *text = sio_text_between(space ? space + 1 : end, end);
    return word;
}

/* These versions describe a component only by "ROLE NAME" or "ROLE PEER STREAM", and a hash of its type. */
static void sio_describe_early(SioSection *section, SioSlice name, uint64_t shape, SioReader state)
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

static void sio_add_section(SioCheckpointReader *reader)
{
    sio_write_literal(&reader->logs, (const char *)&(SioKeyLog){0}, sizeof(SioKeyLog));
    sio_write_literal(&reader->checkpoint->array, (const char *)&(SioSection){0}, sizeof(SioSection));
    reader->checkpoint->sections = (SioSection *)(void *)reader->checkpoint->array.start;
    reader->checkpoint->count++;
}

static bool sio_read_section(SioCheckpointReader *reader, size_t index, SioReader *record)
{
    SioSection *section = &reader->checkpoint->sections[index];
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
    section->state.size = 0;
    if (SIO_HOLDS(keyed_state) && section->flags & SIO_SECTION_HAS_KEYS) /* Lets a node without keys drop this code. */
        *(reader->is_later ? &reader->checkpoint->later_keys : &reader->checkpoint->first_keys) +=
            sio_key_log_add((SioKeyLog *)(void *)reader->logs.start + index, &state);
    else
        sio_write_literal(&section->state, state.next, (size_t)size);
    return !sio_get_failed(&state) && section->version - 1 < SIO_STATE_VERSION;
}

static bool sio_read_record(void *context, SioReader record)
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

SIO_API const SioIdentity *sio_checkpoint_node(const SioCheckpoint *checkpoint)
{
    return sio_identities_find(&checkpoint->identities, "node");
}

SIO_API SioFileStatus sio_checkpoint_read(SioCheckpoint *checkpoint, int folder, const char *name)
{
    SioCheckpointReader reader = {.checkpoint = checkpoint};
    SioFileStatus status = sio_record_file_read(&checkpoint->file, folder, name, sio_read_record, &reader);
    for (size_t index = 0; index < checkpoint->count; index++) {
        SioSection *section = &checkpoint->sections[index];
        SioKeyLog *log = (SioKeyLog *)(void *)reader.logs.start + index;
        if (SIO_HOLDS(keyed_state) && log->has_begun) {
            sio_writer_release(&section->state);
            section->state = sio_key_log_finish(log);
        }
        sio_identities_add(&checkpoint->identities, sio_writer_text(&section->description), section, section->flags);
    }
    sio_writer_release(&reader.logs);
    return status == SIO_FILE_SOUND && !sio_checkpoint_node(checkpoint) ? SIO_FILE_DAMAGED : status;
}

SIO_API const char *sio_checkpoint_problem(SioFileStatus status)
{
    return status == SIO_FILE_DAMAGED   ? "is damaged"
           : status == SIO_FILE_NEWER   ? "was written by a newer sio"
           : status == SIO_FILE_MISSING ? "is missing"
                                        : "cannot be read";
}

SIO_API void sio_checkpoint_release_sections(SioCheckpoint *checkpoint)
{
    for (; checkpoint->count > 0; checkpoint->count--) {
        sio_writer_release(&checkpoint->sections[checkpoint->count - 1].description);
        sio_writer_release(&checkpoint->sections[checkpoint->count - 1].state);
    }
    sio_writer_release(&checkpoint->array);
    sio_identities_release(&checkpoint->identities);
}

SIO_API void sio_checkpoint_release(SioCheckpoint *checkpoint)
{
    sio_checkpoint_release_sections(checkpoint);
    sio_record_file_release(&checkpoint->file);
}
