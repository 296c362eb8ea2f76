/* One connection to an MQTT broker through libmosquitto, made so that no call blocks, that nothing is acknowledged
 * before the owner says so, and that the broker hears from it even while the loop is blocked. The owner destroys it. */
#pragma once

#include "runtime/node/log.h"
#include "runtime/posix/background_task.h"

#include <netdb.h>

#ifndef SIO_LACKS_LIBRARY
#include <mosquitto.h>
#endif
#if LIBMOSQUITTO_MAJOR >= 2
#define SIO_HAS_MOSQUITTO
#elif !defined(SIO_LOADS_LIBRARIES)
#error "MQTT needs libmosquitto 2.0 or later"
#endif

/* The reason codes of version 5. Those of version 3.1.1 are translated. */
enum {
    SIO_MQTT_REFUSED = 0x80, /* And all above it. */
    SIO_MQTT_MALFORMED = 0x81,
    SIO_MQTT_OTHER_VERSION = 0x84,
    SIO_MQTT_BAD_CLIENT_ID = 0x85,
    SIO_MQTT_BAD_PASSWORD = 0x86,
    SIO_MQTT_NOT_AUTHORISED = 0x87,
    SIO_MQTT_UNAVAILABLE = 0x88,
    SIO_MQTT_BANNED = 0x8A,
    SIO_MQTT_BAD_METHOD = 0x8C,
    SIO_MQTT_TAKEN_OVER = 0x8E,
    SIO_MQTT_BAD_TOPIC = 0x90,
    SIO_MQTT_TOO_LARGE = 0x95,
    SIO_MQTT_OVER_QUOTA = 0x97,
    SIO_MQTT_BAD_PAYLOAD = 0x99,
};

/* Its strings are borrowed, and all but the first two may be NULL. */
typedef struct {
    const char *host, *id, *username, *password, *ca_file, *cert_file, *key_file;
    const char *will_topic, *will, *birth; /* The broker says the one if the client goes, and the client the other. */
    bool retains_will;
    int port, keepalive;
    bool is_secure, is_version_5, keeps_session;
    int receive_maximum;     /* How many messages the broker may send ahead of their acknowledgements; or 0. */
    uint32_t largest_packet; /* That the broker may send; or 0. */
} SioMqttSettings;

/* Its slices are borrowed. */
typedef struct {
    SioSlice topic, payload;
    int id; /* 0 at QoS 0. */
    bool is_retained;
    bool is_resent; /* The broker has tried to send it before. */
} SioDelivery;

/* These are called while the client reads or writes. They may queue packets, and do nothing else with it. */
typedef struct {
    void (*on_answer)(void *owner, int code, bool has_session);
    void (*on_subscription)(void *owner, int code);
    void (*on_delivery)(void *owner, const SioDelivery *delivery);
    void (*on_publication)(void *owner, int id, int code);
} SioMqttListener;

typedef struct {
    const SioMqttListener *listener;
    void *owner;
    struct mosquitto *library; /* It holds the messages that are in flight. NULL until the next dial. */
    char host[NI_MAXHOST];
    int port;
    struct mqtt5__property *properties;
    SioTask *dial;
    int wake; /* An eventfd. It says that the dial is over, and later stops the heartbeat. */
    int dial_result;

    int keepalive, highest_qos;   /* As the broker has them. */
    char problem[SIO_QUOTE_SIZE]; /* Why the connection failed. */
    int parting_code;             /* What the broker said as it closed the connection; or 0. */
    bool has_received;            /* A packet, in the current read. */
    bool is_resent;               /* The current message. */
    bool has_will;
    int64_t answered_pings;

    pthread_t heartbeat;
    bool has_heartbeat;
    pthread_mutex_t lock; /* Over the socket, and the next three. */
    bool is_behind;       /* The socket has had no room for all that was to be written. */
    int64_t pings, sent_at;
} SioMqttClient;

/* NULL after stopping the node. */
SIO_API SioMqttClient *sio_mqtt_client_create(SioNode *node, const SioMqttListener *listener, void *owner);
SIO_API void sio_mqtt_client_destroy(SioMqttClient *client);

/* Readies it for a dial. Returns NULL, or what is wrong with the settings, setting `status` to suit. */
SIO_API const char *sio_mqtt_client_set_up(SioMqttClient *client, const SioMqttSettings *settings, int *status);

/* `wake` becomes readable when the dial is over. Interrupting the task makes it try the host's next address. */
SIO_API void sio_mqtt_client_dial(SioMqttClient *client);

/* Gives the socket, which stays the client's; or -1. */
SIO_API int sio_mqtt_client_end_dial(SioMqttClient *client);

/* These give false once the connection is over. The second writes all that is queued, and so acknowledges every message
 * that has been read. */
SIO_API bool sio_mqtt_client_read(SioMqttClient *client, bool *has_more);
SIO_API bool sio_mqtt_client_flush(SioMqttClient *client);

/* Goes ahead of all that is queued. Returns what `answered_pings` will then reach, or 0 if it cannot be sent now. */
SIO_API int64_t sio_mqtt_client_ping(SioMqttClient *client);

/* Whether bytes wait in the socket, and the other machine has lately answered for some. */
SIO_API bool sio_mqtt_client_is_uploading(const SioMqttClient *client);

/* Disconnects, and waits a little for the broker to have read everything. A will is still published. */
SIO_API void sio_mqtt_client_part(SioMqttClient *client);

/* Closes the connection, writing nothing. If it `remembers`, the next one takes up the messages that are in flight. */
SIO_API void sio_mqtt_client_hang_up(SioMqttClient *client, bool remembers);

typedef enum { SIO_RETAINED_ALWAYS = 0, SIO_RETAINED_IF_NEW = 0x10, SIO_RETAINED_NEVER = 0x20 } SioRetainHandling;

/* These two only queue their packets. They return NULL, or why that one cannot be sent. */
SIO_API const char *sio_mqtt_client_subscribe(SioMqttClient *client, const char *filter, int qos,
                                              SioRetainHandling handling);
SIO_API void sio_mqtt_client_unsubscribe(SioMqttClient *client, const char *filter);
SIO_API const char *sio_mqtt_client_publish(SioMqttClient *client, const char *topic, SioSlice payload, int qos,
                                            bool retains, int *id);

SIO_API bool sio_mqtt_is_topic(const char *topic, bool may_be_filter);
SIO_API bool sio_mqtt_matches(const char *filter, const char *topic);
SIO_API const char *sio_mqtt_reason(int code);
