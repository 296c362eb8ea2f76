/* The keys of one streamByKey: a state for each, and the order in which their deadlines pass.
 *
 * A key is given a mark only with its own values and at its own deadlines, so what comes out does not depend on which
 * marks happen to arrive. For a value at time t, the client does
 *
 *     sio_keys_advance(keys, t);
 *     put the value's key to sio_keys_writer(keys);
 *     state = sio_keys_find(keys);
 *     give that state the value;
 *     sio_keys_touch(keys, state, t);
 *     on_mark(state, t);
 *
 * INT64_MAX stands for "never". The table owns the states, and the client what they hold. */
#pragma once

#include "runtime/key_table.h"

typedef void SioOnKey(void *state);
typedef void SioOnKeyMark(void *state, int64_t time); /* It ends by calling sio_keys_review(). */
typedef void SioOnKeyEnd(void *state, bool has_clock, int64_t clock);

typedef struct SioKeys {
    SioKeyTable table;
    SioKeyHeap heaps[SIO_HEAP_KINDS];
    SioWriter writer;
    SioReader reader;
    const struct SioKeys *outer;
    int64_t silence, final_clock;
    int64_t passing; /* The deadline whose keys are being given their marks, or INT64_MIN. */
    bool is_ending;
    SioOnKey *start, *release;
    SioOnKeyMark *on_mark;
    SioOnKeyEnd *on_end;
} SioKeys;

/* `outer` is that of the streamByKey that this one is inside, or NULL. A key that has been silent for `silence`
 * nanoseconds is ended, unless that is 0. */
SIO_API SioKeys *sio_keys_create(const SioKeys *outer, size_t state_size, int64_t silence, SioOnKey *start,
                                 SioOnKeyMark *on_mark, SioOnKeyEnd *on_end, SioOnKey *release);
SIO_API void sio_keys_destroy(SioKeys *keys);

SIO_INLINE SioWriter *sio_keys_writer(SioKeys *keys)
{
    keys->writer.size = 0;
    return &keys->writer;
}

SIO_INLINE void *sio_keys_find(SioKeys *keys)
{
    bool is_new;
    memset(sio_writer_reserve(&keys->writer, sizeof(uint64_t)), 0, sizeof(uint64_t));
    void *state = sio_key_table_find(&keys->table, keys->writer.start, keys->writer.size, &is_new) + 1;
    if (is_new)
        keys->start(state);
    return state;
}

/* From which to get the key of a state. */
SIO_API SioReader *sio_keys_reader(SioKeys *keys, const void *state);

/* Notes the time of a key's latest value. Only keys that can fall silent need it. */
SIO_API void sio_keys_touch(SioKeys *keys, void *state, int64_t time);

/* After each change to a state: the next mark that it needs, the earliest time of what it is holding back,
 * and whether it is as good as new, and so to be freed. */
SIO_API void sio_keys_review(SioKeys *keys, void *state, int64_t deadline, int64_t hold, bool is_idle);

SIO_API void sio_keys_pass_deadlines(SioKeys *keys, int64_t time);

SIO_INLINE int64_t sio_keys_deadline(const SioKeys *keys)
{
    return sio_key_heap_first(&keys->heaps[SIO_BY_DEADLINE]);
}

SIO_INLINE void sio_keys_advance(SioKeys *keys, int64_t time)
{
    if (SIO_UNLIKELY(sio_keys_deadline(keys) <= time))
        sio_keys_pass_deadlines(keys, time);
}

/* The mark that can be passed on, for one that came. */
SIO_INLINE int64_t sio_keys_mark(const SioKeys *keys, int64_t time)
{
    int64_t hold = sio_key_heap_first(&keys->heaps[SIO_BY_HOLD]);
    return hold < time ? hold : time;
}

SIO_INLINE bool sio_keys_is_empty(const SioKeys *keys)
{
    return keys->table.count == 0;
}

/* At the end, windows are closed in the order of their deadlines by marks past the final clock. Time has not really
 * passed, so timeouts go by no later a time than this; and by no mark at all once keys are being ended, when a merge
 * may still be holding one of those. */
SIO_API int64_t sio_keys_clock_limit(const SioKeys *keys, bool is_for_mark);

/* For checkpoints. `load` replaces what `start` has put in a state; the table must be empty. */
SIO_API void sio_keys_save(SioKeys *keys, SioWriter *writer, void (*save)(void *state, SioWriter *writer));
SIO_API void sio_keys_load(SioKeys *keys, SioReader *reader, void (*load)(void *state, SioReader *reader));

/* Passes the deadlines that are left, then ends each key in order. */
SIO_API void sio_keys_end(SioKeys *keys, bool has_clock, int64_t clock);
