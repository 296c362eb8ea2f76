/* A file that a node writes, through a buffer: a sink's, or that of rejected rows. Its component owns it. A failure to
 * open or write it stops the node.
 *
 * What the file holds is replaced only if the node's input can make it again. Otherwise rows are appended, and the file
 * may be renamed or cut short meanwhile, as logs are. */
#pragma once

#include "runtime/node/checkpointing.h"
#include "runtime/node/origin.h"

typedef enum { SIO_APPEND_IF_LIVE, SIO_APPEND_NEVER, SIO_APPEND_ALWAYS } SioAppending;

typedef struct {
    SioWriter buffer;
    SioWriter header; /* For the start of each file. */
    SioFeeders feeders;
    SioAppending appending;
    bool has_lines;

    SioComponent *owner;      /* NULL unless it is open. */
    const char *path, *label; /* With no path, it is standard output. */
    int descriptor;           /* -1 while a file that was taken away is not needed again. */
    bool is_regular;
    bool has_begun;   /* It has been emptied, or is known to be appended to. */
    bool is_followed; /* The end of the file is this node's own, so its last row needs no mending. */
    int64_t check_at; /* When to see next whether the file has been renamed. */

    /* From a checkpoint: how long the file was, and whether rows may have been written after that. Those from `length`
     * up to `repeats_until` are passed over if they come again. */
    int64_t length, fingerprint, repeats_until;
    bool knows_fingerprint, may_have_more;
    bool doubts_header; /* The checkpoint cannot tell whether the file has the same columns. */
} SioOutput;

/* Changes nothing in a file that exists. The strings must outlive it. */
SIO_API void sio_output_open(SioOutput *output, SioComponent *owner, const char *path, const char *label);

/* The rest do nothing to one that is not open. */

/* Empties the file or not, and writes any header, as soon as the origin of its rows is known. */
SIO_API void sio_output_begin(SioOutput *output);

SIO_API void sio_output_flush(SioOutput *output);

/* Goes on in the file that now has its name. */
SIO_API void sio_output_reopen(SioOutput *output);

/* After restoring, sio_output_resume takes a regular file back to the checkpoint. Anything else may see rows again. */
SIO_API void sio_output_keep(SioOutput *output, SioSnapshot *snapshot);
SIO_API void sio_output_resume(SioOutput *output);

SIO_API void sio_output_close(SioOutput *output);

/* The time of day at which a file was made, or 0 if its file system does not say. */
SIO_API int64_t sio_file_birth(int descriptor);

/* Renames out.csv to out.1.csv, or to the first such name that is free, and warns. False with `errno` set. */
SIO_API bool sio_file_set_aside(SioNode *node, const char *path, const char *label, const char *reason);
