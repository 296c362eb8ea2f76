/* What MQTT and Kafka share: a URI of hosts and a topic, a lasting name, and messages whose topic, key or payload is
 * taken from the row. */
#pragma once

#include "runtime/connector.h"

/* It owns its strings. */
typedef struct {
    SioConnection connection;
    char *hosts, *topic;
    char *identity;                  /* The same each time that this endpoint of this program's node starts. */
    char *device_identity;           /* The same, on this device only. */
    const char *username, *password; /* Or NULL. */
    SioWriter parts[3];              /* The topic, key and payload of the message in hand. */
} SioBroker;

/* In SIO_STEP_CONFIGURE. Credentials that the URI lacks come from SIO_`name`_USERNAME and SIO_`name`_PASSWORD. */
SIO_API void sio_broker_configure(SioBroker *broker, const char *name);

/* For a sink: adds the message for a row to the outbox. */
SIO_API void sio_broker_write(SioConnection *connection, SioSlice row);

SIO_API void sio_broker_release(SioBroker *broker);

/* The rest of a connector, in a sio that was built without the header of its client library. */
SIO_API void sio_broker_refuse(SioPart *part);
#define SIO_BROKER_IS_MISSING                                                                                          \
    .size = sizeof(SioConnection), .kind = {.steps = {[SIO_STEP_CONFIGURE] = sio_broker_refuse}}
