/* The messages that a connection has yet to deliver. The node runs until the outbox is empty, and its sources get
 * backpressure while it is full. The connection owns it. */
#pragma once

#include "runtime/io/connector.h"

SIO_API void sio_outbox_add(SioConnection *connection, const SioMessage *message);

/* The next message to send, if one may go now. Each of its slices is followed by a NUL, and lasts until it is
 * acknowledged. */
SIO_API bool sio_outbox_next(SioConnection *connection, SioMessage *message);
SIO_API void sio_outbox_sent(SioConnection *connection, const SioMessage *message);

/* One message that was sent has been acknowledged, or given up. */
SIO_API void sio_outbox_landed(SioConnection *connection);

/* The same for a message that the caller can name, by the slice that sio_outbox_next gave for its payload. It is then
 * never sent again, whatever becomes of the rest of its flight. */
SIO_API void sio_outbox_settle(SioConnection *connection, SioSlice payload);

/* The flight is to be sent again from its start, on a new connection. */
SIO_API void sio_outbox_rewind(SioConnection *connection);

/* For a stream of bytes: a connector's `write`; and passing the rows on to a descriptor that does not block, which
 * gives false, with `errno` set, if some are left. If it `awaits_receipt`, a flight counts as delivered only once the
 * kernel holds none of it, and `errno` is EINPROGRESS until then. */
SIO_API void sio_outbox_write(SioConnection *connection, SioSlice rows);
SIO_API bool sio_outbox_drain(SioConnection *connection, int descriptor, bool awaits_receipt);

/* Counts and reports a message that can never be sent. The status becomes 4, unless it is a link's. */
SIO_API void sio_outbox_reject(SioConnection *connection, const SioMessage *message, const char *problem);

/* For a connector that holds rows elsewhere. It also sets whether the connection is needed. */
SIO_API void sio_outbox_set_full(SioConnection *connection, bool is_full);

/* Messages that have not been acknowledged are saved, and sent again. */
SIO_API void sio_outbox_keep(SioConnection *connection, SioSnapshot *snapshot);

/* Warns if the node is stopping with something undelivered. */
SIO_API void sio_outbox_close(const SioConnection *connection);
