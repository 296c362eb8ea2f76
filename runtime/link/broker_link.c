/* A message holds a stream's random id, the offset of its bytes in that stream, and the bytes. One without bytes is a
 * probe, which shows up the loss of those before it. An offset of all ones closes the stream.
 *
 * Each device of a fleet has its own two topics, with its instance as the last level but one. */
#include "runtime/link/broker_link.h"

#include "runtime/core/text.h"
#include "runtime/io/outbox.h"
#include "runtime/node/arrival_clock.h"
#include "runtime/node/log.h"
#include "runtime/posix/host.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

enum { SIO_TUNNEL_HEADER = 16, SIO_TUNNEL_PIECE = 60 * 1024, SIO_TUNNEL_STREAMS = 1024, SIO_TUNNEL_UNREAD = 1 << 29 };

#define SIO_TUNNEL_CLOSE UINT64_MAX
#define SIO_TUNNEL_FIRST_PROBE (250 * SIO_MILLISECOND)
#define SIO_TUNNEL_LAST_PROBE (4 * SIO_SECOND)
#define SIO_TUNNEL_LINGER (2 * SIO_SECOND)

typedef struct SioStream {
    uint64_t id, sent, received;
    int descriptor;
    SioWriter unread; /* What its socket has had no room for. */
    SioWriter topic;  /* On which to reply, if that depends on the device. */
    int64_t probe_at, probe_interval, heard_at;
    struct SioStream *next;
} SioStream;

struct SioTunnel {
    SioComponent component; /* Its descriptor is an epoll set of the streams'. */
    SioListener *listener;
    SioConnection *reader, *writer;
    SioWriter topics[2];         /* Those of the reader and the writer. */
    const char *shared_names[2]; /* Or NULL. */
    int32_t partition;
    bool is_from_fleet;
    SioWriter reply_topic; /* For the current message. */
    SioStream *streams;
    size_t stream_count;
    uint64_t last_id;
    int64_t needed_until;
    SioWriter message;
};

static SioSlice sio_tunnel_text(const SioWriter *writer)
{
    return sio_slice_literal(writer->start, (int64_t)writer->size);
}

/* The bytes are already in place, after the header. */
static void sio_tunnel_send(SioTunnel *tunnel, const SioWriter *topic, uint64_t id, uint64_t offset, size_t size)
{
    tunnel->message.size = 0;
    sio_put_fixed(&tunnel->message, id, sizeof id);
    sio_put_fixed(&tunnel->message, offset, sizeof offset);
    SioSlice payload = sio_slice_literal(tunnel->message.start, (int64_t)(SIO_TUNNEL_HEADER + size));
    sio_outbox_add(tunnel->writer, &(SioMessage){.topic = sio_tunnel_text(topic), .payload = payload});
}

/* Returns the other end of its socket pair, or -1. */
static int sio_tunnel_open_stream(SioTunnel *tunnel, uint64_t id)
{
    int ends[2];
    if (tunnel->stream_count == SIO_TUNNEL_STREAMS ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0)
        return -1;
    SioStream *stream = sio_allocate_zeroed(sizeof *stream);
    *stream = (SioStream){.id = id, .descriptor = ends[0], .probe_at = SIO_NEVER, .next = tunnel->streams};
    sio_write_text(&stream->topic, sio_tunnel_text(&tunnel->reply_topic));
    stream->heard_at = tunnel->component.node->now;
    tunnel->streams = stream;
    tunnel->stream_count++;
    epoll_ctl(tunnel->component.descriptor, EPOLL_CTL_ADD, ends[0], &(struct epoll_event){.events = EPOLLIN});
    return ends[1];
}

static void sio_tunnel_close_stream(SioTunnel *tunnel, SioStream **place)
{
    SioStream *stream = *place;
    *place = stream->next;
    tunnel->stream_count--;
    close(stream->descriptor);
    sio_writer_release(&stream->unread);
    sio_writer_release(&stream->topic);
    free(stream);
}

static void sio_tunnel_hand_over(SioStream *stream)
{
    ssize_t size =
        stream->unread.size > 0 ? send(stream->descriptor, stream->unread.start, stream->unread.size, MSG_NOSIGNAL) : 0;
    if (size > 0)
        sio_writer_drop_front(&stream->unread, (size_t)size);
}

static SioStream **sio_tunnel_find(SioTunnel *tunnel, uint64_t id)
{
    SioStream **place = &tunnel->streams;
    while (*place && ((*place)->id != id ||
                      !sio_text_equal(sio_tunnel_text(&(*place)->topic), sio_tunnel_text(&tunnel->reply_topic))))
        place = &(*place)->next;
    return place;
}

/* A device must be the one whose topic it uses, so that the broker's rules of access tell devices apart. */
static bool sio_tunnel_may_open(const SioTunnel *tunnel, const SioMessage *message)
{
    enum { NAME_AT = SIO_TUNNEL_HEADER + SIO_HELLO_SIZE };
    if (!tunnel->is_from_fleet)
        return tunnel->listener;
    if (message->payload.length < NAME_AT + SIO_DEVICE_SIZE)
        return false;
    const char *end = message->topic.start + message->topic.length - strlen("/events"), *instance = end;
    while (instance[-1] != '/')
        instance--;
    char device[SIO_DEVICE_SIZE];
    snprintf(device, sizeof device, "%.*s.%s", (int)(end - instance), instance, tunnel->component.name);
    return strncmp(message->payload.start + NAME_AT, device, sizeof device) == 0;
}

/* False if the topic is not of the kind that was subscribed to. */
static bool sio_tunnel_note_device(SioTunnel *tunnel, SioSlice topic)
{
    int64_t stem = topic.length - (int64_t)strlen("/events");
    if (stem <= 0 || !memchr(topic.start, '/', (size_t)stem))
        return false;
    tunnel->reply_topic.size = 0;
    sio_write_literal(&tunnel->reply_topic, topic.start, (size_t)stem);
    sio_write_text(&tunnel->reply_topic, sio_text_of("/replies"));
    return true;
}

static void sio_tunnel_take(void *client, const SioMessage *message)
{
    SioTunnel *tunnel = client;
    if (message->payload.length < SIO_TUNNEL_HEADER ||
        (tunnel->is_from_fleet && !sio_tunnel_note_device(tunnel, message->topic)))
        return;
    SioReader reader = {.next = message->payload.start, .end = message->payload.start + message->payload.length};
    uint64_t id = sio_get_fixed(&reader, sizeof id), offset = sio_get_fixed(&reader, sizeof offset);
    int descriptor;
    if (offset == 0 && !*sio_tunnel_find(tunnel, id) && sio_tunnel_may_open(tunnel, message) &&
        (descriptor = sio_tunnel_open_stream(tunnel, id)) >= 0)
        sio_listener_adopt(tunnel->listener, descriptor);
    SioStream **place = sio_tunnel_find(tunnel, id), *stream = *place;
    if (!stream || offset > stream->received || stream->unread.size > SIO_TUNNEL_UNREAD) {
        if (offset != SIO_TUNNEL_CLOSE)
            sio_tunnel_send(tunnel, &tunnel->reply_topic, id, SIO_TUNNEL_CLOSE, 0);
        if (stream)
            sio_tunnel_close_stream(tunnel, place);
    } else if (offset == stream->received) { /* Otherwise the broker has repeated it. */
        stream->heard_at = tunnel->component.node->now;
        sio_write_text(&stream->unread, sio_text_between(reader.next, reader.end));
        stream->received += (uint64_t)(reader.end - reader.next);
        sio_tunnel_hand_over(stream);
    }
}

/* Returns false once the stream's other socket is closed, or its device has stopped probing. */
static bool sio_tunnel_pump(SioTunnel *tunnel, SioStream *stream)
{
    int64_t now = tunnel->component.node->now;
    size_t piece = tunnel->writer->longest_row - SIO_TUNNEL_HEADER;
    ssize_t size;
    sio_tunnel_hand_over(stream);
    while ((size = read(stream->descriptor, tunnel->message.start + SIO_TUNNEL_HEADER, piece)) > 0) {
        sio_tunnel_send(tunnel, &stream->topic, stream->id, stream->sent, (size_t)size);
        stream->sent += (uint64_t)size;
        stream->probe_at = now + (stream->probe_interval = SIO_TUNNEL_FIRST_PROBE);
        tunnel->needed_until = now + SIO_TUNNEL_LINGER;
    }
    if (size == 0 || errno != EAGAIN || (tunnel->is_from_fleet && now - stream->heard_at > SIO_SILENCE))
        return false;
    if (now >= stream->probe_at) {
        if (tunnel->writer->component.delivered == tunnel->writer->component.written)
            sio_tunnel_send(tunnel, &stream->topic, stream->id, stream->sent, 0);
        stream->probe_interval *=
            stream->probe_interval < (stream->received ? SIO_TUNNEL_LAST_PROBE : SIO_SECOND) ? 2 : 1;
        stream->probe_at = now + stream->probe_interval;
    }
    return true;
}

/* It keeps the node running only briefly, to send its last messages. */
static void sio_tunnel_prepare(SioComponent *component)
{
    SioTunnel *tunnel = (SioTunnel *)component;
    component->deadline = SIO_NEVER;
    for (SioStream **place = &tunnel->streams; *place;) {
        if (sio_tunnel_pump(tunnel, *place)) {
            component->deadline = (*place)->probe_at < component->deadline ? (*place)->probe_at : component->deadline;
            place = &(*place)->next;
        } else {
            sio_tunnel_send(tunnel, &(*place)->topic, (*place)->id, SIO_TUNNEL_CLOSE, 0);
            sio_tunnel_close_stream(tunnel, place);
        }
    }
    const SioComponent *writer = &tunnel->writer->component;
    component->is_needed = writer->delivered < writer->written && component->node->now < tunnel->needed_until;
    if (component->is_needed && tunnel->needed_until < component->deadline)
        component->deadline = tunnel->needed_until;
}

/* Waking the loop is enough. */
static void sio_tunnel_act(SioComponent *component, bool is_ready)
{
    (void)component, (void)is_ready;
}

static SioConnection *sio_tunnel_connect(SioTunnel *tunnel, const SioMessageHandler *handler)
{
    SioComponent *component = &tunnel->component;
    SioEndpoint endpoint;
    sio_connector_resolve(&endpoint, component, SIO_USE_LINK);
    const SioConnectorTraits *broker = sio_connector_traits(endpoint.scheme);
    if (!endpoint.connector || !broker->topic_separator) {
        sio_node_fail(component->node, SIO_STATUS_USAGE, "--via %s= takes a broker's URI, such as mqtt://HOST/TOPIC",
                      component->name);
        sio_endpoint_release(&endpoint);
        return NULL;
    }
    SioWriter *topic = &tunnel->topics[!handler];
    const char *device = component->node->device            ? component->node->device_id
                         : tunnel->is_from_fleet && handler ? "+"
                                                            : NULL;
    if ((device || tunnel->is_from_fleet) && broker->has_partitions)
        sio_node_fail(component->node, SIO_STATUS_USAGE, "--via %s= takes an mqtt:// URI, since the link is a fleet's",
                      component->name);
    const char *levels[] = {tunnel->listener ? component->name : component->node->name,
                            tunnel->listener ? component->node->name : component->name, device,
                            !handler == !tunnel->listener ? "events" : "replies"};
    bool shares = tunnel->shared_names[0] && broker->has_partitions;
    if (shares)
        memcpy(levels, tunnel->shared_names, sizeof tunnel->shared_names);
    for (size_t index = 0; index < SIO_COUNT(levels); index++) {
        if (!levels[index])
            continue;
        sio_write_text(topic, sio_text_of(levels[index]));
        sio_write_byte(topic, (char)(index + 1 < SIO_COUNT(levels) ? broker->topic_separator : '\0'));
    }
    SioConnection *connection = sio_connect(component, &endpoint, handler);
    connection->link_topic = topic->start;
    connection->longest_row = SIO_TUNNEL_HEADER + SIO_TUNNEL_PIECE;
    connection->link_partition = shares ? tunnel->partition : 0;
    return connection;
}

static void sio_tunnel_configure(SioComponent *component)
{
    static const SioMessageHandler handler = {.take = sio_tunnel_take};
    SioTunnel *tunnel = (SioTunnel *)component;
    tunnel->reader = sio_tunnel_connect(tunnel, &handler);
    tunnel->writer = sio_tunnel_connect(tunnel, NULL);
    sio_writer_reserve(&tunnel->message, SIO_TUNNEL_HEADER + SIO_TUNNEL_PIECE);
    tunnel->last_id = (uint64_t)sio_arrival_time(component->node) * UINT64_C(0x9E3779B97F4A7C15) ^ (uint64_t)getpid()
                                                                                                       << 32;
    component->events = POLLIN;
    component->descriptor = epoll_create1(EPOLL_CLOEXEC);
    if (component->descriptor < 0)
        sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot start the link with `%s`: %m", component->name);
}

static void sio_tunnel_close(SioComponent *component)
{
    SioTunnel *tunnel = (SioTunnel *)component;
    while (tunnel->streams)
        sio_tunnel_close_stream(tunnel, &tunnel->streams);
    sio_writer_release(&tunnel->topics[0]);
    sio_writer_release(&tunnel->topics[1]);
    sio_writer_release(&tunnel->message);
    sio_writer_release(&tunnel->reply_topic);
}

SIO_API SioTunnel *sio_tunnel_to(SioNode *node, const char *peer, const char *uri)
{
    static const SioComponentKind kind = {.flag = "via",
                                          .steps = {[SIO_STEP_CONFIGURE] = sio_tunnel_configure,
                                                    [SIO_STEP_PREPARE] = sio_tunnel_prepare,
                                                    [SIO_STEP_CLOSE] = sio_tunnel_close},
                                          .act = sio_tunnel_act};
    return sio_node_add_component(node, sizeof(SioTunnel), &kind, peer, uri);
}

static int sio_tunnel_dial(void *context, const char **label)
{
    SioTunnel *tunnel = context;
    *label = tunnel->writer->endpoint.label;
    return sio_tunnel_open_stream(tunnel, ++tunnel->last_id);
}

SIO_API void sio_tunnel_carry(SioTunnel *tunnel, SioSender *sender)
{
    sio_sender_dial_by(sender, sio_tunnel_dial, tunnel);
}

SIO_API SioTunnel *sio_tunnel_from(SioNode *node, const char *peer, const char *uri, SioListener *listener)
{
    SioTunnel *tunnel = sio_tunnel_to(node, peer, uri);
    tunnel->listener = listener;
    return tunnel;
}

SIO_API void sio_tunnel_share_topics(SioTunnel *tunnel, const char *from, const char *to, int64_t partition)
{
    memcpy(tunnel->shared_names, (const char *[]){from, to}, sizeof tunnel->shared_names);
    tunnel->partition = (int32_t)partition;
}

SIO_API void sio_tunnel_serve_fleet(SioTunnel *tunnel)
{
    tunnel->is_from_fleet = true;
}
