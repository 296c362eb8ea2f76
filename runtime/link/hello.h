/* The handshake of a link: the hello that a sender opens with, and the verdict on whether a receiver can take the
 * stream that it describes. docs/nodes.md gives the bytes. The caller owns all buffers. */
#pragma once

#include "runtime/node/origin.h"
#include "runtime/upgrade/identity.h"

enum {
    SIO_HELLO_MAGIC = 0x3F6F6973, /* "sio?" */
    SIO_LINK_VERSION = 3,
    SIO_NAME_SIZE = 32,
    SIO_SHORT_HELLO_SIZE = 40 + SIO_NAME_SIZE, /* Common to all versions, so a refusal can name the peer. */
    SIO_HELLO_SIZE = SIO_SHORT_HELLO_SIZE + 32,
    SIO_LONGEST_DESCRIPTION = 1 << 20,
};

/* The flags of a hello or a reply. A sender with SIO_GOES_ON keeps state, and resumes its input wherever that now
 * is. */
enum { SIO_KEEPS_STATE = 1, SIO_MAY_DROP = 2, SIO_NAMES_DEVICE = 4, SIO_EXPECTS_KEYS = 8, SIO_GOES_ON = 16 };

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

/* The reply to a hello. */
typedef enum {
    SIO_WELCOME,
    SIO_OTHER_VERSION,
    SIO_OTHER_STREAM,
    SIO_OTHER_NODE,
    SIO_OTHER_TYPE,
    SIO_OTHER_RUN,
    SIO_NOT_TRUSTED,
    SIO_OTHER_DEVICE,
    SIO_FLEET_HAS_ENDED,
    SIO_STOPPING, /* The caller is to try again, as in an outage. */
    SIO_HAS_ERA,  /* The receiver has all of that era, so the caller is to go on to the next. */
    SIO_OTHER_MEANING,
    SIO_OTHER_CUT,
    SIO_LACKS_KEYS,
    SIO_OTHER_SPLIT
} SioVerdict;

/* The names of the sender and of its device are taken from the node. */
SIO_API void sio_put_hello(SioWriter *bytes, const SioHello *hello, const SioNode *node);

/* Its size, as far as can be told from what has come of it. */
SIO_API size_t sio_hello_size(const SioWriter *bytes);
SIO_API void sio_get_hello(const SioWriter *bytes, SioHello *hello);

/* For the partners that matching has made of a sender's stream and a receiver's. */
SIO_API SioVerdict sio_judge_stream(const SioIdentity *sent, const SioIdentity *wanted);

/* Why a peer was refused, as the end of a sentence about the two nodes. */
SIO_API const char *sio_verdict_text(uint64_t verdict);
