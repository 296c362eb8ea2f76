/* The name by which a broker knows one endpoint of a node on one device. An MQTT session is filed under it, so it must
 * outlast the host name, which each new container changes, and yet tell devices apart. */
#pragma once

#include "runtime/connectors/broker.h"

/* In SIO_STEP_OPEN_INPUT. `has_session` says that the broker keeps messages under this name. The caller owns it. */
SIO_API char *sio_client_id(const SioBroker *broker, bool has_session);
