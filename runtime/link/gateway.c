/* It only ever answers: a call with a random number, and data with how far that stream has come and what its receiver
 * last said. runtime/library/outlet_pipe.c is the other end. Nothing here need survive a restart, since a caller whose
 * stream is unknown is told that it has closed, and calls again.
 *
 * A stream is handed over only once its hello is whole, because a slow pipe would otherwise outlast its greeter. */
#include "runtime/link/gateway.h"

#include "runtime/file/serial.h"
#include "runtime/library/packet.h"
#include "runtime/node/log.h"
#include "runtime/posix/host.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SIO_PIPE_READ_SIZE = 4096, SIO_PIPE_BACKLOG = 64 * 1024, SIO_PIPE_EVENTS = 32 };
enum { SIO_STREAMS_ON_PIPE = 1024, SIO_LONGEST_PIPED_HELLO = 64 * 1024 };

#define SIO_NO_PORTS "none"
#define SIO_STREAM_PATIENCE (60 * SIO_SECOND) /* For one that no receiver has. */

/* What the epoll set points to. */
typedef struct {
    int descriptor;
    bool is_pipe;
} SioWatched;

typedef struct SioPipedStream {
    SioWatched watched; /* The socket whose other end the listener has; or -1. */
    uint32_t id;
    uint64_t received, safe_count;
    uint8_t verdict;
    SioWriter unread, replies;
    int64_t heard_at;
    struct SioPipedStream *next;
} SioPipedStream;

typedef struct SioPipe {
    SioWatched watched;
    dev_t device; /* 0 for a socket. */
    bool is_local;
    SioUnframer unframer;
    uint8_t packet[SIO_LARGEST_PACKET];
    SioPipedStream *streams;
    size_t stream_count;
    SioWriter path;
    struct SioPipe *next;
} SioPipe;

typedef struct SioPipePeer {
    SioComponent component;
    SioGateway *gateway;
    SioEndpoint ports;
    bool is_exposed;
    int problem; /* The errno that was last reported, or 0. */
    struct SioPipePeer *next;
} SioPipePeer;

struct SioGateway {
    SioComponent component; /* Its descriptor is an epoll set of the pipes and the streams. */
    SioListener *listener;
    SioPipePeer *peers;
    SioPipe *pipes;
    SioTally refusals;
};

static void sio_gateway_watch(const SioGateway *gateway, SioWatched *watched)
{
    epoll_ctl(gateway->component.descriptor, EPOLL_CTL_ADD, watched->descriptor,
              &(struct epoll_event){.events = EPOLLIN, .data.ptr = watched});
}

static void sio_unwatch(SioWatched *watched)
{
    if (watched->descriptor >= 0)
        close(watched->descriptor);
    watched->descriptor = -1;
}

/* Streams */

static void sio_piped_close(SioPipedStream *stream, uint8_t verdict)
{
    sio_unwatch(&stream->watched);
    stream->verdict = verdict;
    sio_writer_release(&stream->unread);
    sio_writer_release(&stream->replies);
}

static bool sio_piped_is_open(const SioPipedStream *stream)
{
    return stream->verdict == SIO_WELCOME || stream->verdict == SIO_VERDICT_PENDING;
}

static void sio_piped_take_replies(SioPipedStream *stream)
{
    SioWriter *replies = &stream->replies;
    ssize_t size =
        read(stream->watched.descriptor, sio_writer_reserve(replies, SIO_PIPE_READ_SIZE), SIO_PIPE_READ_SIZE);
    replies->size += size > 0 ? (size_t)size : 0;
    SioReader reader = sio_reader_of(replies, 0);
    if (stream->verdict == SIO_VERDICT_PENDING && replies->size >= SIO_REPLY_SIZE)
        stream->verdict = (uint8_t)(sio_get_fixed(&reader, SIO_REPLY_SIZE - SIO_ACKNOWLEDGEMENT_SIZE) >> 32);
    while (stream->verdict == SIO_WELCOME && reader.end - reader.next >= SIO_ACKNOWLEDGEMENT_SIZE)
        stream->safe_count = sio_get_fixed(&reader, SIO_ACKNOWLEDGEMENT_SIZE);
    sio_writer_drop_front(replies, (size_t)(reader.next - replies->start));
    if (!sio_piped_is_open(stream))
        sio_piped_close(stream, stream->verdict);
    else if (size == 0 || (size < 0 && errno != EAGAIN))
        sio_piped_close(stream, SIO_VERDICT_CLOSED);
}

/* The listener trusts any local socket, so a pipe must be kept from the links of other nodes here. */
static SioVerdict sio_gateway_judge(const SioGateway *gateway, const SioPipe *pipe, const SioHello *hello)
{
    if (hello->version != SIO_LINK_VERSION)
        return SIO_OTHER_VERSION;
    const char *end = memchr(hello->description.start, '\n', (size_t)hello->description.length);
    SioIdentities described = {0};
    const SioIdentity *stream = sio_identities_add(
        &described, end ? sio_text_between(hello->description.start, end) : hello->description, NULL, 0);
    const char *ends = stream ? stream->traits[SIO_TRAIT_ENDS] : "";
    const SioPipePeer *peer = gateway->peers;
    while (peer &&
           !sio_text_equal(sio_slice_literal(ends, (int64_t)strcspn(ends, " ")), sio_text_of(peer->component.name)))
        peer = peer->next;
    sio_identities_release(&described);
    return !peer ? SIO_OTHER_NODE : pipe->is_local || peer->is_exposed ? SIO_WELCOME : SIO_NOT_TRUSTED;
}

static void sio_piped_hand_over(SioGateway *gateway, const SioPipe *pipe, SioPipedStream *stream)
{
    SioNode *node = gateway->component.node;
    SioHello hello;
    sio_get_hello(&stream->unread, &hello);
    SioVerdict verdict = sio_gateway_judge(gateway, pipe, &hello);
    char name[SIO_QUOTE_SIZE];
    if (verdict != SIO_WELCOME && sio_tally(node, &gateway->refusals, "refused connections"))
        sio_node_warn(node, "`%s` refused `%s`: %s", node->name, sio_quote(name, hello.sender),
                      sio_verdict_text(verdict));
    int ends[2];
    if (verdict != SIO_WELCOME || socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0) {
        sio_piped_close(stream, verdict != SIO_WELCOME ? (uint8_t)verdict : SIO_STOPPING);
        return;
    }
    stream->watched.descriptor = ends[0];
    sio_gateway_watch(gateway, &stream->watched);
    sio_listener_adopt(gateway->listener, ends[1]);
}

/* What a receiver has no room for waits here until the next packet. The sender keeps asking until its events are safe.
 */
static void sio_piped_pass_on(SioGateway *gateway, const SioPipe *pipe, SioPipedStream *stream)
{
    SioWriter *unread = &stream->unread;
    if (stream->watched.descriptor < 0 && sio_hello_size(unread) > SIO_LONGEST_PIPED_HELLO)
        sio_piped_close(stream, SIO_OTHER_STREAM);
    else if (stream->watched.descriptor < 0 && unread->size >= sio_hello_size(unread))
        sio_piped_hand_over(gateway, pipe, stream);
    int64_t size =
        stream->watched.descriptor < 0 ? 0 : sio_socket_send(stream->watched.descriptor, unread->start, unread->size);
    if (size > 0)
        sio_writer_drop_front(unread, (size_t)size);
}

/* It also forgets the streams on the way that no receiver has, and that have long been silent. */
static SioPipedStream *sio_pipe_find(SioPipe *pipe, uint32_t id, int64_t now)
{
    for (SioPipedStream **place = &pipe->streams, *stream; (stream = *place);) {
        if (stream->id == id)
            return stream;
        if (stream->watched.descriptor >= 0 || now - stream->heard_at < SIO_STREAM_PATIENCE) {
            place = &stream->next;
            continue;
        }
        *place = stream->next;
        pipe->stream_count--;
        sio_piped_close(stream, SIO_VERDICT_CLOSED);
        free(stream);
    }
    return NULL;
}

/* Packets */

static SioPipedStream *sio_pipe_take_data(SioGateway *gateway, SioPipe *pipe, size_t size)
{
    SioNode *node = gateway->component.node;
    SioReader reader = {.next = (char *)pipe->packet + SIO_PACKET_ID, .end = (char *)pipe->packet + size};
    uint32_t id = (uint32_t)sio_get_fixed(&reader, sizeof id);
    SioPipedStream *stream = sio_pipe_find(pipe, id, node->now);
    if (!stream && pipe->packet[0] & SIO_PACKET_IS_FIRST && pipe->stream_count < SIO_STREAMS_ON_PIPE) {
        stream = sio_allocate_zeroed(sizeof *stream);
        *stream = (SioPipedStream){{-1, false}, id, .verdict = SIO_VERDICT_PENDING, .next = pipe->streams};
        pipe->streams = stream;
        pipe->stream_count++;
    }
    if (!stream || !sio_piped_is_open(stream))
        return stream;
    stream->heard_at = node->now;
    uint16_t repeated = (uint16_t)(stream->received - sio_get_fixed(&reader, sizeof repeated));
    if (repeated < reader.end - reader.next && stream->unread.size < SIO_PIPE_BACKLOG) {
        sio_write_text(&stream->unread, sio_text_between(reader.next + repeated, reader.end));
        stream->received += (uint64_t)(reader.end - reader.next - repeated);
    } else if (pipe->packet[0] & SIO_PACKET_IS_PRESSED && node->has_changed) {
        sio_hurry(node); /* It has sent all that it has, and has little room until that is safe. */
    }
    sio_piped_pass_on(gateway, pipe, stream);
    return stream;
}

/* An answer that the pipe has no room for is as good as lost on the way. */
static void sio_pipe_answer(SioGateway *gateway, SioPipe *pipe, size_t size)
{
    uint8_t answer[SIO_PACKET_ROOM];
    int kind = pipe->packet[0] & SIO_PACKET_KINDS;
    SioWriter writer = {(char *)answer, SIO_CALL_SIZE, sizeof answer, NULL};
    memcpy(answer, pipe->packet, SIO_CALL_SIZE);
    if (kind == SIO_PACKET_CALL && getentropy(answer + SIO_OFFER_NONCE, SIO_OFFER_SIZE - SIO_OFFER_NONCE) == 0) {
        answer[0] = SIO_PACKET_OFFER;
        writer.size = SIO_OFFER_SIZE;
    } else if (kind == SIO_PACKET_DATA && size >= SIO_DATA_START) {
        const SioPipedStream *stream = sio_pipe_take_data(gateway, pipe, size);
        answer[0] = answer[0] / SIO_PACKET_SERIAL * SIO_PACKET_SERIAL | SIO_PACKET_STATUS;
        sio_put_fixed(&writer, stream ? stream->received : 0, SIO_STATUS_VERDICT - SIO_PACKET_OFFSET);
        sio_put_fixed(&writer, stream ? stream->verdict : SIO_VERDICT_CLOSED, 1);
        sio_put_fixed(&writer, stream ? stream->safe_count : 0, SIO_STATUS_SIZE - SIO_STATUS_COUNT);
    } else {
        return;
    }
    const char *start = (char *)sio_packet_frame(answer, writer.size);
    size = (size_t)((char *)answer + sizeof answer - start);
    ssize_t sent = pipe->device ? write(pipe->watched.descriptor, start, size)
                                : (ssize_t)sio_socket_send(pipe->watched.descriptor, start, size);
    gateway->component.bytes += sent > 0 ? sent : 0;
}

/* Pipes */

static SioPipe *sio_gateway_add(SioGateway *gateway, int descriptor, dev_t device, bool is_local)
{
    SioPipe *pipe = sio_allocate_zeroed(sizeof *pipe);
    *pipe = (SioPipe){{descriptor, true}, device, is_local, .next = gateway->pipes};
    sio_gateway_watch(gateway, &pipe->watched);
    return gateway->pipes = pipe;
}

static void sio_gateway_take_socket(void *gateway, int descriptor, bool is_local)
{
    sio_gateway_add(gateway, descriptor, 0, is_local);
}

static void sio_pipe_read(SioGateway *gateway, SioPipe *pipe)
{
    uint8_t bytes[SIO_PIPE_READ_SIZE];
    ssize_t count = read(pipe->watched.descriptor, bytes, sizeof bytes);
    for (ssize_t index = 0; index < count; index++) {
        size_t size = sio_packet_unframe(&pipe->unframer, pipe->packet, sizeof pipe->packet, bytes[index]);
        if (size > 0)
            sio_pipe_answer(gateway, pipe, size);
    }
    if (count > 0 || (count < 0 && (errno == EAGAIN || errno == EINTR)))
        return;
    if (pipe->device && sio_tally(gateway->component.node, &gateway->refusals, "lost ports"))
        sio_node_warn(gateway->component.node, "%s has gone; waiting for it to come back", pipe->path.start);
    sio_unwatch(&pipe->watched);
}

static void sio_gateway_sweep(SioGateway *gateway)
{
    for (SioPipe **place = &gateway->pipes, *pipe; (pipe = *place);) {
        if (pipe->watched.descriptor >= 0) {
            place = &pipe->next;
            continue;
        }
        *place = pipe->next;
        for (SioPipedStream *stream; (stream = pipe->streams); free(stream)) {
            pipe->streams = stream->next;
            sio_piped_close(stream, SIO_VERDICT_CLOSED);
        }
        sio_writer_release(&pipe->path);
        free(pipe);
    }
}

/* Streams come first, so that an answer has the latest count, and so that none is freed before its turn. */
static void sio_gateway_act(SioComponent *component, bool is_ready)
{
    struct epoll_event events[SIO_PIPE_EVENTS];
    int count = is_ready ? epoll_wait(component->descriptor, events, SIO_PIPE_EVENTS, 0) : 0, pipes = 0;
    for (int index = 0; index < count; index++) {
        if (((SioWatched *)events[index].data.ptr)->is_pipe)
            events[pipes++] = events[index];
        else
            sio_piped_take_replies(events[index].data.ptr);
    }
    bool has_lost_one = false;
    for (int index = 0; index < pipes; index++) {
        sio_pipe_read((SioGateway *)component, events[index].data.ptr);
        has_lost_one |= ((SioWatched *)events[index].data.ptr)->descriptor < 0;
    }
    if (has_lost_one)
        sio_gateway_sweep((SioGateway *)component);
}

static void sio_gateway_configure(SioComponent *component)
{
    component->events = POLLIN;
    if ((component->descriptor = epoll_create1(EPOLL_CLOEXEC)) < 0)
        sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot wait for links: %m");
}

static void sio_gateway_close(SioComponent *component)
{
    for (SioPipe *pipe = ((SioGateway *)component)->pipes; pipe; pipe = pipe->next)
        sio_unwatch(&pipe->watched);
    sio_gateway_sweep((SioGateway *)component);
}

SIO_API SioGateway *sio_gateway_create(SioListener *listener)
{
    static const SioComponentKind kind = {
        .steps = {[SIO_STEP_CONFIGURE] = sio_gateway_configure, [SIO_STEP_CLOSE] = sio_gateway_close},
        .act = sio_gateway_act};
    SioGateway *gateway = sio_node_add_component(((SioComponent *)listener)->node, sizeof *gateway, &kind, NULL, NULL);
    gateway->listener = listener;
    sio_listener_pass_pipes(listener, sio_gateway_take_socket, gateway);
    return gateway;
}

/* Serial ports */

/* Gives 0 if it is open, or else an errno. */
static int sio_peer_open_port(SioPipePeer *peer, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return errno;
    if (!S_ISCHR(status.st_mode))
        return ENOTTY;
    for (const SioPipe *pipe = peer->gateway->pipes; pipe; pipe = pipe->next)
        if (pipe->device == status.st_rdev)
            return 0;
    int descriptor = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC | O_NOCTTY), problem = errno;
    if (descriptor < 0)
        return problem;
    if (!isatty(descriptor) || !sio_serial_set_up(&peer->ports, descriptor)) {
        close(descriptor);
        return ENOTTY;
    }
    sio_write_format(&sio_gateway_add(peer->gateway, descriptor, status.st_rdev, true)->path, "%s", path);
    return 0;
}

/* Boards come and go, so it looks for their ports each second. */
static void sio_peer_look(SioComponent *component, bool is_ready)
{
    (void)is_ready;
    SioPipePeer *peer = (SioPipePeer *)component;
    glob_t found = {0};
    int problem = 0;
    glob(peer->ports.path, GLOB_NOCHECK, NULL, &found);
    for (size_t index = 0; index < found.gl_pathc; index++) {
        int own = sio_peer_open_port(peer, found.gl_pathv[index]);
        if (own && !problem && own != peer->problem)
            sio_node_warn(component->node, "cannot open %s for `%s`, and will keep trying: %s", found.gl_pathv[index],
                          component->name, own == ENOTTY ? "it is not a serial device" : strerror(own));
        problem = problem ? problem : own;
    }
    globfree(&found);
    peer->problem = problem;
    component->deadline = sio_next_second(component->node->now);
}

static void sio_peer_configure(SioComponent *component)
{
    SioPipePeer *peer = (SioPipePeer *)component;
    if (strcmp(component->binding, SIO_NO_PORTS) == 0) {
        if (!sio_listener_has_address(peer->gateway->listener))
            sio_node_fail(component->node, SIO_STATUS_USAGE,
                          "`%s` has no way to reach this node: give its serial port, as in --via "
                          "'%s=/dev/ttyUSB0?baud=115200', or give --listen HOST:PORT",
                          component->name, component->name);
        return;
    }
    sio_endpoint_parse(&peer->ports, component, SIO_USE_SERIAL);
    if (peer->ports.scheme != SIO_CONNECTOR_file || peer->ports.is_standard)
        sio_node_fail(component->node, SIO_STATUS_USAGE, "--via %s= takes the path of a serial port", component->name);
    sio_serial_check_options(&peer->ports);
    component->deadline = 0;
}

static void sio_peer_close(SioComponent *component)
{
    sio_endpoint_release(&((SioPipePeer *)component)->ports);
}

SIO_API void sio_gateway_admit(SioGateway *gateway, const char *peer, const char *ports, bool is_exposed)
{
    static const SioComponentKind kind = {
        .flag = "via",
        .steps = {[SIO_STEP_CONFIGURE] = sio_peer_configure, [SIO_STEP_CLOSE] = sio_peer_close},
        .act = sio_peer_look};
    SioPipePeer *made =
        sio_node_add_component(gateway->component.node, sizeof *made, &kind, peer, ports ? ports : SIO_NO_PORTS);
    made->gateway = gateway;
    made->is_exposed = is_exposed;
    made->next = gateway->peers;
    gateway->peers = made;
}
