/* The component's descriptor is an epoll set, of the listening socket and the peers. A source that listens takes whole
 * lines from many peers at once; anything else has one peer at a time. */
#include "runtime/connectors/tcp.h"

#include "runtime/core/text.h"
#include "runtime/io/connector_registry.h"
#include "runtime/io/outbox.h"
#include "runtime/link/link.h"
#include "runtime/node/log.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { SIO_TCP_PEERS = 256, SIO_TCP_LISTENER = SIO_TCP_PEERS, SIO_TCP_LOOKUP, SIO_TCP_READ_SIZE = 64 * 1024 };

#define SIO_TCP_RECEIPT_INTERVAL (5 * SIO_MILLISECOND)

typedef struct {
    int descriptor;
    SioWriter line; /* What has come since its last whole line. */
    bool is_open, is_dialling, is_discarding;
} SioTcpPeer;

typedef struct {
    SioConnection connection;
    int listener;
    SioLookup *lookup; /* Or NULL. */
    bool listens, follows;
    size_t peer_count, peer_limit, attempts;
    SioTcpPeer peers[SIO_TCP_PEERS];
} SioTcp;

static void sio_tcp_watch(const SioTcp *tcp, int operation, uint32_t index, uint32_t events)
{
    epoll_ctl(tcp->connection.component.descriptor, operation,
              index == SIO_TCP_LISTENER ? tcp->listener : tcp->peers[index].descriptor,
              &(struct epoll_event){events, {.u32 = index}});
}

static void sio_tcp_count_peers(SioTcp *tcp, size_t count)
{
    tcp->peer_count = count;
    if (tcp->listens)
        sio_tcp_watch(tcp, EPOLL_CTL_MOD, SIO_TCP_LISTENER, count < tcp->peer_limit ? EPOLLIN : 0);
}

static uint32_t sio_tcp_add_peer(SioTcp *tcp, int descriptor)
{
    uint32_t index = 0;
    while (tcp->peers[index].is_open)
        index++;
    tcp->peers[index] = (SioTcpPeer){descriptor, .is_open = true, .is_dialling = !tcp->listens};
    sio_tune_socket(descriptor);
    sio_tcp_watch(tcp, EPOLL_CTL_ADD, index, tcp->listens ? EPOLLIN : EPOLLOUT);
    sio_tcp_count_peers(tcp, tcp->peer_count + 1);
    return index;
}

static void sio_tcp_drop_peer(SioTcp *tcp, SioTcpPeer *peer, const char *reason)
{
    close(peer->descriptor);
    sio_writer_release(&peer->line);
    *peer = (SioTcpPeer){0};
    sio_outbox_rewind(&tcp->connection);
    sio_tcp_count_peers(tcp, tcp->peer_count - 1);
    if (tcp->listens)
        tcp->connection.component.deadline = SIO_NEVER;
    else
        sio_connection_rest(&tcp->connection, reason);
}

/* Reading */

static void sio_tcp_refuse_line(SioTcp *tcp, SioTcpPeer *peer, const char *problem)
{
    SioMessage message = {.payload = sio_slice_literal(peer->line.start, (int64_t)peer->line.size), .problem = problem};
    tcp->connection.handler->take(tcp->connection.client, &message);
    peer->line.size = 0;
}

static void sio_tcp_take_lines(SioTcp *tcp, SioTcpPeer *peer, size_t fresh)
{
    SioWriter *line = &peer->line;
    if (peer->is_discarding) {
        const char *newline = memchr(line->start, '\n', line->size);
        sio_writer_drop_front(line, newline ? (size_t)(newline + 1 - line->start) : line->size);
        peer->is_discarding = !newline;
        fresh = line->size;
    }
    const char *last = memrchr(line->start + line->size - fresh, '\n', fresh);
    size_t whole = tcp->peer_limit == 1 ? line->size : last ? (size_t)(last + 1 - line->start) : 0;
    if (whole > 0)
        sio_connection_take(&tcp->connection, line->start, whole);
    sio_writer_drop_front(line, whole);
    if (line->size > tcp->connection.longest_row) {
        sio_tcp_refuse_line(tcp, peer, SIO_ROW_IS_TOO_LONG);
        peer->is_discarding = true;
    }
}

static void sio_tcp_end_reading(SioTcp *tcp, SioTcpPeer *peer, bool is_whole, const char *reason)
{
    SioConnection *connection = &tcp->connection;
    if (peer->line.size > 0 && is_whole) {
        sio_write_byte(&peer->line, '\n');
        sio_tcp_take_lines(tcp, peer, 1);
    } else if (peer->line.size > 0) {
        sio_tcp_refuse_line(tcp, peer, SIO_ROW_BROKE_OFF);
    }
    sio_tcp_drop_peer(tcp, peer, reason);
    if (tcp->peer_count == 0 && is_whole && !tcp->follows)
        connection->handler->end(connection->client);
    else if (tcp->peer_count == 0)
        connection->handler->restart(connection->client, is_whole);
}

/* Writing */

/* A batch can be run again, so by default it stops rather than leave a gap. */
static bool sio_tcp_outlasts_reader(const SioTcp *tcp)
{
    const SioConnection *connection = &tcp->connection;
    return tcp->follows && (tcp->listens || sio_option(&connection->endpoint, "follow") ||
                            sio_origin_is_live(sio_feeders_origin(connection->feeders)));
}

static void sio_tcp_end_writing(SioTcp *tcp, const char *reason)
{
    SioConnection *connection = &tcp->connection;
    if (sio_tcp_outlasts_reader(tcp))
        sio_node_warn(connection->component.node, "lost the reader of %s (%s), and perhaps the last rows sent to it",
                      connection->endpoint.label, reason);
    else
        sio_node_fail(connection->component.node, SIO_STATUS_ERROR,
                      "cannot write to %s: %s; with follow=true it would connect again", connection->endpoint.label,
                      reason);
    sio_tcp_drop_peer(tcp, tcp->peers, reason);
}

/* Whatever the peer says is read and dropped, or closing would reset the connection. */
static void sio_tcp_prepare(SioComponent *component)
{
    SioTcp *tcp = (SioTcp *)component;
    const SioTcpPeer *peer = tcp->peers;
    if (tcp->connection.handler || !peer->is_open || peer->is_dialling)
        return;
    bool is_live = sio_origin_is_live(sio_feeders_origin(tcp->connection.feeders));
    int problem = sio_outbox_drain(&tcp->connection, peer->descriptor, is_live) ? 0 : errno;
    component->deadline = problem == EINPROGRESS ? component->node->now + SIO_TCP_RECEIPT_INTERVAL : SIO_NEVER;
    if (problem && problem != EAGAIN && problem != EINPROGRESS)
        sio_tcp_end_writing(tcp, strerror(problem));
    else
        sio_tcp_watch(tcp, EPOLL_CTL_MOD, 0, (problem == EAGAIN ? EPOLLOUT : 0) | (peer->is_discarding ? 0 : EPOLLIN));
}

static void sio_tcp_hear(SioTcp *tcp, SioTcpPeer *peer, uint32_t events)
{
    ssize_t size = read(peer->descriptor, sio_writer_reserve(&peer->line, SIO_TCP_READ_SIZE), SIO_TCP_READ_SIZE);
    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    const char *reason = size < 0 ? strerror(errno) : "the other end closed it";
    if (!tcp->connection.handler) {
        peer->is_discarding = size == 0;
        if (size < 0 || events & (EPOLLHUP | EPOLLERR))
            sio_tcp_end_writing(tcp, reason);
    } else if (size > 0) {
        peer->line.size += (size_t)size;
        sio_tcp_take_lines(tcp, peer, (size_t)size);
    } else {
        sio_tcp_end_reading(tcp, peer, size == 0, reason);
    }
}

/* Connecting */

/* A new connection has room for the header. */
static void sio_tcp_greet(SioTcp *tcp, uint32_t index)
{
    SioConnection *connection = &tcp->connection;
    SioTcpPeer *peer = &tcp->peers[index];
    if (send(peer->descriptor, connection->header.start, connection->header.size, MSG_NOSIGNAL) < 0) {
        sio_tcp_drop_peer(tcp, peer, strerror(errno));
        return;
    }
    peer->is_dialling = false;
    connection->component.deadline = SIO_NEVER;
    sio_connection_is_up(connection);
    sio_tcp_watch(tcp, EPOLL_CTL_MOD, index, EPOLLIN);
}

static void sio_tcp_dial(SioTcp *tcp)
{
    SioConnection *connection = &tcp->connection;
    SioAddress peer;
    int descriptor = sio_lookup_descriptor(tcp->lookup);
    epoll_ctl(connection->component.descriptor, EPOLL_CTL_DEL, descriptor, NULL);
    const char *problem = sio_lookup_end(tcp->lookup, &peer);
    tcp->lookup = NULL;
    problem = problem ? problem : sio_dial_address(&peer, &descriptor);
    if (problem) {
        sio_connection_rest(connection, problem);
        return;
    }
    sio_tcp_add_peer(tcp, descriptor);
    connection->component.deadline = connection->component.node->now + SIO_GREETING_TIME;
}

static void sio_tcp_look_up(SioTcp *tcp)
{
    SioComponent *component = &tcp->connection.component;
    tcp->lookup = sio_lookup_begin(tcp->connection.endpoint.path, tcp->attempts++);
    component->deadline = SIO_NEVER;
    if (epoll_ctl(component->descriptor, EPOLL_CTL_ADD, sio_lookup_descriptor(tcp->lookup),
                  &(struct epoll_event){EPOLLIN, {.u32 = SIO_TCP_LOOKUP}}) != 0)
        sio_tcp_dial(tcp);
}

static void sio_tcp_accept(SioTcp *tcp)
{
    int descriptor = accept4(tcp->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (descriptor >= 0)
        sio_tcp_greet(tcp, sio_tcp_add_peer(tcp, descriptor));
    else if (errno == EMFILE)
        sio_node_fail(tcp->connection.component.node, SIO_STATUS_ERROR, "cannot take a connection on %s: %m",
                      tcp->connection.endpoint.label);
}

static void sio_tcp_act(SioComponent *component, bool is_ready)
{
    SioTcp *tcp = (SioTcp *)component;
    struct epoll_event event;
    if (!is_ready && tcp->peer_count == 0)
        sio_tcp_look_up(tcp);
    else if (!is_ready && tcp->peers->is_dialling)
        sio_tcp_drop_peer(tcp, tcp->peers, "no answer");
    else if (epoll_wait(component->descriptor, &event, 1, 0) != 1)
        return;
    else if (event.data.u32 == SIO_TCP_LISTENER)
        sio_tcp_accept(tcp);
    else if (event.data.u32 == SIO_TCP_LOOKUP)
        sio_tcp_dial(tcp);
    else if (tcp->peers[event.data.u32].is_dialling)
        sio_tcp_greet(tcp, event.data.u32);
    else
        sio_tcp_hear(tcp, &tcp->peers[event.data.u32], event.events);
}

static void sio_tcp_configure(SioComponent *component)
{
    SioTcp *tcp = (SioTcp *)component;
    const SioEndpoint *endpoint = &tcp->connection.endpoint;
    int listens = sio_option_switch(endpoint, "listen");
    tcp->listens = listens < 0 ? *endpoint->path == ':' : listens;
    tcp->follows = sio_option_switch(endpoint, "follow") != 0;
    if (component->input)
        component->input->origin.cannot_end = tcp->follows;
    bool is_whole_file = !sio_endpoint_format(endpoint)->has_lines ||
                         (sio_endpoint_format(endpoint)->has_header && sio_option_switch(endpoint, "header") != 0);
    tcp->peer_limit = tcp->listens && tcp->connection.handler && !is_whole_file ? SIO_TCP_PEERS : 1;
    if (!sio_has_port(endpoint->path))
        sio_node_fail(component->node, SIO_STATUS_USAGE, "%s: give tcp://HOST:PORT", endpoint->label);
}

static void sio_tcp_open(SioComponent *component)
{
    SioTcp *tcp = (SioTcp *)component;
    component->events = POLLIN;
    component->descriptor = epoll_create1(EPOLL_CLOEXEC);
    const char *problem = component->descriptor < 0 ? strerror(errno)
                          : tcp->listens            ? sio_listen(tcp->connection.endpoint.path, &tcp->listener)
                                                    : NULL;
    if (problem) {
        sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot listen on %s: %s", tcp->connection.endpoint.label,
                      problem);
    } else if (tcp->listens) {
        component->deadline = SIO_NEVER;
        sio_connection_is_up(&tcp->connection);
        sio_tcp_watch(tcp, EPOLL_CTL_ADD, SIO_TCP_LISTENER, EPOLLIN);
    }
}

/* Even with no rows, the reader is to see the end. */
static void sio_tcp_start(SioComponent *component)
{
    SioTcp *tcp = (SioTcp *)component;
    if (!tcp->connection.handler && !tcp->listens)
        sio_outbox_write(&tcp->connection, sio_text_of(""));
}

static void sio_tcp_close(SioComponent *component)
{
    SioTcp *tcp = (SioTcp *)component;
    for (size_t index = 0; index < SIO_TCP_PEERS; index++) {
        if (tcp->peers[index].is_open)
            close(tcp->peers[index].descriptor);
        sio_writer_release(&tcp->peers[index].line);
    }
    if (tcp->lookup)
        sio_lookup_end(tcp->lookup, &(SioAddress){0});
    if (tcp->listener > 0)
        close(tcp->listener);
    sio_outbox_close(&tcp->connection);
    sio_connection_release(&tcp->connection);
}

SIO_API void sio_add_tcp(SioNode *node)
{
    static const SioConnector connector = {.id = SIO_CONNECTOR_tcp,
                                           .size = sizeof(SioTcp),
                                           .kind = {.steps = {[SIO_STEP_CONFIGURE] = sio_tcp_configure,
                                                              [SIO_STEP_OPEN_INPUT] = sio_tcp_open,
                                                              [SIO_STEP_START] = sio_tcp_start,
                                                              [SIO_STEP_PREPARE] = sio_tcp_prepare,
                                                              [SIO_STEP_CLOSE] = sio_tcp_close},
                                                    .act = sio_tcp_act},
                                           .write = sio_outbox_write};
    sio_connector_add(node, &connector, sizeof(SioRegistration), NULL);
}
