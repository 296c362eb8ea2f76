/* Finds what a log's rotation has moved aside: the file that was being read, and those that were rotated after it.
 * They are in the log's own folder, under names such as app.log.1, app.log-20240131 and app.log.2.gz. */
#pragma once

#include "runtime/core/writer.h"

enum { SIO_BOOKMARK_TAIL = 64 };

/* A place in a file, which is known by its contents, since copying or compressing it changes its inode. */
typedef struct {
    uint64_t inode, offset;
    char tail[SIO_BOOKMARK_TAIL]; /* The bytes before the offset. */
    uint64_t head;                /* A checksum of the first bytes; 0 if it is not known. */
    int64_t modified_at;          /* A file written to after this is newer; 0 if it is not known. */
} SioBookmark;

/* At the start of a file. */
SIO_API SioBookmark sio_bookmark_start(int descriptor);

/* Moves it past the bytes that were read there. */
SIO_API void sio_bookmark_advance(SioBookmark *bookmark, int descriptor, SioSlice bytes);
SIO_API bool sio_bookmark_fits(const SioBookmark *bookmark, int descriptor);
SIO_API bool sio_bookmark_is_after_line(const SioBookmark *bookmark);

SIO_API bool sio_has_been_rotated(const char *path);

/* These give descriptors that the caller closes. A compressed file is unpacked into a temporary one. */

/* The file that the bookmark fits, or -1. */
SIO_API int sio_rotation_find(const char *path, const SioBookmark *bookmark);

/* A bookmark that has passed only a header fits the next log too. Given the log, this finds the rotated file in which
 * the bookmark was really made, if that has more to read; or gives -1. */
SIO_API int sio_rotation_find_original(const char *path, const SioBookmark *bookmark, int descriptor);

/* Lists, as ints and oldest first, the files that were rotated after the bookmark's. False if some cannot be read. */
SIO_API bool sio_rotation_list_newer(const char *path, const SioBookmark *bookmark, SioWriter *descriptors);
SIO_API void sio_rotation_close_all(SioWriter *descriptors);
