/* The side of an MQTT connection that reads, for a source or a link. The node owns it. */
#pragma once

#include "runtime/connectors/mqtt/mqtt_hold.h"
#include "runtime/connectors/mqtt/mqtt_receipts.h"
#include "runtime/connectors/mqtt/mqtt_retained.h"
#include "runtime/connectors/mqtt/mqtt_session.h"

/* How far the broker's session is known to have come. */
typedef enum { SIO_NOT_SUBSCRIBED, SIO_SUBSCRIBED, SIO_HAS_RETAINED } SioStanding;

typedef struct {
    SioMqttSession session;
    const char *filter; /* The topic, without any $share/GROUP/. */
    char *former_topic; /* Owned. What the session was subscribed to before an upgrade, until it has left that; or NULL.
                         */
    bool takes_retained;
    SioStanding standing;
    bool is_unbroken; /* The session had SIO_HAS_RETAINED when this connection began. */
    SioHold hold;
    SioReceipts receipts;
    SioRetained retained;

    /* A round lasts from a ping that follows all acknowledgements until its answer. */
    int64_t round_ping, round_at, round_messages, busiest_round;
    size_t round_receipts;

    int64_t skipped_at;     /* When ids were first found missing; 0 if none are. */
    int64_t skipped_before; /* How many were when the connection was last renewed; 0 once that is looked into. */
} SioMqttSubscriber;

SIO_API const SioMqttRole *sio_mqtt_subscriber_role(void);

/* The hooks of its SioConnector. */
SIO_API void sio_subscriber_save(SioConnection *connection, SioWriter *position);
SIO_API void sio_subscriber_restore(SioConnection *connection, SioReader *position);
SIO_API void sio_subscriber_recall(SioConnection *connection, const SioMessage *message);
SIO_API void sio_subscriber_confirm(SioConnection *connection, SioReader *position);

/* In SIO_STEP_DIE. */
SIO_API void sio_subscriber_die(SioComponent *component);
