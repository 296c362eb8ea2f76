/* One file of a write-ahead log: entries that are appended, and read back in order. The SioWal owns it. */
#pragma once

#include "runtime/io/connector.h"

/* A note is only for the connector's `recall`. A jump of the clock goes from `arrival` to the message's `receipt`. */
typedef enum {
    SIO_ENTRY_MESSAGE,
    SIO_ENTRY_ENDED,
    SIO_ENTRY_BROKE_OFF,
    SIO_ENTRY_NOTE,
    SIO_ENTRY_JUMP,
    SIO_ENTRY_JOINED
} SioEntryKind;

typedef struct {
    SioEntryKind kind;
    int64_t serial, previous, arrival;
    SioMessage message; /* Its key and partition are not kept. */
} SioEntry;

typedef struct {
    int descriptor;
    int64_t size, last_serial;
    int64_t next; /* The offset of the first entry not yet given to the source. */
    bool is_dirty, is_syncing;
    SioWriter window; /* The bytes from `window_at` on. */
    int64_t window_at;
} SioWalFile;

/* These two return false with `errno` set. `scratch` is room to work in. */
SIO_API bool sio_wal_file_append(SioWalFile *file, const SioEntry *entry, SioWriter *scratch);
SIO_API bool sio_wal_file_cut(SioWalFile *file, int64_t size);

/* Moves `offset` past an entry, whose slices last until the next call. False at the end, or if it is damaged. */
SIO_API bool sio_wal_file_read(SioWalFile *file, int64_t *offset, SioEntry *entry);

SIO_API void sio_wal_file_close(SioWalFile *file);
