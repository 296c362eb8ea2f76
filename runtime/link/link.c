#include "runtime/link/link.h"

#include "runtime/core/text.h"
#include "runtime/io/endpoint.h"
#include "runtime/node/log.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

SIO_API void sio_link_configure(const SioComponent *component, SioWriter *expanded, const char *exception)
{
    sio_expand(component->node, expanded, sio_text_of(component->binding ? component->binding : ""));
    if (sio_has_port(expanded->start) || (exception && strncmp(expanded->start, exception, strlen(exception)) == 0))
        return;
    sio_node_fail(component->node, SIO_STATUS_USAGE, "%s: give --%s %s%sHOST:PORT",
                  component->binding ? "bad address" : "an address is needed", component->kind->flag,
                  component->name ? component->name : "", component->name ? "=" : "");
}

SIO_API const char *sio_dial_address(const SioAddress *peer, int *descriptor)
{
    *descriptor = socket(peer->address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*descriptor < 0)
        return strerror(errno);
    if (connect(*descriptor, (const struct sockaddr *)&peer->address, peer->size) == 0 || errno == EINPROGRESS)
        return NULL;
    const char *problem = strerror(errno);
    close(*descriptor);
    *descriptor = -1;
    return problem;
}

SIO_API const char *sio_listen(const char *host_and_port, int *descriptor)
{
    SioAddress own = {0};
    const char *problem = sio_resolve(host_and_port, 0, &own);
    if (problem)
        return problem;
    *descriptor = socket(own.address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    bool is_listening =
        *descriptor >= 0 && setsockopt(*descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(*descriptor, (struct sockaddr *)&own.address, own.size) == 0 && listen(*descriptor, SOMAXCONN) == 0;
    return is_listening ? NULL : strerror(errno);
}

SIO_API void sio_tune_socket(int descriptor)
{
    static const int settings[][3] = {{IPPROTO_TCP, TCP_NODELAY, 1},
                                      {SOL_SOCKET, SO_KEEPALIVE, 1},
                                      {IPPROTO_TCP, TCP_KEEPIDLE, 30},
                                      {IPPROTO_TCP, TCP_KEEPINTVL, 10},
                                      {IPPROTO_TCP, TCP_KEEPCNT, 3}};
    for (size_t index = 0; index < SIO_COUNT(settings); index++)
        setsockopt(descriptor, settings[index][0], settings[index][1], &settings[index][2], sizeof(int));
}

static int64_t sio_link_outcome(ssize_t size)
{
    return size >= 0 ? size : errno == EAGAIN || errno == EINTR ? 0 : -1;
}

SIO_API int64_t sio_socket_send(int descriptor, const char *bytes, size_t size)
{
    return size > 0 ? sio_link_outcome(send(descriptor, bytes, size, MSG_DONTWAIT | MSG_NOSIGNAL)) : 0;
}

SIO_API int64_t sio_link_send(const SioComponent *component, SioSession *session, const char *bytes, size_t size)
{
    return SIO_IF_HELD(tls, session) ? session->send(session, bytes, size)
                                     : sio_socket_send(component->descriptor, bytes, size);
}

SIO_API int64_t sio_link_receive(const SioComponent *component, SioSession *session, SioWriter *received, size_t most)
{
    if (SIO_IF_HELD(tls, session))
        return session->receive(session, received, most);
    ssize_t size = recv(component->descriptor, sio_writer_reserve(received, most), most, MSG_DONTWAIT);
    if (size == 0) {
        errno = ECONNRESET;
        return -1;
    }
    received->size += size > 0 ? (size_t)size : 0;
    return sio_link_outcome(size);
}

SIO_API const char *sio_link_problem(const SioSession *session)
{
    return SIO_IF_HELD(tls, session) && session->problem ? session->problem : strerror(errno);
}

SIO_API void sio_link_close(SioComponent *component, SioSession **session)
{
    if (SIO_IF_HELD(tls, *session))
        (*session)->end(*session);
    *session = NULL;
    sio_component_close_descriptor(component);
}

SIO_API void sio_link_refuse_exposure(const SioComponent *component)
{
    sio_node_fail(component->node, SIO_STATUS_USAGE,
                  "%s is beyond loopback, and this link is not encrypted; build with `transport: tls` in the catalog, "
                  "or with `transport: tcp` if the network is trusted",
                  component->binding);
}

SIO_API void sio_put_reply(SioWriter *reply, SioVerdict verdict, uint64_t flags, uint64_t event_count)
{
    reply->size = 0;
    sio_put_fixed(reply, SIO_REPLY_MAGIC, 4);
    sio_put_fixed(reply, verdict, 2);
    sio_put_fixed(reply, flags, 2);
    sio_put_fixed(reply, event_count, 8);
}
