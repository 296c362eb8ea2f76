/* What the two ends of a channel agree on, and their sockets. docs/nodes.md describes the protocol. */
#pragma once

#include "runtime/part.h"
#include "runtime/wire.h"

#include <sys/socket.h>

enum {
    SIO_HELLO_MAGIC = 0x3F6F6973, /* "sio?" */
    SIO_REPLY_MAGIC = 0x216F6973, /* "sio!" */
    SIO_LINK_VERSION = 1,
    SIO_NAME_SIZE = 32,
    SIO_HELLO_SIZE = 32 + SIO_NAME_SIZE,
    SIO_REPLY_SIZE = 16,
    SIO_FRAME_HEADER_SIZE = 16,
    SIO_ACKNOWLEDGEMENT_SIZE = 8,
    SIO_LARGEST_FRAME = 1 << 28,
};

#define SIO_GREETING_TIME (10 * SIO_SECOND)

/* The reply to a hello. */
typedef enum { SIO_WELCOME, SIO_OTHER_VERSION, SIO_OTHER_PLAN, SIO_OTHER_NODE, SIO_OTHER_TYPE } SioVerdict;

/* A record's low two bits are the unit of a timed value's step, or else say that the other bits are its kind. */
enum { SIO_STEP_MS, SIO_STEP_US, SIO_STEP_NS, SIO_OTHER_RECORD };

typedef enum {
    SIO_RECORD_VALUE,
    SIO_RECORD_TICK,
    SIO_RECORD_END,
    SIO_RECORD_TIMED, /* Added to any of those three. */
    SIO_RECORD_MARK = 2 * SIO_RECORD_TIMED,
} SioRecord;

typedef struct {
    struct sockaddr_storage address;
    socklen_t size;
} SioAddress;

/* Why a peer was refused, as the end of a sentence about the two nodes. */
SIO_API const char *sio_verdict_text(uint64_t verdict);

/* Expands a part's binding into `expanded`, and checks that it is HOST:PORT, unless it starts with `exception`. */
SIO_API void sio_link_configure(const SioPart *part, SioWriter *expanded, const char *exception);

/* One of the addresses of HOST:PORT: successive turns go round them. Returns NULL, or why there is none. */
SIO_API const char *sio_resolve(const char *host_and_port, size_t turn, SioAddress *address);

SIO_API bool sio_has_port(const char *address);

/* These give a socket that never blocks, and that the caller closes. They return NULL, or what went wrong. */
SIO_API const char *sio_dial(const char *host_and_port, size_t turn, int *descriptor);
SIO_API const char *sio_listen(const char *host_and_port, int *descriptor);

/* Sends small frames at once, and has the kernel notice a peer that has vanished. */
SIO_API void sio_tune_socket(int descriptor);

/* These never block. They return how many bytes moved, or -1 once the connection is over. */
SIO_API int64_t sio_link_send(const SioPart *part, const char *bytes, size_t size);
SIO_API int64_t sio_link_receive(const SioPart *part, SioWriter *received, size_t most);
