/* The interface of the module for .gz files, which a node finds among its registrations if it holds that. */
#pragma once

#include "runtime/io/connector.h"

#include <sys/types.h>

/* After each addition, a member ends with an empty last block, its checksum and its size. The next addition is written
 * over those, so the file is always whole, and yet rows that come one by one are compressed together. */
enum { SIO_GZIP_ENDING = 10 };

/* Zeroed, it is yet to begin. Its writer owns it. */
typedef struct {
    uint32_t checksum, size;
    SioWriter history; /* The last of its text. */
} SioGzipMember;

typedef struct {
    SioRegistration registration;
    /* Reads from the start of the file, through a copy of the descriptor. NULL after stopping the node. */
    void *(*open)(SioNode *node, int descriptor);
    /* As read() does, but at an error it sets `problem`. */
    ssize_t (*read)(void *file, char *bytes, size_t size, const char **problem);
    void (*close)(void *file);
    /* Appends the member's start if it is new, the text, and its ending. False after stopping the node. */
    bool (*compress)(SioNode *node, SioGzipMember *member, SioSlice text, SioWriter *compressed);
} SioGzip;

/* NULL if the path is no .gz file's, or after stopping a node that lacks the module. */
SIO_INLINE const SioGzip *sio_gzip_for(const SioEndpoint *endpoint)
{
    bool is_compressed = endpoint->scheme == SIO_CONNECTOR_file && sio_path_is_compressed(sio_text_of(endpoint->path));
    return is_compressed ? (const SioGzip *)sio_connector_require(endpoint, SIO_CONNECTOR_gzip) : NULL;
}
