/* The handshake of a link: the hello that a sender opens with, and the verdict on whether a receiver can take the
 * stream that it describes. docs/nodes.md gives the bytes. The caller owns all buffers. */
#pragma once

#include "runtime/node/origin.h"
#include "runtime/upgrade/identity.h"

/* Its text is borrowed. */
typedef struct {
    uint64_t version, flags;
    int64_t run; /* These three, and the description, are of an era (era.h). */
    uint64_t first, end;
    uint64_t delivered; /* How many events it has forgotten, since they were acknowledged. */
    SioOrigin origin;
    SioSlice sender;
    char device[SIO_DEVICE_SIZE + 1]; /* INSTANCE.NODE, or "". */
    SioSlice description; /* A line for its stream, and then one for each other between the same two nodes. */
} SioHello;

/* The names of the sender and of its device are taken from the node. */
SIO_API void sio_put_hello(SioWriter *bytes, const SioHello *hello, const SioNode *node);

/* Its size, as far as can be told from what has come of it. */
SIO_API size_t sio_hello_size(const SioWriter *bytes);
SIO_API void sio_get_hello(const SioWriter *bytes, SioHello *hello);

/* For the partners that matching has made of a sender's stream and a receiver's. */
SIO_API SioVerdict sio_judge_stream(const SioIdentity *sent, const SioIdentity *wanted);

/* Why a peer was refused, as the end of a sentence about the two nodes. */
SIO_API const char *sio_verdict_text(uint64_t verdict);
