/* The numbers of the protocol between nodes, which docs/nodes.md describes. Linux nodes (runtime/link/) and libraries
 * (runtime/library/outlet.h) both speak it. Nothing here owns memory. */
#pragma once

#include "runtime/core/wire.h"

enum {
    SIO_HELLO_MAGIC = 0x3F6F6973, /* "sio?" */
    SIO_LINK_VERSION = 3,
    SIO_NAME_SIZE = 32,
    SIO_DEVICE_SIZE = 128,
    SIO_SHORT_HELLO_SIZE = 40 + SIO_NAME_SIZE, /* Common to all versions, so a refusal can name the peer. */
    SIO_HELLO_SIZE = SIO_SHORT_HELLO_SIZE + 32,
    SIO_LONGEST_DESCRIPTION = 1 << 20,
};

/* The flags of a hello or a reply. A sender with SIO_GOES_ON keeps state, and resumes its input wherever that now
 * is. */
enum {
    SIO_KEEPS_STATE = 1,
    SIO_MAY_DROP = 2,
    SIO_NAMES_DEVICE = 4,
    SIO_EXPECTS_KEYS = 8,
    SIO_GOES_ON = 16,
    SIO_CLOCK_MAY_RESTART = 32,
    SIO_ONLY_ASKS = 64 /* Whether the receiver knows the run: SIO_HAS_ERA or SIO_LACKS_ERA. */
};

/* The origin of a stream, as a hello has it. */
enum {
    SIO_ORIGIN_IS_UNKNOWN = 1,
    SIO_ORIGIN_CANNOT_REPLAY = 2,
    SIO_ORIGIN_CANNOT_END = 4,
    SIO_ORIGIN_CANNOT_WAIT = 8,
    SIO_ORIGIN_HAS_PARTITIONS = 16,
    SIO_ORIGIN_IS_CUT_OFF = 32
};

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
    SIO_OTHER_SPLIT,
    SIO_LACKS_ERA
} SioVerdict;

enum { SIO_FRAME_HEADER_SIZE = 16 };

typedef struct {
    uint64_t size, count, before; /* The bytes of its records; its events; and the events before it. */
} SioFrame;

SIO_INLINE SioFrame sio_get_frame(SioReader *reader)
{
    uint64_t size = sio_get_fixed(reader, 4), count = sio_get_fixed(reader, 4);
    return (SioFrame){size, count, sio_get_fixed(reader, 8)};
}

/* A record's low two bits are the unit of a timed value's step, or else say that the other bits are its kind. */
enum { SIO_STEP_MS, SIO_STEP_US, SIO_STEP_NS, SIO_OTHER_RECORD };

typedef enum {
    SIO_RECORD_VALUE,
    SIO_RECORD_TICK,
    SIO_RECORD_END,
    SIO_RECORD_TIMED,                            /* Added to any of those three. */
    SIO_RECORD_WATERMARK = 2 * SIO_RECORD_TIMED, /* From here on, only a jump counts as an event. */
    SIO_RECORD_SILENCE,
    SIO_RECORD_JUMP,
    SIO_RECORD_CONTACT,   /* For how long the sender's inputs have been connected and caught up, since the last. */
    SIO_RECORD_PARTITION, /* That of the next values of the frame. */
    SIO_RECORD_AWAITED,   /* See SioInput. */
    SIO_RECORD_PAUSE,     /* The end that follows is only the sender's stopping. */
} SioRecord;

SIO_INLINE void sio_put_code(SioWriter *bytes, int code)
{
    sio_put_count(bytes, code << 2 | SIO_OTHER_RECORD);
}
