/* The keys of one streamByKey: a state for each, and the order in which their deadlines pass.
 *
 * A key is given a watermark only with its own values and at its own deadlines, so what comes out does not depend on
 * which watermarks happen to arrive. For a value at time t, the client does
 *
 *     sio_keys_advance(keys, t);
 *     put the value's key to sio_keys_writer(keys);
 *     state = sio_keys_find(keys);
 *     sio_keys_touch(keys, state, t);
 *     give that state the value;
 *     on_watermark(state, t);
 *
 * INT64_MAX stands for "never". The table owns the states, and the client what they hold. */
#pragma once

#include "runtime/core/feature.h"
#include "runtime/core/snapshot.h"
#include "runtime/keyed/key_table.h"

enum { SIO_MANY_KEYS = 2000 }; /* Fewer keys stay in the cache, and need no prefetching. */
enum { SIO_KEY_LEAD = 8 };     /* In rows, from fetching a bucket to fetching the key, and from that to using it. */

/* The context is the state of the instance, and `state` that of the key. */
typedef void SioOnKey(void *context, void *state);
typedef void SioOnKeyWatermark(void *context, void *state, int64_t time); /* It ends by calling sio_keys_review(). */
typedef void SioOnKeyEnd(void *context, void *state, bool has_clock, int64_t clock);
typedef void SioOnKeyVisit(void *context, void *state, int64_t from,
                           int64_t to); /* It too ends by calling sio_keys_review(). */

typedef struct SioKeys {
    SioKeyTable table;
    SioKeyHeap heaps[SIO_HEAP_KINDS];
    SioWriter writer;
    SioReader reader;
    const struct SioKeys *outer;
    int64_t silence, final_clock;
    int64_t passing; /* The deadline whose keys are being given their watermarks, or INT64_MIN. */
    bool is_ending, has_guesses, has_pointers;
    /* Prefetch state for the coming rows, by row number. A guess is NULL or some key of the table. */
    uint32_t hashes[SIO_KEY_LEAD];
    SioKey *guesses[2 * SIO_KEY_LEAD], *guess;
    /* For incremental checkpoints: the hashes of the keys that changed since the last one, unless there are many; and
     * the keys that were removed, already encoded for the checkpoint. */
    bool is_tracked, has_many_changes;
    SioWriter changed, gone;
    SioOnKey *start, *release;
    SioOnKeyWatermark *on_watermark;
    SioOnKeyEnd *on_end;
} SioKeys;

/* `outer` is that of the streamByKey that this one is inside, or NULL. A key that has been silent for `silence`
 * nanoseconds is ended, unless that is 0. `has_pointers` says whether a state may point into the heap. */
SIO_API SioKeys *sio_keys_create(SioInstance *instance, const SioKeys *outer, size_t state_size, bool has_pointers,
                                 int64_t silence, SioOnKey *start, SioOnKeyWatermark *on_watermark, SioOnKeyEnd *on_end,
                                 SioOnKey *release);
SIO_API void sio_keys_destroy(SioKeys *keys);

SIO_INLINE void *sio_keys_context(const SioKeys *keys)
{
    return keys->table.instance->state;
}

/* It starts with a short key's worth of zeros. */
SIO_INLINE SioWriter *sio_keys_writer(SioKeys *keys)
{
    keys->writer.size = 0;
    memset(keys->writer.start, 0, SIO_SHORT_KEY);
    return &keys->writer;
}

SIO_INLINE const char *sio_keys_padded(SioKeys *keys)
{
    if (SIO_UNLIKELY(keys->writer.size > SIO_SHORT_KEY))
        memset(sio_writer_reserve(&keys->writer, sizeof(uint64_t)), 0, sizeof(uint64_t));
    return keys->writer.start;
}

SIO_API void sio_keys_list_change(SioKeys *keys, SioKey *key);

/* Notes that the next checkpoint must include this key. sio_keys_review() does this too. */
SIO_INLINE void sio_keys_note_change(SioKeys *keys, void *state)
{
    if (SIO_HAS(STATE) && SIO_UNLIKELY(((SioKey *)state - 1)->is_clean))
        sio_keys_list_change(keys, (SioKey *)state - 1);
}

SIO_FUSED void *sio_keys_find(SioKeys *keys)
{
    const char *bytes = sio_keys_padded(keys);
    if (keys->guess && sio_key_is(&keys->table, keys->guess, bytes, keys->writer.size))
        return keys->guess + 1;
    bool is_new;
    SioKey *key = sio_key_table_find(&keys->table, bytes, keys->writer.size, &is_new);
    if (is_new) {
        key->is_clean = keys->is_tracked; /* So that its first change is noted. */
        keys->start(sio_keys_context(keys), key + 1);
    }
    return key + 1;
}

/* Prefetches what a key's state points to. The key may be NULL. */
SIO_API void sio_keys_prefetch_state(const SioKeys *keys, const SioKey *key);

/* Prefetching, so that cache misses overlap. A client with a batch of rows writes the key of each coming row, up to the
 * row that this returns, and calls sio_keys_expect() for it. Results are not affected. */
SIO_INLINE size_t sio_keys_lookahead(SioKeys *keys, size_t row, size_t rows)
{
    size_t ahead = row + SIO_COUNT(keys->guesses);
    keys->guess = keys->guesses[row % SIO_COUNT(keys->guesses)];
    if (keys->table.count < SIO_MANY_KEYS)
        return 0;
    if (keys->has_pointers)
        sio_keys_prefetch_state(keys, keys->guesses[(row + SIO_KEY_LEAD / 2) % SIO_COUNT(keys->guesses)]);
    return ahead < rows ? ahead : rows;
}

SIO_FUSED void sio_keys_expect_bytes(SioKeys *keys, size_t row, const char *bytes, size_t size)
{
    uint32_t *hash = &keys->hashes[row % SIO_KEY_LEAD];
    keys->guesses[(row - SIO_KEY_LEAD) % SIO_COUNT(keys->guesses)] = sio_key_table_guess(&keys->table, *hash);
    keys->has_guesses = true;
    *hash = sio_key_table_fetch(&keys->table, bytes, size);
}

SIO_INLINE void sio_keys_expect(SioKeys *keys, size_t row)
{
    sio_keys_expect_bytes(keys, row, sio_keys_padded(keys), keys->writer.size);
}

/* Fast paths for a key that is one String or Bytes, which they borrow. They mostly avoid encoding the key. */
SIO_FUSED void sio_keys_expect_text(SioKeys *keys, size_t row, SioSlice text)
{
    SioShortText few = sio_short_text(text);
    if (SIO_LIKELY(few.covers[0])) {
        sio_keys_expect_bytes(keys, row, (const char *)few.words, sizeof few.words);
        return;
    }
    sio_put_key_any_text(sio_keys_writer(keys), text);
    sio_keys_expect(keys, row);
}

SIO_FUSED void *sio_keys_find_text(SioKeys *keys, SioSlice text)
{
    SioShortText few = sio_short_text(text);
    const char *own = keys->guess ? sio_key_bytes(&keys->table, keys->guess) : NULL;
    if (own && sio_is_own_key(few) && sio_load_word(own) == few.words[0] &&
        (text.length < 8 || sio_load_word(own + 8) == few.words[1]))
        return keys->guess + 1;
    sio_put_key_text(sio_keys_writer(keys), text);
    return sio_keys_find(keys);
}

/* A reader over the encoded key of a state. */
SIO_API SioReader *sio_keys_reader(SioKeys *keys, const void *state);

/* The key, if it is one String or Bytes. It must be released, and may not outlive the state. */
SIO_INLINE SioSlice sio_keys_lend_text(SioKeys *keys, const void *state)
{
    const SioKey *key = (const SioKey *)state - 1;
    SioSlice text = sio_slice_literal(sio_key_bytes(&keys->table, key), key->size - 1);
    return sio_is_own_key(sio_short_text(text)) ? text
                                                : sio_get_key_text(keys->table.instance, sio_keys_reader(keys, state));
}

/* Notes the time of a key's next value. Only keys that can fall silent need it. While an outer table is ending, no
 * watermark ends them, so a key that has been silent too long is ended here and started afresh. */
SIO_API void sio_keys_touch(SioKeys *keys, void *state, int64_t time);

/* Call it after each change to a state, with the next watermark that it needs (`deadline`), the earliest time that it
 * may still emit (`hold`), and whether it is as good as new, and so can be freed. */
SIO_API void sio_keys_reschedule(SioKeys *keys, void *state, int64_t deadline, int64_t hold, bool is_idle);

SIO_INLINE void sio_keys_review(SioKeys *keys, void *state, int64_t deadline, int64_t hold, bool is_idle)
{
    const SioKey *key = (SioKey *)state - 1;
    sio_keys_note_change(keys, state);
    bool is_scheduled = key->places[SIO_BY_DEADLINE] || (deadline == INT64_MAX && !keys->silence);
    if (is_idle || deadline != key->deadline || !is_scheduled || hold != INT64_MAX || key->places[SIO_BY_HOLD])
        sio_keys_reschedule(keys, state, deadline, hold, is_idle);
}

SIO_API void sio_keys_pass_deadlines(SioKeys *keys, int64_t time);

/* These call back for keys in their order, outside any deadline. For a silence up to `time`, it is the keys whose
 * deadlines that has reached. For a jump of the clock, or a pulse, it is all of them. */
SIO_API void sio_keys_visit_due(SioKeys *keys, int64_t time, SioOnKeyVisit *visit);
SIO_API void sio_keys_visit_all(SioKeys *keys, int64_t from, int64_t to, SioOnKeyVisit *visit);

SIO_INLINE int64_t sio_keys_deadline(const SioKeys *keys)
{
    return sio_key_heap_first(&keys->heaps[SIO_BY_DEADLINE]);
}

SIO_INLINE void sio_keys_advance(SioKeys *keys, int64_t time)
{
    if (SIO_UNLIKELY(sio_keys_deadline(keys) <= time))
        sio_keys_pass_deadlines(keys, time);
}

/* The output watermark for an input watermark: no later than the earliest hold of any key. */
SIO_INLINE int64_t sio_keys_watermark(const SioKeys *keys, int64_t time)
{
    int64_t hold = sio_key_heap_first(&keys->heaps[SIO_BY_HOLD]);
    return hold < time ? hold : time;
}

SIO_INLINE int64_t sio_keys_count(const SioKeys *keys)
{
    return (int64_t)keys->table.count;
}

SIO_INLINE bool sio_keys_is_empty(const SioKeys *keys)
{
    return keys->table.count == 0;
}

/* The latest time that timeouts may act on. At the end of the stream, windows are closed in deadline order by
 * watermarks past the final clock. No time has really passed, so those must not fire timeouts. Once keys are being
 * ended, no watermark counts at all, since a merge may still be holding one of those. */
SIO_API int64_t sio_keys_clock_limit(const SioKeys *keys, bool is_for_watermark);

/* For the same reason, a table takes no watermarks while the key that it is inside is being ended. */
SIO_INLINE bool sio_keys_takes_watermarks(const SioKeys *keys)
{
    return !keys->outer || !keys->outer->is_ending;
}

/* For checkpoints. `load` replaces what `start` has put in a state; the table must have none of the keys yet. The
 * first two are for a table inside a key, and the others for an outermost one, which saves only what has changed. */
typedef void SioSaveKey(void *context, void *state, SioWriter *writer);
typedef void SioLoadKey(void *context, void *state, SioReader *reader);
SIO_API void sio_keys_save(SioKeys *keys, SioWriter *writer, SioSaveKey *save);
SIO_API void sio_keys_load(SioKeys *keys, SioReader *reader, SioLoadKey *load);
SIO_API void sio_keys_save_changes(SioKeys *keys, SioSnapshot *snapshot, SioSaveKey *save);
SIO_API void sio_keys_restore(SioKeys *keys, SioReader *reader, SioLoadKey *load);

/* Passes the deadlines that are left, then ends each key in order. */
SIO_API void sio_keys_end(SioKeys *keys, bool has_clock, int64_t clock);
