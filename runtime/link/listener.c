#include "runtime/link/listener.h"

#include "runtime/core/text.h"
#include "runtime/node/log.h"
#include "runtime/upgrade/match.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>

enum { SIO_MOST_STREAMS = 1024 }; /* Between two nodes. */
enum { SIO_GREETERS = 16, SIO_TLS_HANDSHAKE = 22 /* The first byte from a caller that speaks TLS. */ };

#define SIO_NO_ADDRESS "none"
#define SIO_LEAST_GREETING_TIME (500 * SIO_MILLISECOND) /* A silent caller's time when others are waiting. */

typedef struct {
    SioComponent component;
    SioListener *listener;
    SioSession *session;
    SioWriter hello;
    int64_t yields_at; /* From when another caller may have it. */
} SioGreeter;

struct SioListener {
    SioComponent component;
    SioWriter address;
    SioGreeter *greeters[SIO_GREETERS];
    SioInlet *inlets;
    SioSecurity *security; /* If any inlet has it. */
    SioTally refusals;
    SioTakePipe *take_pipe; /* Or NULL. */
    void *gateway;
    bool is_optional;
};

SIO_API void sio_listener_add(SioListener *listener, SioInlet *inlet)
{
    SioInlet **last = &listener->inlets;
    while (*last)
        last = &(*last)->next;
    *last = inlet;
}

static bool sio_is_local(int descriptor)
{
    SioAddress own = {.size = sizeof own.address};
    return getsockname(descriptor, (struct sockaddr *)&own.address, &own.size) == 0 && sio_is_loopback(&own);
}

static bool sio_is_trusted(const SioGreeter *greeter, const SioInlet *inlet, const SioHello *hello)
{
    if (greeter->session)
        return greeter->session->is_with(greeter->session,
                                         inlet->is_fleet ? hello->device : inlet->input.component.name);
    return !inlet->channel.security && (inlet->channel.is_exposed || sio_is_local(greeter->component.descriptor));
}

/* The first of `sent` is the caller's stream. Nothing more is done with them until the caller is trusted. */
static SioVerdict sio_judge_streams(SioGreeter *greeter, SioCall *call, SioIdentities *sent, SioIdentities *wanted)
{
    const SioIdentity *own = sent->first, *any = wanted->first;
    while (any && !sio_same_trait(any, own, SIO_TRAIT_ENDS))
        any = any->next;
    if (!any)
        return SIO_OTHER_NODE;
    if (!sio_is_trusted(greeter, any->subject, &call->hello))
        return SIO_NOT_TRUSTED;
    if (sent->count <= SIO_MOST_STREAMS)
        sio_match(sent, wanted);
    if (!own->partner)
        return SIO_OTHER_STREAM;
    if (sio_stream_is_split(own, sent, wanted))
        return SIO_OTHER_SPLIT;
    SioInlet *inlet = own->partner->subject;
    SioVerdict verdict = sio_judge_stream(own, own->partner);
    call->sent = own->traits[SIO_TRAIT_SCHEMA];
    call->wanted = own->partner->traits[SIO_TRAIT_SCHEMA];
    return verdict == SIO_WELCOME ? inlet->welcome(inlet, call) : verdict;
}

/* The inlet that is described just as the caller's own stream is, on the first line; or NULL. */
static const SioInlet *sio_exact_inlet(const SioListener *listener, SioSlice description)
{
    int64_t end = sio_text_find(0, sio_text_of("\n"), description);
    SioSlice own = end < 0 ? description : sio_slice_literal(description.start, end);
    const SioInlet *inlet = listener->inlets;
    while (inlet && !(inlet->input.component.description &&
                      sio_text_equal(own, sio_text_of(inlet->input.component.description))))
        inlet = inlet->next;
    return inlet;
}

/* Matching all the streams of two nodes is slow, and is needed only after an upgrade. */
static SioVerdict sio_judge_call(SioGreeter *greeter, SioCall *call)
{
    if (call->hello.version != SIO_LINK_VERSION)
        return SIO_OTHER_VERSION;
    SioIdentities sent = {0}, wanted = {0};
    SioSlice description = call->hello.description;
    const SioInlet *exact = sio_exact_inlet(greeter->listener, description);
    int64_t end = 0;
    for (int lines = 0; lines <= (exact ? 0 : SIO_MOST_STREAMS) && end < description.length; end++)
        lines += description.start[end] == '\n';
    sio_identities_add(&sent, sio_slice_literal(description.start, end), NULL, 0);
    for (SioInlet *inlet = greeter->listener->inlets; inlet; inlet = inlet->next)
        if (!exact || inlet == exact)
            sio_identities_add(
                &wanted, sio_text_of(inlet->input.component.description ? inlet->input.component.description : ""),
                inlet, 0);
    SioVerdict verdict = sio_judge_streams(greeter, call, &sent, &wanted);
    sio_identities_release(&sent);
    sio_identities_release(&wanted);
    return verdict;
}

static void sio_answer_hello(SioGreeter *greeter)
{
    SioNode *node = greeter->component.node;
    SioCall call = {.from = &greeter->component, .session = &greeter->session};
    sio_get_hello(&greeter->hello, &call.hello);
    SioVerdict verdict = sio_judge_call(greeter, &call);
    if (verdict == SIO_WELCOME)
        return;
    char name[SIO_QUOTE_SIZE];
    sio_quote(name, *call.hello.device ? sio_text_of(call.hello.device) : call.hello.sender);
    if (verdict != SIO_STOPPING && verdict != SIO_HAS_ERA && verdict != SIO_LACKS_ERA &&
        sio_tally(node, &greeter->listener->refusals, "refused connections"))
        sio_node_warn(node, "`%s` refused `%s`: %s", node->name, name, sio_verdict_text(verdict));
    sio_put_reply(&greeter->hello, verdict, 0, 0);
    sio_link_send(&greeter->component, greeter->session, greeter->hello.start, greeter->hello.size);
}

/* A handshake takes several round trips, so a caller that has begun one is not turned away as soon. */
static void sio_greeter_look_for_tls(SioGreeter *greeter)
{
    SioSecurity *security = SIO_IF_HELD(tls, greeter->listener->security);
    char first = 0;
    if (!security || greeter->session || greeter->hello.size > 0 ||
        recv(greeter->component.descriptor, &first, 1, MSG_PEEK | MSG_DONTWAIT) != 1 || first != SIO_TLS_HANDSHAKE)
        return;
    if (poll(&(struct pollfd){.fd = greeter->component.descriptor, .events = POLLRDHUP}, 1, 0) > 0) {
        greeter->component.deadline = 0; /* It gave up while it was in the queue, so the work would be wasted. */
        return;
    }
    greeter->session = security->begin(security, greeter->component.descriptor, NULL);
    greeter->yields_at += SIO_GREETING_TIME / 4;
}

/* A pipe may be joined in the middle of a packet, so it is known only by not starting as a node would. */
static void sio_greeter_look_for_pipe(SioGreeter *greeter)
{
    SioComponent *component = &greeter->component;
    const SioListener *listener = greeter->listener;
    char first = 0;
    if (!listener->take_pipe || greeter->session || greeter->hello.size > 0 || !component->deadline ||
        recv(component->descriptor, &first, 1, MSG_PEEK | MSG_DONTWAIT) != 1 || first == (char)SIO_HELLO_MAGIC)
        return;
    listener->take_pipe(listener->gateway, component->descriptor, sio_is_local(component->descriptor));
    component->descriptor = -1;
    component->deadline = 0;
}

/* Returns whether the hello may yet come. */
static bool sio_greeter_read(SioGreeter *greeter)
{
    SioComponent *component = &greeter->component;
    SioWriter *hello = &greeter->hello;
    sio_greeter_look_for_tls(greeter);
    sio_greeter_look_for_pipe(greeter);
    if (!component->deadline)
        return false;
    bool is_open = sio_link_receive(component, greeter->session, hello, sio_hello_size(hello) - hello->size) >= 0;
    bool is_whole = hello->size >= sio_hello_size(hello);
    SioReader magic = sio_reader_of(hello, 0);
    bool may_be_node = sio_get_fixed(&magic, 4) == SIO_HELLO_MAGIC || sio_get_failed(&magic);
    const char *problem = !may_be_node       ? "it is not a sio node, or uses TLS where this one does not"
                          : greeter->session ? greeter->session->problem
                                             : NULL;
    if (problem && sio_tally(component->node, &greeter->listener->refusals, "refused connections"))
        sio_node_warn(component->node, "refused a connection: %s", problem);
    if (!problem && is_whole)
        sio_answer_hello(greeter);
    return is_open && !problem && !is_whole;
}

static void sio_greeter_act(SioComponent *component, bool is_ready)
{
    SioGreeter *greeter = (SioGreeter *)component;
    if (is_ready && sio_greeter_read(greeter) && component->node->now < component->deadline)
        return;
    sio_link_close(component, &greeter->session);
    component->deadline = SIO_NEVER;
    greeter->yields_at = 0;
}

static void sio_greeter_close(SioComponent *component)
{
    sio_link_close(component, &((SioGreeter *)component)->session);
    sio_writer_release(&((SioGreeter *)component)->hello);
}

/* One that is free, or else the one that has waited longest. */
static SioGreeter *sio_next_greeter(const SioListener *listener)
{
    SioGreeter *first = listener->greeters[0];
    for (size_t index = 0; index < SIO_GREETERS && first->yields_at > 0; index++)
        if (listener->greeters[index]->yields_at < first->yields_at)
            first = listener->greeters[index];
    return first;
}

static void sio_listener_prepare(SioComponent *component)
{
    int64_t free_at = sio_next_greeter((SioListener *)component)->yields_at;
    component->events = free_at <= component->node->now ? POLLIN : 0;
    component->deadline = component->events ? SIO_NEVER : free_at;
}

SIO_API void sio_listener_adopt(SioListener *listener, int descriptor)
{
    SioGreeter *greeter = sio_next_greeter(listener);
    sio_link_close(&greeter->component, &greeter->session);
    greeter->component.descriptor = descriptor;
    greeter->component.deadline = listener->component.node->now + SIO_GREETING_TIME;
    greeter->yields_at = listener->component.node->now + SIO_LEAST_GREETING_TIME;
    greeter->hello.size = 0;
}

static void sio_listener_act(SioComponent *component, bool is_ready)
{
    int descriptor = is_ready ? accept4(component->descriptor, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC) : -1;
    if (is_ready && descriptor < 0 && (errno == EMFILE || errno == EINVAL))
        sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot take a connection on %s: %m", component->binding);
    if (descriptor < 0)
        return;
    sio_tune_socket(descriptor);
    /* Heartbeats that go unanswered then end the connection. */
    setsockopt(descriptor, IPPROTO_TCP, TCP_USER_TIMEOUT, &(int){SIO_SILENCE / SIO_MILLISECOND}, sizeof(int));
    sio_listener_adopt((SioListener *)component, descriptor);
}

SIO_API void sio_listener_keep_closed(SioListener *listener)
{
    static const SioComponentKind kind = {0};
    listener->component.kind = &kind;
}

SIO_API void sio_listener_make_optional(SioListener *listener)
{
    listener->is_optional = true;
    listener->component.binding = listener->component.binding ? listener->component.binding : SIO_NO_ADDRESS;
}

SIO_API bool sio_listener_has_address(const SioListener *listener)
{
    return !listener->is_optional || strcmp(listener->component.binding, SIO_NO_ADDRESS) != 0;
}

SIO_API void sio_listener_pass_pipes(SioListener *listener, SioTakePipe *take, void *gateway)
{
    listener->take_pipe = take;
    listener->gateway = gateway;
}

static void sio_listener_configure(SioComponent *component)
{
    if (sio_listener_has_address((SioListener *)component))
        sio_link_configure(component, &((SioListener *)component)->address, "fd:");
}

/* Returns NULL, or what went wrong. */
static const char *sio_inherit_socket(SioComponent *component, const char *number)
{
    int64_t descriptor;
    int is_listening = 0;
    socklen_t size = sizeof is_listening;
    if (!sio_text_to_int(sio_text_of(number), &descriptor) || descriptor > INT32_MAX ||
        getsockopt((int)descriptor, SOL_SOCKET, SO_ACCEPTCONN, &is_listening, &size) != 0 || !is_listening)
        return "it is not a listening socket";
    component->descriptor = (int)descriptor;
    return fcntl(component->descriptor, F_SETFL, O_NONBLOCK) == 0 ? NULL : strerror(errno);
}

static void sio_listener_open(SioComponent *component)
{
    SioListener *listener = (SioListener *)component;
    const char *address = listener->address.start;
    if (!sio_listener_has_address(listener))
        return;
    const char *problem = strncmp(address, "fd:", 3) == 0 ? sio_inherit_socket(component, address + 3)
                                                          : sio_listen(address, &component->descriptor);
    if (problem)
        sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot listen on %s: %s", component->binding, problem);
    bool may_be_reached = problem || sio_is_local(component->descriptor);
    for (const SioInlet *inlet = listener->inlets; inlet; inlet = inlet->next) {
        listener->security = inlet->channel.security ? inlet->channel.security : listener->security;
        may_be_reached |= inlet->channel.security || inlet->channel.is_exposed;
    }
    if (!may_be_reached)
        sio_link_refuse_exposure(component);
}

static void sio_listener_measure(const SioComponent *component, int64_t *values)
{
    values[SIO_METRIC_REJECTED] = ((const SioListener *)component)->refusals.count;
}

static void sio_listener_close(SioComponent *component)
{
    sio_writer_release(&((SioListener *)component)->address);
}

SIO_API SioListener *sio_listener_create(SioNode *node, const char *address)
{
    static const SioComponentKind greeter_kind = {.steps = {[SIO_STEP_CLOSE] = sio_greeter_close},
                                                  .act = sio_greeter_act};
    static const SioComponentKind kind = {.flag = "listen",
                                          .role = "listener",
                                          .measure = SIO_IF_MEASURED(sio_listener_measure),
                                          .steps = {[SIO_STEP_CONFIGURE] = sio_listener_configure,
                                                    [SIO_STEP_OPEN_INPUT] = sio_listener_open,
                                                    [SIO_STEP_PREPARE] = sio_listener_prepare,
                                                    [SIO_STEP_CLOSE] = sio_listener_close},
                                          .act = sio_listener_act};
    SioListener *listener = sio_node_add_component(node, sizeof *listener, &kind, NULL, address);
    for (size_t index = 0; index < SIO_GREETERS; index++) {
        SioGreeter *greeter = listener->greeters[index] =
            sio_node_add_component(node, sizeof *greeter, &greeter_kind, NULL, NULL);
        greeter->component.events = POLLIN;
        greeter->listener = listener;
    }
    return listener;
}
