#include "runtime/keyed/keyed_state.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/instance.h"

enum { SIO_FEW_CHANGES = 8 };
enum { SIO_KEYS_AHEAD = 8 }; /* How far ahead a walk over keys fetches them. */

SIO_API SioKeys *sio_keys_create(SioInstance *instance, const SioKeys *outer, size_t state_size, bool has_pointers,
                                 int64_t silence, SioOnKey *start, SioOnKeyWatermark *on_watermark, SioOnKeyEnd *on_end,
                                 SioOnKey *release)
{
    SioKeys *keys = sio_allocate(instance, sizeof *keys);
    *keys = (SioKeys){.heaps = {{.instance = instance}, {.instance = instance}},
                      .writer.instance = instance,
                      .changed.instance = instance,
                      .gone.instance = instance,
                      .outer = outer,
                      .has_pointers = has_pointers,
                      .silence = silence,
                      .final_clock = INT64_MAX,
                      .passing = INT64_MIN,
                      .start = start,
                      .release = release,
                      .on_watermark = on_watermark,
                      .on_end = on_end};
    sio_key_table_start(&keys->table, instance, state_size + (silence ? sizeof(int64_t) : 0));
    sio_writer_reserve(&keys->writer, SIO_SHORT_KEY);
    return keys;
}

/* Any word that is an address near the key's own is taken for a pointer. A wrong guess does no harm. */
SIO_API SIO_NOINLINE void sio_keys_prefetch_state(const SioKeys *keys, const SioKey *key)
{
    enum { MOST_BYTES = 512, LINE = 64, NEAR_BITS = sizeof(uintptr_t) > 4 ? 40 : 30 };
    const char *state = key ? (const char *)(key + 1) : NULL;
    __asm__ volatile(""); /* Or GCC finds that this has no effect, and drops the call. */
    for (size_t at = 0; state && at + sizeof state <= keys->table.state_size && at < MOST_BYTES; at += sizeof state) {
        const char *pointer;
        memcpy(&pointer, state + at, sizeof pointer);
        if (((uintptr_t)pointer ^ (uintptr_t)state) >> NEAR_BITS)
            continue;
        for (uintptr_t line = 0; line < 3; line++)
            __builtin_prefetch(
                (const void *)((uintptr_t)pointer + line * LINE)); /* NOLINT(performance-no-int-to-ptr) */
    }
}

/* For a walk over keys, with `left` of them still to come after this one. */
SIO_FUSED void sio_keys_prefetch_walk(const SioKeys *keys, const SioTimedKey *item, size_t left)
{
    if (left < SIO_KEYS_AHEAD)
        return;
    sio_key_prefetch(&keys->table, item[SIO_KEYS_AHEAD].key);
    __builtin_prefetch(sio_bucket_at(&keys->table, item[SIO_KEYS_AHEAD / 2].key->hash));
    if (keys->has_pointers)
        sio_keys_prefetch_state(keys, item[SIO_KEYS_AHEAD / 2].key);
}

static SioKey *sio_key_of(const void *state)
{
    return (SioKey *)state - 1;
}

static SioSlice sio_keys_bytes(const SioKeys *keys, const SioKey *key)
{
    return sio_slice_literal(sio_key_bytes(&keys->table, key), key->size);
}

static void sio_keys_forget(SioKeys *keys, SioKey *key)
{
    if (SIO_HAS(STATE) && SIO_UNLIKELY(key->is_saved) && keys->is_tracked) {
        sio_put_text(&keys->gone, sio_keys_bytes(keys, key));
        sio_put_count(&keys->gone, 0);
    }
    if (keys->has_guesses)
        memset(keys->guesses, 0, sizeof keys->guesses);
    keys->has_guesses = false;
    keys->guess = NULL;
    keys->release(sio_keys_context(keys), key + 1);
    for (int kind = 0; kind < SIO_HEAP_KINDS; kind++)
        sio_key_heap_remove(&keys->heaps[kind], kind, key);
    sio_key_table_remove(&keys->table, key);
}

/* Lists every key in the memory of the heap of deadlines, which it empties. */
static SioTimedKey *sio_keys_list(SioKeys *keys)
{
    SioKeyHeap *heap = &keys->heaps[SIO_BY_DEADLINE];
    sio_key_heap_reserve(heap, keys->table.count);
    heap->count = 0;
    size_t place = 0, count = 0;
    for (SioKey *key; (key = sio_key_table_next(&keys->table, &place));) {
        heap->items[count++].key = key;
        key->places[SIO_BY_DEADLINE] = 0;
    }
    return heap->items;
}

SIO_API void sio_keys_destroy(SioKeys *keys)
{
    const SioTimedKey *all = sio_keys_list(keys);
    keys->is_tracked = false;
    sio_writer_release(&keys->changed);
    sio_writer_release(&keys->gone);
    for (size_t count = keys->table.count; count > 0; count--)
        sio_keys_forget(keys, all[count - 1].key);
    for (int kind = 0; kind < SIO_HEAP_KINDS; kind++)
        sio_key_heap_free(&keys->heaps[kind]);
    sio_key_table_free(&keys->table);
    sio_writer_release(&keys->writer);
    sio_free(keys->table.instance, keys, sizeof *keys);
}

SIO_API SioReader *sio_keys_reader(SioKeys *keys, const void *state)
{
    const char *bytes = sio_key_bytes(&keys->table, sio_key_of(state));
    keys->reader = (SioReader){.next = bytes, .end = bytes + sio_key_of(state)->size};
    return &keys->reader;
}

SIO_API int64_t sio_keys_clock_limit(const SioKeys *keys, bool is_for_watermark)
{
    int64_t limit = keys && keys->is_ending && is_for_watermark ? INT64_MIN : INT64_MAX;
    for (; keys; keys = keys->outer)
        limit = sio_int_least(limit, keys->final_clock);
    return limit;
}

/* The latest expiry that a watermark can bring about. */
static int64_t sio_keys_expiry_limit(const SioKeys *keys)
{
    int64_t limit = INT64_MAX;
    for (; keys; keys = keys->outer)
        limit = sio_int_least(limit, keys->is_ending ? INT64_MIN : keys->final_clock);
    return limit;
}

/* A key's expiry is kept at the end of its state, with its bits flipped so that zeros mean never. */
static char *sio_keys_expiry_place(const SioKeys *keys, SioKey *key)
{
    return (char *)(key + 1) + keys->table.state_size - sizeof(int64_t);
}

static int64_t sio_keys_flipped_expiry(const SioKeys *keys, SioKey *key)
{
    int64_t flipped = 0;
    if (keys->silence)
        memcpy(&flipped, sio_keys_expiry_place(keys, key), sizeof flipped);
    return flipped;
}

static void sio_keys_set_expiry(const SioKeys *keys, SioKey *key, int64_t expiry)
{
    memcpy(sio_keys_expiry_place(keys, key), &(int64_t){expiry ^ INT64_MAX}, sizeof expiry);
}

static SIO_COLD void sio_keys_renew(SioKeys *keys, void *state, int64_t expiry)
{
    keys->on_end(sio_keys_context(keys), state, true, expiry);
    keys->release(sio_keys_context(keys), state);
    memset(state, 0, keys->table.state_size);
    keys->start(sio_keys_context(keys), state);
}

/* A value that is behind does not bring the expiry forward. */
SIO_API void sio_keys_touch(SioKeys *keys, void *state, int64_t time)
{
    int64_t flipped = sio_keys_flipped_expiry(keys, sio_key_of(state)),
            expiry = sio_saturating_add(time, keys->silence);
    if (SIO_UNLIKELY(flipped && (flipped ^ INT64_MAX) <= time))
        sio_keys_renew(keys, state, flipped ^ INT64_MAX);
    if (!flipped || expiry > (flipped ^ INT64_MAX))
        sio_keys_set_expiry(keys, sio_key_of(state), expiry);
}

static int64_t sio_keys_expiry(const SioKeys *keys, SioKey *key)
{
    int64_t flipped = sio_keys_flipped_expiry(keys, key), expiry = flipped ^ INT64_MAX;
    return flipped && expiry <= sio_keys_expiry_limit(keys) ? expiry : INT64_MAX;
}

static int64_t sio_keys_due(const SioKeys *keys, SioKey *key)
{
    int64_t expiry = sio_keys_expiry(keys, key);
    return expiry < key->deadline ? expiry : key->deadline;
}

/* A deadline that moves later is left where it is in the heap until it comes up, so most values move nothing. */
SIO_API SIO_NOINLINE void sio_keys_reschedule(SioKeys *keys, void *state, int64_t deadline, int64_t hold, bool is_idle)
{
    SioKey *key = sio_key_of(state);
    if (is_idle) {
        sio_keys_forget(keys, key);
        return;
    }
    SioKeyHeap *heap = &keys->heaps[SIO_BY_DEADLINE];
    int64_t before = key->deadline;
    key->deadline = deadline;
    int64_t due = sio_keys_due(keys, key);
    uint32_t place = key->places[SIO_BY_DEADLINE];
    if (place ? deadline < before && due < heap->items[place - 1].time : due != INT64_MAX)
        sio_key_heap_set(heap, SIO_BY_DEADLINE, key, due);
    if (hold != INT64_MAX)
        sio_key_heap_set(&keys->heaps[SIO_BY_HOLD], SIO_BY_HOLD, key, hold);
    else if (key->places[SIO_BY_HOLD])
        sio_key_heap_remove(&keys->heaps[SIO_BY_HOLD], SIO_BY_HOLD, key);
}

/* Takes out the keys that are due first, and leaves them in order just after the heap. Returns how many. */
static size_t sio_keys_take_due(SioKeys *keys, int64_t time)
{
    SioKeyHeap *heap = &keys->heaps[SIO_BY_DEADLINE];
    size_t count = 0;
    while (sio_key_heap_first(heap) == time) {
        SioKey *key = heap->items[0].key;
        if (heap->count > SIO_KEYS_AHEAD) /* Among ties, the last takes the place of the first. */
            sio_key_prefetch(&keys->table, heap->items[heap->count - SIO_KEYS_AHEAD].key);
        int64_t due = sio_keys_due(keys, key);
        if (due != time && due != INT64_MAX) {
            sio_key_heap_set(heap, SIO_BY_DEADLINE, key, due);
            continue;
        }
        sio_key_heap_remove(heap, SIO_BY_DEADLINE, key);
        heap->items[heap->count] = due == time ? (SioTimedKey){time, key} : heap->items[heap->count + count];
        count += due == time;
    }
    sio_key_sort(&keys->table, heap->items + heap->count, count);
    return count;
}

/* Each key goes back in the heap at most once, so the heap never grows into those that are still to be done. */
SIO_API void sio_keys_pass_deadlines(SioKeys *keys, int64_t time)
{
    SioKeyHeap *heap = &keys->heaps[SIO_BY_DEADLINE];
    for (int64_t first; (first = sio_key_heap_first(heap)) <= time && first != INT64_MAX;) {
        size_t count = sio_keys_take_due(keys, keys->passing = first);
        for (const SioTimedKey *due = heap->items + heap->count; count > 0; count--) {
            sio_keys_prefetch_walk(keys, due, count - 1);
            SioKey *key = (due++)->key;
            if (sio_keys_expiry(keys, key) != first) {
                keys->on_watermark(sio_keys_context(keys), key + 1, first);
                continue;
            }
            keys->on_end(sio_keys_context(keys), key + 1, true, first);
            sio_keys_forget(keys, key);
        }
    }
    keys->passing = INT64_MIN;
}

/* It takes the key out of the heap, so that the review schedules it afresh. */
static SIO_COLD void sio_keys_jump(SioKeys *keys, SioKey *key, int64_t from, int64_t to)
{
    int64_t flipped = sio_keys_flipped_expiry(keys, key),
            last = sio_saturating_add(flipped ^ INT64_MAX, -keys->silence);
    if (flipped)
        sio_keys_set_expiry(keys, key, sio_saturating_add(sio_after_jump(from, to, last), keys->silence));
    sio_key_heap_remove(&keys->heaps[SIO_BY_DEADLINE], SIO_BY_DEADLINE, key);
}

/* A replica gives these results as those of a deadline at time 0, which its collector passes on at once. */
static void sio_keys_visit(SioKeys *keys, int64_t limit, int64_t from, int64_t to, SioOnKeyVisit *visit)
{
    SioKeyHeap list = {.instance = keys->table.instance};
    sio_key_heap_reserve(&list, keys->table.count);
    size_t place = 0;
    for (SioKey *key; (key = sio_key_table_next(&keys->table, &place));)
        if (key->deadline <= limit)
            list.items[list.count++].key = key;
    sio_key_sort(&keys->table, list.items, list.count);
    keys->passing = 0;
    for (size_t index = 0; index < list.count; index++) {
        SioKey *key = list.items[index].key;
        if (from != to)
            sio_keys_jump(keys, key, from, to);
        visit(sio_keys_context(keys), key + 1, from, to);
    }
    keys->passing = INT64_MIN;
    sio_key_heap_free(&list);
}

SIO_API void sio_keys_visit_due(SioKeys *keys, int64_t time, SioOnKeyVisit *visit)
{
    if (keys->table.count > 0 && sio_keys_deadline(keys) <= time)
        sio_keys_visit(keys, time, time, time, visit);
}

SIO_API void sio_keys_visit_all(SioKeys *keys, int64_t from, int64_t to, SioOnKeyVisit *visit)
{
    if (keys->table.count > 0)
        sio_keys_visit(keys, INT64_MAX, from, to, visit);
}

SIO_API void sio_keys_end(SioKeys *keys, bool has_clock, int64_t clock)
{
    keys->final_clock = has_clock ? clock : INT64_MIN;
    sio_keys_pass_deadlines(keys, INT64_MAX);
    keys->final_clock = INT64_MAX;
    keys->is_ending = true;
    SioTimedKey *all = sio_keys_list(keys);
    size_t count = keys->table.count;
    sio_key_sort(&keys->table, all, count);
    for (size_t i = 0; i < count; i++) {
        sio_keys_prefetch_walk(keys, all + i, count - 1 - i);
        keys->on_end(sio_keys_context(keys), all[i].key + 1, has_clock, clock);
        sio_keys_forget(keys, all[i].key);
    }
}

/* Checkpoints */

/* Keys may come and go without limit, so once the list is a large share of the table, a full scan replaces it. */
SIO_API SIO_NOINLINE void sio_keys_list_change(SioKeys *keys, SioKey *key)
{
    key->is_clean = false;
    keys->has_many_changes |= keys->changed.size / sizeof key->hash > keys->table.count / SIO_FEW_CHANGES;
    if (!keys->has_many_changes)
        sio_write_literal(&keys->changed, (const char *)&key->hash, sizeof key->hash);
}

static int64_t sio_keys_hold(const SioKeys *keys, const SioKey *key)
{
    uint32_t place = key->places[SIO_BY_HOLD];
    return place ? keys->heaps[SIO_BY_HOLD].items[place - 1].time : INT64_MAX;
}

/* Puts the size of what came after `start`, in the byte that was left before it if that is enough. */
static void sio_put_size_before(SioWriter *writer, size_t start)
{
    size_t size = writer->size - start, more = 0;
    while (SIO_UNLIKELY(size >> 7 * more >= 0x80))
        more++;
    if (SIO_UNLIKELY(more > 0)) {
        sio_writer_reserve(writer, more + SIO_VARINT_SIZE);
        memmove(writer->start + start + more, writer->start + start, size);
        writer->size += more;
    }
    for (size_t index = 0; index <= more; index++)
        writer->start[start - 1 + index] = (char)((size >> 7 * index & 0x7F) | (index < more) << 7);
}

/* Times are saved with their bits flipped, so that never takes one byte. An outermost key's state has its size, so that
 * a later record can replace it without knowing its type. */
static void sio_keys_save_key(const SioKeys *keys, SioKey *key, int64_t hold, SioWriter *writer, SioSaveKey *save)
{
    sio_put_count(writer, key->size);
    char *out = sio_writer_reserve(writer, key->size + sizeof(uint64_t));
    for (size_t at = 0; at < key->size; at += sizeof(uint64_t))
        memcpy(out + at, sio_key_bytes(&keys->table, key) + at, sizeof(uint64_t));
    sio_writer_commit(writer, out + key->size + keys->is_tracked);
    size_t start = writer->size;
    sio_put_count(writer, key->deadline ^ INT64_MAX);
    sio_put_count(writer, hold ^ INT64_MAX);
    sio_put_count(writer, sio_keys_expiry(keys, key) ^ INT64_MAX);
    save(sio_keys_context(keys), key + 1, writer);
    if (keys->is_tracked)
        sio_put_size_before(writer, start);
    key->is_saved = key->is_clean = keys->is_tracked;
}

/* The holds are read in a loop of their own, so that their cache misses overlap. Returns how many it saved. */
static size_t sio_keys_save_table(SioKeys *keys, bool saves_clean, SioWriter *writer, SioSaveKey *save)
{
    SioKey *some[SIO_KEYS_AT_ONCE];
    int64_t holds[SIO_KEYS_AT_ONCE];
    size_t saved = 0;
    for (size_t next = 0, count; (count = sio_key_table_take(&keys->table, &next, some)) > 0;) {
        for (size_t index = 0; index < count; index++)
            holds[index] = sio_keys_hold(keys, some[index]);
        for (size_t index = 0; index < count; index++)
            if (saves_clean || !some[index]->is_clean) {
                sio_keys_save_key(keys, some[index], holds[index], writer, save);
                saved++;
            }
    }
    return saved;
}

SIO_API void sio_keys_save(SioKeys *keys, SioWriter *writer, SioSaveKey *save)
{
    sio_put_count(writer, (int64_t)keys->table.count);
    sio_keys_save_table(keys, true, writer, save);
}

/* Removed keys are written first, since one may have been added again. */
SIO_API SIO_COLD void sio_keys_save_changes(SioKeys *keys, SioSnapshot *snapshot, SioSaveKey *save)
{
    snapshot->flags |= SIO_SECTION_HAS_KEYS;
    keys->is_tracked = true;
    for (SioReader gone = sio_reader_of(&keys->gone, 0); gone.next < gone.end && !snapshot->is_whole;
         snapshot->key_count++) {
        sio_put_text(&snapshot->writer, sio_get_view(&gone));
        sio_put_count(&snapshot->writer, (int64_t)sio_get_varint(&gone));
    }
    if (snapshot->is_whole || keys->has_many_changes)
        snapshot->key_count += sio_keys_save_table(keys, snapshot->is_whole, &snapshot->writer, save);
    for (SioReader changed = sio_reader_of(&keys->changed, 0); changed.next < changed.end;) {
        SioKey *key = sio_key_table_changed(&keys->table, (uint32_t)sio_get_fixed(&changed, sizeof key->hash));
        if (key)
            sio_keys_save_key(keys, key, sio_keys_hold(keys, key), &snapshot->writer, save);
        snapshot->key_count += key != NULL;
    }
    sio_writer_release(&keys->gone);
    keys->changed.size = 0;
    keys->has_many_changes = false;
}

static void sio_keys_load_all(SioKeys *keys, SioReader *reader, SioLoadKey *load, bool is_outermost)
{
    int64_t count = sio_get_count(reader, 1);
    keys->is_tracked = false;
    sio_key_table_reserve(&keys->table, keys->table.count + (size_t)count);
    for (; count > 0 && !sio_get_failed(reader); count--) {
        sio_write_text(sio_keys_writer(keys), sio_get_view(reader));
        int64_t deadline = (int64_t)sio_get_varint(reader) ^ INT64_MAX;
        int64_t hold = (int64_t)sio_get_varint(reader) ^ INT64_MAX;
        uint64_t flipped_expiry = sio_get_varint(reader);
        void *state = sio_keys_find(keys);
        if (keys->silence)
            memcpy(sio_keys_expiry_place(keys, sio_key_of(state)), &flipped_expiry, sizeof flipped_expiry);
        load(sio_keys_context(keys), state, reader);
        sio_keys_review(keys, state, deadline, hold, false);
        sio_key_of(state)->is_saved = sio_key_of(state)->is_clean = is_outermost;
    }
    keys->is_tracked = is_outermost;
}

SIO_API void sio_keys_load(SioKeys *keys, SioReader *reader, SioLoadKey *load)
{
    sio_keys_load_all(keys, reader, load, false);
}

SIO_API void sio_keys_restore(SioKeys *keys, SioReader *reader, SioLoadKey *load)
{
    sio_keys_load_all(keys, reader, load, true);
}
