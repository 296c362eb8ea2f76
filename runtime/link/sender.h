/* The sending end of a channel, which carries one stream to another node over a TCP connection of its own. It dials
 * until the peer answers, and keeps each event until it is acknowledged. No call blocks. The node owns the sender,
 * and runs until the stream's end has been acknowledged. */
#pragma once

#include "runtime/link/dialer.h"

typedef struct SioSender SioSender;

/* `address` is the default HOST:PORT of the node `peer`, or NULL; --peer overrides it. `batch` is in seconds. The
 * receiver knows the stream by its description, which sio_describe() gives. */
SIO_API SioSender *sio_sender_create(SioNode *node, const char *peer, const char *address, int64_t type_hash,
                                     double batch);

/* `stream` names it in metrics and checkpoints. With no `security` it is plain, and then stays on loopback unless it
 * `is_exposed`. */
SIO_API void sio_sender_describe(SioSender *sender, const char *stream, SioSecurity *security, bool is_exposed);

/* Has it connect through something else (broker_link.h). */
SIO_API void sio_sender_dial_by(SioSender *sender, SioDial *dial, void *carrier);

/* For its spool. */
SIO_API SioSendBuffer *sio_sender_backlog(SioSender *sender);

/* That input gets backpressure while this channel's backlog is high. Call it for each input upstream on this node.
 * If the stream `feeds_join`, the receiver is told of outages upstream. */
SIO_API void sio_sender_fed_by(SioSender *sender, SioInput *input, bool feeds_join);

/* For a stream that is given event times or is merged downstream: has the sender report when its inputs are in contact
 * with their sources. If it `is_direct`, each value derives from the current row of its one input, and partitions are
 * reported too. */
SIO_API void sio_sender_tell_of_source(SioSender *sender, bool is_direct);

/* Starts an event. Put its value to the writer straight away; nothing need be called after that. */
SIO_API SioWriter *sio_send_value(SioSender *sender, bool is_timed, int64_t time);
SIO_API void sio_send_tick(SioSender *sender, bool is_timed, int64_t time);
SIO_API void sio_send_jump(SioSender *sender, int64_t from, int64_t to);

/* These two are cheap: only the latest is kept. */
SIO_API void sio_send_watermark(SioSender *sender, int64_t time);
SIO_API void sio_send_silence(SioSender *sender, int64_t time);

SIO_API void sio_send_end(SioSender *sender, bool has_clock, int64_t clock);

/* A watermark, or news that the source is in contact, goes in a frame of its own no more often than these. */
#define SIO_LONE_WATERMARK_INTERVAL (50 * SIO_MILLISECOND)
#define SIO_CONTACT_INTERVAL SIO_SECOND

/* Nor does a watermark until it has reached another multiple of the grain, or ever if that is 0. Contact then waits for
 * a frame too, unless a streamTimed downstream needs it. */
SIO_API void sio_sender_set_grain(SioSender *sender, int64_t grain, bool feeds_timed);
