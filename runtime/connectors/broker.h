/* What MQTT and Kafka share: a URI of hosts and a topic, credentials, and messages whose topic, key or payload is
 * taken from the row. */
#pragma once

#include "runtime/io/connector.h"

/* It owns its strings. */
typedef struct {
    SioConnection connection;
    char *hosts, *topic;
    char *client_id;                 /* NULL until the connector sets it; see client_id.h. */
    const char *username, *password; /* Or NULL. */
    SioWriter parts[3];              /* The topic, key and payload of the current message. */
} SioBroker;

/* In SIO_STEP_CONFIGURE. Credentials that the URI lacks come from variables such as SIO_MQTT_PASSWORD. */
SIO_API void sio_broker_configure(SioBroker *broker);

/* How often a source needs proof that the broker is there, for the sake of `idle=`; or SIO_NEVER. */
SIO_API int64_t sio_broker_proof_interval(const SioBroker *broker);

/* The caller owns the text. */
SIO_API char *sio_broker_format(const char *format, ...) SIO_PRINTF(1);

/* For a sink: adds the message for a row to the outbox, or rejects a row that lacks a field. */
SIO_API void sio_broker_write(SioConnection *connection, SioSlice row);

SIO_API void sio_broker_release(SioBroker *broker);
