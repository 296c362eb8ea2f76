/* The file `checkpoint`, as a list of records: one that is whole, and then each later one as a delta from the one
 * before it. A record is appended and synced, or else starts a new file that is renamed into place.
 * docs/guarantees.md gives the layout. Its user owns it. */
#pragma once

#include "runtime/core/wire.h"

enum { SIO_STATE_MAGIC = 0x236F6973 /* "sio#" */, SIO_STATE_VERSION = 3 };

#define SIO_CHECKPOINT "checkpoint"
#define SIO_EARLIER_CHECKPOINT "before-upgrade"

typedef enum { SIO_FILE_SOUND, SIO_FILE_MISSING, SIO_FILE_UNREADABLE, SIO_FILE_DAMAGED, SIO_FILE_NEWER } SioFileStatus;

/* Zeroed, it has no records. */
typedef struct {
    uint64_t version;
    uint64_t size, first_size; /* Of the file's valid prefix; and of its first record. */
    uint64_t replayed_size;    /* Of the later records, once they are decoded. */
    uint32_t checksum;         /* Of all the records. */
    SioWriter last;            /* The last record. */
    SioWriter index, delta;
    bool is_open; /* For writing. */
    int descriptor;
} SioRecordFile;

/* Returns whether the record is valid. It is borrowed. */
typedef bool SioOnRecord(void *context, SioReader record);

/* Gives each record in turn. A file of an earlier version has one. */
SIO_API SioFileStatus sio_record_file_read(SioRecordFile *file, int folder, const char *name, SioOnRecord *on_record,
                                           void *context);

/* Whether a new file would now cost less than more records. */
SIO_API bool sio_record_file_is_long(const SioRecordFile *file);

/* Call this first, and then appending allocates nothing. */
SIO_API void sio_record_file_reserve(SioRecordFile *file, const SioWriter *record);

/* These two exchange the record's buffer for another, and return false with `errno` set. */
SIO_API bool sio_record_file_append(SioRecordFile *file, int folder, SioWriter *record);
SIO_API bool sio_record_file_replace(SioRecordFile *file, int folder, SioWriter *record);

/* Copies the file to SIO_EARLIER_CHECKPOINT, and allocates nothing. Replacing the file then syncs the folder. */
SIO_API bool sio_record_file_keep_earlier(int folder);

SIO_API void sio_record_file_release(SioRecordFile *file);
