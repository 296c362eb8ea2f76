/* What libmosquitto lacks, and what is done about it:
 *
 * - It has no call to acknowledge a message. But once it is told that another thread drives it, it only queues what it
 *   has to say, and nothing leaves before mosquitto_loop_write.
 * - Its own pings would wait in that queue, so they are written straight to the socket, between its packets.
 * - Only its blocking call to connect takes the properties of version 5, and tries each address of a host whose name
 *   TLS has to check. So that call runs as a background task.
 * - Only its log tells that it has read a packet, of the answer to a ping, and that a message is being sent again. */
#include "runtime/connectors/mqtt/mqtt_client.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/text.h"
#include "runtime/node/dynamic_library.h"
#include "runtime/posix/host.h"
#include "runtime/posix/system.h"

#include <dlfcn.h>
#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#ifdef SIO_HAS_MOSQUITTO

#define SIO_MOSQUITTO_FILE "libmosquitto.so.1"

/* clang-format off */
#define SIO_MOSQUITTO(X) \
    X(mosquitto_lib_init) X(mosquitto_new) X(mosquitto_destroy) X(mosquitto_threaded_set) X(mosquitto_int_option) \
    X(mosquitto_username_pw_set) X(mosquitto_tls_set) X(mosquitto_ssl_get) X(mosquitto_connect_bind_v5) \
    X(mosquitto_socket) X(mosquitto_want_write) X(mosquitto_loop_read) X(mosquitto_loop_write) \
    X(mosquitto_subscribe_v5) X(mosquitto_unsubscribe) X(mosquitto_publish) X(mosquitto_sub_topic_check) X(mosquitto_pub_topic_check) \
    X(mosquitto_topic_matches_sub) X(mosquitto_strerror) X(mosquitto_reason_string) \
    X(mosquitto_property_add_int32) X(mosquitto_property_read_int16) X(mosquitto_property_read_byte) \
    X(mosquitto_property_free_all) X(mosquitto_log_callback_set) X(mosquitto_connect_v5_callback_set) \
    X(mosquitto_disconnect_callback_set) X(mosquitto_subscribe_callback_set) X(mosquitto_message_callback_set) \
    X(mosquitto_publish_v5_callback_set) X(mosquitto_will_set)
/* clang-format on */

static struct {
    SIO_MOSQUITTO(SIO_LIBRARY_MEMBER)
} sio_mosquitto = {SIO_MOSQUITTO(SIO_LIBRARY_ADDRESS)};

/* Those of the OpenSSL that the library has brought, so that a node needs none of its files to be built. */
static struct {
    int (*write)(void *ssl, const void *bytes, int size);
    int (*pending)(const void *ssl);
} sio_openssl;

enum { SIO_MQTT_PING = 0xC0, SIO_MQTT_DISCONNECT = 0xE0 }; /* Packets of two bytes. */
enum { SIO_MQTT_SESSION_EXPIRY = 17, SIO_MQTT_KEEP_ALIVE = 19, SIO_MQTT_HIGHEST_QOS = 36, SIO_MQTT_PACKET_SIZE = 39 };
enum { SIO_MQTT_PARTING_MS = 1000 };

#define SIO_MQTT_LAST_DIAL_TIME (100 * SIO_MILLISECOND)

static void sio_mqtt_note_problem(SioMqttClient *client, const char *problem)
{
    if (!*client->problem)
        snprintf(client->problem, sizeof client->problem, "%s", problem);
}

/* Pings */

/* With the lock held. A socket that is ready has room for two bytes. */
static bool sio_mqtt_write_directly(SioMqttClient *client, unsigned char command)
{
    const unsigned char packet[] = {command, 0};
    struct pollfd socket = {.fd = sio_mosquitto.mosquitto_socket(client->library), .events = POLLOUT};
    void *ssl = sio_mosquitto.mosquitto_ssl_get(client->library);
    if (client->is_behind || poll(&socket, 1, 0) != 1 || socket.revents != POLLOUT || (ssl && !sio_openssl.write))
        return false;
    client->sent_at = sio_steady_time();
    return (ssl ? sio_openssl.write(ssl, packet, sizeof packet) : write(socket.fd, packet, sizeof packet)) > 0;
}

SIO_API int64_t sio_mqtt_client_ping(SioMqttClient *client)
{
    pthread_mutex_lock(&client->lock);
    int64_t number = sio_mqtt_write_directly(client, SIO_MQTT_PING) ? ++client->pings : 0;
    pthread_mutex_unlock(&client->lock);
    return number;
}

/* It has a thread, since the loop may be blocked on a full pipe or busy with a checkpoint. */
static void *sio_mqtt_beat(void *context)
{
    SioMqttClient *client = context;
    const int eighth_ms = client->keepalive * 1000 / 8;
    while (poll(&(struct pollfd){.fd = client->wake, .events = POLLIN}, 1, eighth_ms) <= 0) {
        pthread_mutex_lock(&client->lock);
        if (sio_steady_time() - client->sent_at >= client->keepalive * SIO_SECOND * 3 / 4)
            client->pings += sio_mqtt_write_directly(client, SIO_MQTT_PING);
        pthread_mutex_unlock(&client->lock);
    }
    return NULL;
}

static void sio_mqtt_stop_heartbeat(SioMqttClient *client)
{
    if (!client->has_heartbeat)
        return;
    eventfd_write(client->wake, 1);
    pthread_join(client->heartbeat, NULL);
    eventfd_read(client->wake, &(eventfd_t){0});
    client->has_heartbeat = false;
}

/* The library's callbacks */

static void sio_mqtt_on_log(struct mosquitto *library, void *context, int level, const char *text)
{
    (void)library;
    SioMqttClient *client = context;
    const char *received = level == MOSQ_LOG_DEBUG ? strstr(text, " received P") : NULL;
    if (level == MOSQ_LOG_ERR)
        sio_mqtt_note_problem(client, text);
    if (!received)
        return;
    client->has_received = true;
    client->is_resent = strncmp(received, " received PUBLISH (d1,", strlen(" received PUBLISH (d1,")) == 0;
    client->answered_pings += strcmp(received, " received PINGRESP") == 0;
}

static void sio_mqtt_on_connect(struct mosquitto *library, void *context, int code, int flags,
                                const mosquitto_property *properties)
{
    static const unsigned char translations[] = {0,
                                                 SIO_MQTT_OTHER_VERSION,
                                                 SIO_MQTT_BAD_CLIENT_ID,
                                                 SIO_MQTT_UNAVAILABLE,
                                                 SIO_MQTT_BAD_PASSWORD,
                                                 SIO_MQTT_NOT_AUTHORISED};
    (void)library;
    SioMqttClient *client = context;
    uint16_t keepalive = 0;
    uint8_t highest_qos = 2;
    sio_mosquitto.mosquitto_property_read_int16(properties, SIO_MQTT_KEEP_ALIVE, &keepalive, false);
    sio_mosquitto.mosquitto_property_read_byte(properties, SIO_MQTT_HIGHEST_QOS, &highest_qos, false);
    client->highest_qos = highest_qos;
    if (code == 0 && !client->has_heartbeat) {
        client->keepalive = keepalive ? keepalive : client->keepalive;
        client->has_heartbeat = sio_start_thread(&client->heartbeat, sio_mqtt_beat, client);
    }
    client->listener->on_answer(client->owner, code < (int)SIO_COUNT(translations) ? translations[code] : code,
                                flags & 1);
}

static void sio_mqtt_on_disconnect(struct mosquitto *library, void *context, int code)
{
    (void)library;
    SioMqttClient *client = context;
    if (code < SIO_MQTT_REFUSED)
        return;
    client->parting_code = code;
    sio_mqtt_note_problem(client, sio_mqtt_reason(code));
}

static void sio_mqtt_on_subscribe(struct mosquitto *library, void *context, int id, int count, const int *codes)
{
    (void)library, (void)id;
    const SioMqttClient *client = context;
    if (count > 0 && client->listener->on_subscription)
        client->listener->on_subscription(client->owner, *codes);
}

/* The program runs in here, for any length of time, so the heartbeat must be free to go on. */
static void sio_mqtt_on_message(struct mosquitto *library, void *context, const struct mosquitto_message *message)
{
    (void)library;
    SioMqttClient *client = context;
    SioDelivery delivery = {.topic = sio_text_of(message->topic),
                            .payload = sio_slice_literal(message->payload, message->payloadlen),
                            .id = message->qos > 0 ? message->mid : 0,
                            .is_retained = message->retain,
                            .is_resent = client->is_resent};
    pthread_mutex_unlock(&client->lock);
    if (client->listener->on_delivery)
        client->listener->on_delivery(client->owner, &delivery);
    pthread_mutex_lock(&client->lock);
}

static void sio_mqtt_on_publish(struct mosquitto *library, void *context, int id, int code,
                                const mosquitto_property *properties)
{
    (void)library, (void)properties;
    const SioMqttClient *client = context;
    if (client->listener->on_publication)
        client->listener->on_publication(client->owner, id, code);
}

/* Connecting */

static bool sio_mqtt_create_library(SioMqttClient *client, const SioMqttSettings *settings)
{
    struct mosquitto *library = client->library =
        sio_mosquitto.mosquitto_new(settings->id, !settings->keeps_session, client);
    if (!library || (settings->password && !settings->username) ||
        sio_mosquitto.mosquitto_username_pw_set(library, settings->username, settings->password))
        return false;
    if ((client->has_will = settings->will_topic))
        sio_mosquitto.mosquitto_will_set(library, settings->will_topic, (int)strlen(settings->will), settings->will, 1,
                                         settings->retains_will);
    sio_mosquitto.mosquitto_threaded_set(library, true);
    sio_mosquitto.mosquitto_int_option(library, MOSQ_OPT_TCP_NODELAY, 1);
    if (settings->receive_maximum)
        sio_mosquitto.mosquitto_int_option(library, MOSQ_OPT_RECEIVE_MAXIMUM, settings->receive_maximum);
    sio_mosquitto.mosquitto_log_callback_set(library, sio_mqtt_on_log);
    sio_mosquitto.mosquitto_connect_v5_callback_set(library, sio_mqtt_on_connect);
    sio_mosquitto.mosquitto_disconnect_callback_set(library, sio_mqtt_on_disconnect);
    sio_mosquitto.mosquitto_subscribe_callback_set(library, sio_mqtt_on_subscribe);
    sio_mosquitto.mosquitto_message_callback_set(library, sio_mqtt_on_message);
    sio_mosquitto.mosquitto_publish_v5_callback_set(library, sio_mqtt_on_publish);
    return true;
}

static bool sio_mqtt_secure(const SioMqttClient *client, const SioMqttSettings *settings)
{
    if (!settings->ca_file)
        sio_mosquitto.mosquitto_int_option(client->library, MOSQ_OPT_TLS_USE_OS_CERTS, 1);
    return sio_mosquitto.mosquitto_tls_set(client->library, settings->ca_file,
                                           settings->ca_file ? NULL : "/etc/ssl/certs", settings->cert_file,
                                           settings->key_file, NULL) == MOSQ_ERR_SUCCESS;
}

/* In version 5 a session ends with its connection, unless it is given a time to live. All ones means for ever. */
static void sio_mqtt_choose_version(SioMqttClient *client, const SioMqttSettings *settings)
{
    mosquitto_property **properties = &client->properties;
    sio_mosquitto.mosquitto_int_option(client->library, MOSQ_OPT_PROTOCOL_VERSION,
                                       settings->is_version_5 ? MQTT_PROTOCOL_V5 : MQTT_PROTOCOL_V311);
    sio_mosquitto.mosquitto_property_free_all(properties);
    if (settings->is_version_5 && settings->keeps_session &&
        sio_mosquitto.mosquitto_property_add_int32(properties, SIO_MQTT_SESSION_EXPIRY, UINT32_MAX))
        sio_out_of_memory();
    if (settings->is_version_5 && settings->largest_packet &&
        sio_mosquitto.mosquitto_property_add_int32(properties, SIO_MQTT_PACKET_SIZE, settings->largest_packet))
        sio_out_of_memory();
}

SIO_API const char *sio_mqtt_client_set_up(SioMqttClient *client, const SioMqttSettings *settings, int *status)
{
    *status = SIO_STATUS_USAGE;
    if (!client->library && !sio_mqtt_create_library(client, settings))
        return "bad client_id=, or a password without a username";
    *status = SIO_STATUS_ERROR;
    if (settings->is_secure && !sio_mqtt_secure(client, settings))
        return "cannot read ca_file=, cert_file= or key_file=; the last two go together";
    sio_mqtt_choose_version(client, settings);
    snprintf(client->host, sizeof client->host, "%s", settings->host);
    client->port = settings->port;
    client->keepalive = settings->keepalive;
    return NULL;
}

static void sio_mqtt_connect(void *context)
{
    SioMqttClient *client = context;
    int result = client->dial_result = sio_mosquitto.mosquitto_connect_bind_v5(
        client->library, client->host, client->port, client->keepalive, NULL, client->properties);
    if (result != MOSQ_ERR_SUCCESS)
        sio_mqtt_note_problem(client, result == MOSQ_ERR_EAI ? gai_strerror(errno)
                                      : errno == EINTR       ? "no answer"
                                                             : sio_mosquitto.mosquitto_strerror(result));
}

SIO_API void sio_mqtt_client_dial(SioMqttClient *client)
{
    *client->problem = '\0';
    client->pings = client->answered_pings = client->parting_code = 0;
    client->is_behind = false;
    client->dial = sio_task_begin(sio_mqtt_connect, client, client->wake);
}

SIO_API int sio_mqtt_client_end_dial(SioMqttClient *client)
{
    sio_task_end(&client->dial, SIO_NEVER);
    eventfd_read(client->wake, &(eventfd_t){0});
    return client->dial_result == MOSQ_ERR_SUCCESS ? sio_mosquitto.mosquitto_socket(client->library) : -1;
}

/* Reading and writing */

static bool sio_mqtt_check(SioMqttClient *client, int result)
{
    if (result == MOSQ_ERR_SUCCESS && sio_mosquitto.mosquitto_socket(client->library) >= 0)
        return true;
    sio_mqtt_note_problem(client, result ? sio_mosquitto.mosquitto_strerror(result) : "the connection was lost");
    return false;
}

/* The library does not notice a socket that is closed during the TLS handshake. */
static bool sio_mqtt_check_handshake(SioMqttClient *client)
{
    ssize_t size = recv(sio_mosquitto.mosquitto_socket(client->library), &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT);
    return size > 0 || (size < 0 && errno == EAGAIN) || sio_mqtt_check(client, MOSQ_ERR_CONN_LOST);
}

/* After a packet, EAGAIN may be from queueing the answer to it. TLS may hold more than the socket shows. A broker may
 * keep small messages back until TCP acknowledges the last, which the kernel would put off for 40 ms while the node has
 * nothing to say. */
SIO_API bool sio_mqtt_client_read(SioMqttClient *client, bool *has_more)
{
    pthread_mutex_lock(&client->lock);
    errno = 0;
    client->has_received = false;
    int result = sio_mosquitto.mosquitto_loop_read(client->library, 1);
    *has_more = client->has_received || errno != EAGAIN;
    bool is_open = sio_mqtt_check(client, result);
    const void *ssl = sio_mosquitto.mosquitto_ssl_get(client->library);
    *has_more |= ssl && sio_openssl.pending && sio_openssl.pending(ssl) > 0;
    pthread_mutex_unlock(&client->lock);
    bool answers_at_once = client->listener->on_publication && sio_mosquitto.mosquitto_want_write(client->library);
    if (is_open && !*has_more && !answers_at_once)
        setsockopt(sio_mosquitto.mosquitto_socket(client->library), IPPROTO_TCP, TCP_QUICKACK, &(int){1}, sizeof(int));
    return is_open && (!ssl || client->has_heartbeat || sio_mqtt_check_handshake(client));
}

/* The library writes each packet by itself, so the socket is corked meanwhile. */
SIO_API bool sio_mqtt_client_flush(SioMqttClient *client)
{
    if (!sio_mosquitto.mosquitto_want_write(client->library))
        return true;
    int socket = sio_mosquitto.mosquitto_socket(client->library);
    pthread_mutex_lock(&client->lock);
    setsockopt(socket, IPPROTO_TCP, TCP_CORK, &(int){1}, sizeof(int));
    bool is_open = sio_mqtt_check(client, sio_mosquitto.mosquitto_loop_write(client->library, 1));
    if (is_open)
        setsockopt(socket, IPPROTO_TCP, TCP_CORK, &(int){0}, sizeof(int));
    client->is_behind = sio_mosquitto.mosquitto_want_write(client->library);
    client->sent_at = sio_steady_time();
    pthread_mutex_unlock(&client->lock);
    return is_open;
}

SIO_API bool sio_mqtt_client_is_uploading(const SioMqttClient *client)
{
    int socket = sio_mosquitto.mosquitto_socket(client->library), unsent = 0;
    struct tcp_info info;
    return ioctl(socket, TIOCOUTQ, &unsent) == 0 && unsent > 0 &&
           getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) == 0 &&
           info.tcpi_last_ack_recv / 1000 < (uint32_t)client->keepalive;
}

SIO_API const char *sio_mqtt_client_subscribe(SioMqttClient *client, const char *filter, int qos,
                                              SioRetainHandling handling)
{
    int result = sio_mosquitto.mosquitto_subscribe_v5(client->library, NULL, filter, qos, (int)handling, NULL);
    return result == MOSQ_ERR_SUCCESS ? NULL : sio_mosquitto.mosquitto_strerror(result);
}

SIO_API void sio_mqtt_client_unsubscribe(SioMqttClient *client, const char *filter)
{
    sio_mosquitto.mosquitto_unsubscribe(client->library, NULL, filter);
}

SIO_API const char *sio_mqtt_client_publish(SioMqttClient *client, const char *topic, SioSlice payload, int qos,
                                            bool retains, int *id)
{
    int size = payload.length < INT32_MAX ? (int)payload.length : INT32_MAX;
    int result = sio_mosquitto.mosquitto_publish(client->library, id, topic, size, payload.start,
                                                 qos < client->highest_qos ? qos : client->highest_qos, retains);
    if (result == MOSQ_ERR_NOMEM)
        sio_out_of_memory();
    return result == MOSQ_ERR_SUCCESS           ? NULL
           : result == MOSQ_ERR_INVAL           ? "its topic is empty or too long"
           : result == MOSQ_ERR_OVERSIZE_PACKET ? "it is larger than the broker allows"
                                                : sio_mosquitto.mosquitto_strerror(result);
}

/* Ending */

/* Closing a socket with input unread would reset it, and the broker might miss the last acknowledgements. */
SIO_API void sio_mqtt_client_part(SioMqttClient *client)
{
    struct pollfd socket = {.fd = sio_mosquitto.mosquitto_socket(client->library), .events = POLLIN};
    char unread[BUFSIZ];
    sio_mqtt_stop_heartbeat(client);
    client->sent_at = sio_steady_time();
    if (client->has_will ? shutdown(socket.fd, SHUT_WR) != 0 : !sio_mqtt_write_directly(client, SIO_MQTT_DISCONNECT))
        return;
    while (poll(&socket, 1, SIO_MQTT_PARTING_MS) > 0 && read(socket.fd, unread, sizeof unread) > 0 &&
           sio_steady_time() - client->sent_at < SIO_MQTT_PARTING_MS * SIO_MILLISECOND)
        continue;
}

SIO_API void sio_mqtt_client_hang_up(SioMqttClient *client, bool remembers)
{
    sio_mqtt_stop_heartbeat(client);
    if (!client->library)
        return;
    if (remembers) {
        shutdown(sio_mosquitto.mosquitto_socket(client->library), SHUT_RDWR);
        return;
    }
    sio_mosquitto.mosquitto_destroy(client->library);
    client->library = NULL;
}

static void sio_mqtt_find_openssl(void)
{
    void *library = dlopen(SIO_MOSQUITTO_FILE, RTLD_LAZY | RTLD_NOLOAD);
    void *functions[] = {dlsym(library, "SSL_write"), dlsym(library, "SSL_pending")};
    memcpy(&sio_openssl, functions, sizeof functions);
}

SIO_API SioMqttClient *sio_mqtt_client_create(SioNode *node, const SioMqttListener *listener, void *owner)
{
    if (!sio_library_load(node, SIO_MOSQUITTO_FILE, "libmosquitto1", SIO_MOSQUITTO(SIO_LIBRARY_NAME), &sio_mosquitto))
        return NULL;
    sio_mosquitto.mosquitto_lib_init();
    sio_mqtt_find_openssl();
    int wake = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    if (wake < 0) {
        sio_node_fail(node, SIO_STATUS_ERROR, "cannot start an MQTT client: %m");
        return NULL;
    }
    SioMqttClient *client = sio_allocate_zeroed(sizeof *client);
    client->listener = listener;
    client->owner = owner;
    client->wake = wake;
    pthread_mutex_init(&client->lock, NULL);
    return client;
}

SIO_API void sio_mqtt_client_destroy(SioMqttClient *client)
{
    if (client->dial)
        sio_task_interrupt(client->dial);
    if (!sio_task_end(&client->dial, SIO_MQTT_LAST_DIAL_TIME))
        return; /* A name server is not answering, and the dial still has the client. */
    sio_mqtt_client_hang_up(client, false);
    sio_mosquitto.mosquitto_property_free_all(&client->properties);
    pthread_mutex_destroy(&client->lock);
    close(client->wake);
    free(client);
}

/* Topics and reasons */

SIO_API bool sio_mqtt_is_topic(const char *topic, bool may_be_filter)
{
    return (may_be_filter ? sio_mosquitto.mosquitto_sub_topic_check(topic)
                          : sio_mosquitto.mosquitto_pub_topic_check(topic)) == MOSQ_ERR_SUCCESS;
}

SIO_API bool sio_mqtt_matches(const char *filter, const char *topic)
{
    bool matches = false;
    sio_mosquitto.mosquitto_topic_matches_sub(filter, topic, &matches);
    return matches;
}

SIO_API const char *sio_mqtt_reason(int code)
{
    return code == SIO_MQTT_NOT_AUTHORISED ? "not authorised"
           : code == SIO_MQTT_BAD_PASSWORD ? "bad user name or password"
                                           : sio_mosquitto.mosquitto_reason_string(code);
}

#endif
