/* Keeps a connection to an MQTT broker up, for a subscriber or a publisher: it dials, finds the version that the broker
 * speaks, notices a connection that has died, and backs off. It is the start of the connection's component, which the
 * node owns. */
#pragma once

#include "runtime/connectors/broker.h"
#include "runtime/connectors/mqtt/mqtt_client.h"

typedef enum { SIO_MQTT_RESTING, SIO_MQTT_DIALLING, SIO_MQTT_GREETING, SIO_MQTT_UP, SIO_MQTT_ENDING } SioMqttState;

/* Why a connection ends. */
typedef enum {
    SIO_MQTT_RENEWED,  /* The node wants another, at once. */
    SIO_MQTT_SILENT,   /* The broker cannot be reached, or has stopped answering. */
    SIO_MQTT_CLOSED,   /* By the broker, or by something on the way. */
    SIO_MQTT_DECLINED, /* The broker has refused something that it may yet allow. */
} SioMqttEnd;

/* A broker of version 3.1.1 may close on a client of version 5 without a word, but so does a proxy whose broker is
 * down. So the old version is used only if the new one fails again after the old one has worked. */
typedef enum { SIO_MQTT_TRY_NEW, SIO_MQTT_TRY_OLD, SIO_MQTT_RETRY_NEW, SIO_MQTT_USE_OLD } SioMqttVersion;

typedef struct SioMqttSession SioMqttSession;

typedef struct {
    SioMqttListener listener;              /* Its `on_answer` is sio_mqtt_on_answer. */
    void (*open)(SioMqttSession *session); /* Reads its options, and completes the settings. */
    void (*begin)(SioMqttSession *session, bool has_session);
    void (*prepare)(SioMqttSession *session); /* Before each wait while the connection is up. It flushes. */
    /* A connection that had begun is over. It sets `remembers`. */
    void (*end)(SioMqttSession *session);
    void (*close)(SioMqttSession *session);
} SioMqttRole;

struct SioMqttSession {
    SioBroker broker;
    const SioMqttRole *role;
    SioMqttSettings settings;
    SioMqttClient *client;
    int qos;
    bool wants_session;

    SioMqttState state;
    SioMqttVersion version;
    SioMqttEnd end;
    const char *end_reason;
    bool has_begun;
    bool remembers;     /* See sio_mqtt_client_hang_up. */
    bool was_accepted;  /* At least once, so a refusal is an outage rather than a mistake. */
    int strikes;        /* Connections in a row that were refused, or soon closed. */
    int64_t step_until; /* For the current address or the greeting. */
    int64_t acted_at, next_read_at, begun_at, takeover_warning_at;

    bool is_reading; /* The role clears it to leave the socket unread for now. */
    bool has_more;
    int64_t ping_interval, awaited_ping; /* The latter is 0 until one has been sent. */
    int64_t answer_due;                  /* When to give the connection up; SIO_NEVER until a ping is due. */
};

SIO_API void sio_mqtt_on_answer(void *owner, int code, bool has_session);

/* The hooks of its SioComponentKind. */
SIO_API void sio_mqtt_act(SioComponent *component, bool is_ready);
SIO_API void sio_mqtt_prepare(SioComponent *component);

/* Ends the connection, once the client's call is over. `reason` must last until then. */
SIO_API void sio_mqtt_end(SioMqttSession *session, SioMqttEnd end, const char *reason);

/* Stops the node if the broker has never accepted it, and otherwise tries again later. */
SIO_API void sio_mqtt_refused(SioMqttSession *session, const char *what, int code);

/* False if the connection has ended. */
SIO_API bool sio_mqtt_flush(SioMqttSession *session);

/* Sends a ping, unless one is unanswered. Returns what the client's `answered_pings` will then reach, or 0. */
SIO_API int64_t sio_mqtt_ping(SioMqttSession *session);

/* For a role's `prepare`. */
SIO_API void sio_mqtt_wake_by(SioMqttSession *session, int64_t time);
