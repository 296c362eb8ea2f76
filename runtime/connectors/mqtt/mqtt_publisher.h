/* The side of an MQTT connection that sends a sink's or a link's outbox. The node owns it. */
#pragma once

#include "runtime/connectors/mqtt/mqtt_session.h"

enum { SIO_MQTT_IN_AIR = 64 }; /* The library sends as many as the broker allows, and searches its list of the rest. */

/* Its slices are the outbox's. */
typedef struct {
    int id;
    SioSlice topic, payload;
} SioPublication;

typedef struct {
    SioMqttSession session;
    bool retains;
    SioPublication in_air[SIO_MQTT_IN_AIR]; /* As many as the outbox counts, in no order. */
    uint64_t suspects;                      /* So many more messages go one at a time. */
    int blame;                              /* Of the one that is next. */
    bool has_stalled;                       /* Nothing has been settled since the last connection ended. */
} SioMqttPublisher;

SIO_API const SioMqttRole *sio_mqtt_publisher_role(void);
