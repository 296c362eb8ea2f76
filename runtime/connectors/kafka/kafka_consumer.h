/* The side of a Kafka connection that reads: for a source as a member of a group, and for a link from the end of one
 * partition. The node owns it. */
#pragma once

#include "runtime/connectors/kafka/kafka_group.h"

#ifdef SIO_HAS_RDKAFKA

/* The hooks of its SioComponentKind. */
SIO_API void sio_consumer_open(SioComponent *component);
SIO_API void sio_consumer_act(SioComponent *component, bool is_ready);
SIO_API void sio_consumer_prepare(SioComponent *component);
SIO_API void sio_consumer_die(SioComponent *component);
SIO_API void sio_consumer_close(SioComponent *component);

/* Those of its SioConnector. */
SIO_API void sio_consumer_save(SioConnection *connection, SioWriter *position);
SIO_API void sio_consumer_restore(SioConnection *connection, SioReader *position);
SIO_API void sio_consumer_confirm(SioConnection *connection, SioReader *position);

#endif
