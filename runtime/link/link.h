/* What both ends of a channel share: the protocol's constants, and socket helpers. docs/nodes.md describes the
 * protocol. Each end owns its socket and its session. */
#pragma once

#include "runtime/link/hello.h"
#include "runtime/link/send_buffer.h"
#include "runtime/posix/address.h"

enum {
    SIO_REPLY_MAGIC = 0x216F6973, /* "sio!" */
    SIO_REPLY_SIZE = 16,
    SIO_ACKNOWLEDGEMENT_SIZE = 8,
    SIO_LARGEST_FRAME = 1 << 28,
    SIO_STATE_WINDOW = 16 << 20, /* How much a sender buffers for a receiver that acknowledges at checkpoints. */
};

#define SIO_GREETING_TIME (10 * SIO_SECOND)
#define SIO_HEARTBEAT (4 * SIO_SECOND)
#define SIO_LAST_CALL (3 * SIO_SECOND) /* Grace for senders that got the same signal to end their streams. */
#define SIO_SILENCE (13 * SIO_SECOND)  /* A peer that is silent for this long has gone. */

/* An encrypted connection. Its functions are like sio_link_send and sio_link_receive, and shake hands first. */
typedef struct SioSession {
    int64_t (*send)(struct SioSession *session, const char *bytes, size_t size);
    int64_t (*receive)(struct SioSession *session, SioWriter *received, size_t most); /* It may exceed `most`. */
    bool (*is_with)(struct SioSession *session, const char *peer); /* Whether the caller has proved to be that node. */
    void (*end)(struct SioSession *session);
    const char *problem; /* Why it failed, or NULL. */
    bool is_behind;      /* It has buffered bytes that the socket would not take. Any send, even of nothing, retries. */
} SioSession;

/* The factory of sessions (tls.h). `peer` is NULL for the end that listens. */
typedef struct SioSecurity {
    SioComponent component;
    SioSession *(*begin)(struct SioSecurity *security, int descriptor, const char *peer);
    void (*require)(struct SioSecurity *security, const char *peer); /* Stops the node if it has no key for it. */
} SioSecurity;

/* The security of a channel, at either end. */
typedef struct {
    SioSecurity *security; /* NULL if it is not encrypted. */
    bool is_exposed;       /* It may leave this machine even if it is not encrypted. */
    SioSession *session;   /* Of the present connection, or NULL. */
} SioChannel;

/* Expands a component's binding into `expanded`, and checks that it is HOST:PORT, unless it starts with `exception`. */
SIO_API void sio_link_configure(const SioComponent *component, SioWriter *expanded, const char *exception);

/* These give a socket that never blocks, and that the caller closes. They return NULL, or what went wrong. */
SIO_API const char *sio_dial_address(const SioAddress *peer, int *descriptor);
SIO_API const char *sio_listen(const char *host_and_port, int *descriptor);

/* Sends small frames at once, and has the kernel notice a peer that has vanished. */
SIO_API void sio_tune_socket(int descriptor);

/* These never block. They return how many bytes moved, or -1 once the connection is over. `session` may be NULL. */
SIO_API int64_t sio_socket_send(int descriptor, const char *bytes, size_t size);
SIO_API int64_t sio_link_send(const SioComponent *component, SioSession *session, const char *bytes, size_t size);
SIO_API int64_t sio_link_receive(const SioComponent *component, SioSession *session, SioWriter *received, size_t most);

/* Why one of those has just failed. */
SIO_API const char *sio_link_problem(const SioSession *session);

SIO_API void sio_link_close(SioComponent *component, SioSession **session);

/* Stops the node, whose component has an address beyond loopback for a link that is neither secure nor exposed. */
SIO_API void sio_link_refuse_exposure(const SioComponent *component);

/* Replaces the writer's contents with a reply to a hello. */
SIO_API void sio_put_reply(SioWriter *reply, SioVerdict verdict, uint64_t flags, uint64_t event_count);
