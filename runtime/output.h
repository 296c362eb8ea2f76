/* A file that a node writes, through a buffer: a sink's, or that of rejected rows. Its part owns it. A failure to
 * open or write it stops the node. */
#pragma once

#include "runtime/store.h"

typedef struct {
    SioWriter buffer;
    SioPart *owner; /* NULL unless it is open. */
    const char *label;
    int descriptor;
    bool is_standard, appends;
} SioOutput;

/* Changes nothing in a file that exists. With no path, it is standard output. */
SIO_API void sio_output_open(SioOutput *output, SioPart *owner, const char *path, const char *label, bool appends);

/* Empties the file, unless it is appended to or its owner resumes. Returns whether it holds nothing yet. */
SIO_API bool sio_output_start(SioOutput *output);

/* A regular file goes back to the length that it had at the checkpoint. Anything else may see rows again. */
SIO_API void sio_output_keep(SioOutput *output, SioStore *store);

/* These do nothing to one that is zeroed. */
SIO_API void sio_output_flush(SioOutput *output);
SIO_API void sio_output_close(SioOutput *output);
