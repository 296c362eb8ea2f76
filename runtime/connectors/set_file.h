/* One file of a set (file_set.h). It is open only while it is being written, so it may be moved away at any time. A
 * failure stops the node. The set owns it. */
#pragma once

#include "runtime/io/compression.h"

enum { SIO_TAIL_SIZE = 16 };

/* What the files of a set have in common. */
typedef struct {
    SioConnection connection;
    const SioGzip *gzip; /* Or NULL. */
    SioWriter scratch, compressed;
} SioSetOutput;

typedef struct {
    char *path;
    int64_t end; /* Its size after the last write; or -1. */
    SioGzipMember member;
} SioSetFile;

/* Before its first rows in a run: makes it and its folders, and empties it if it `is_replaced`. Otherwise it sets aside
 * a file that rows cannot be added to. Returns NULL, or why no file can have this path. */
SIO_API const char *sio_set_file_begin(SioSetOutput *output, SioSetFile *file, bool is_replaced);

/* An empty file gets the header first, and one whose last row was cut short a line end. */
SIO_API void sio_set_file_append(SioSetOutput *output, SioSetFile *file, SioSlice rows);

/* Saves how the file ends, or takes it back to that. False if it has grown, and is left so after a rollback. */
SIO_API bool sio_set_file_keep(SioSetOutput *output, SioSetFile *file, SioSnapshot *snapshot);
