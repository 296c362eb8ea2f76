#include "runtime/observe/drain.h"

#include "runtime/core/arithmetic.h"
#include "runtime/node/checkpointing.h"
#include "runtime/node/log.h"
#include "runtime/observe/metrics.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define SIO_DRAINING_PACE (10 * SIO_MILLISECOND)

typedef struct {
    SioComponent component; /* Its descriptor becomes readable on a signal. */
    SioComponent *dormant;  /* What would take the node's checkpoints, if it takes none until it is held. */
    bool saves_only_when_held, is_held;
} SioDrain;

static volatile sig_atomic_t sio_drain_signal, sio_drain_wake = -1;

static void sio_drain_on_signal(int signal_number)
{
    sio_drain_signal = signal_number;
    if (sio_drain_wake >= 0)
        eventfd_write(sio_drain_wake, 1);
}

static void sio_drain_hold(SioDrain *drain, bool holds)
{
    SioNode *node = drain->component.node;
    drain->is_held = holds;
    if (drain->dormant)
        node->state = holds ? drain->dormant : NULL;
    for (SioComponent *component = node->components; component; component = component->next) {
        if (!component->input || component->input->has_ended || component->kind->flag == NULL ||
            strcmp(component->kind->flag, "in") != 0)
            continue;
        component->input->is_handed_over = holds;
        component->deadline = holds ? SIO_NEVER : 0; /* Its clock stands still too. */
    }
}

/* A node with state sends and acknowledges at checkpoints, so those come quickly. */
static void sio_drain_act(SioComponent *component, bool is_ready)
{
    SioDrain *drain = (SioDrain *)component;
    if (is_ready)
        eventfd_read(component->descriptor, &(eventfd_t){0});
    if (drain->is_held != (sio_drain_signal == SIGUSR1))
        sio_drain_hold(drain, !drain->is_held);
    if (drain->is_held)
        sio_hurry(component->node);
    component->deadline = drain->is_held ? component->node->now + SIO_DRAINING_PACE : SIO_NEVER;
}

static void sio_drain_open(SioComponent *component)
{
    SioDrain *drain = (SioDrain *)component;
    SioNode *node = component->node;
    if (sio_node_state(node))
        unlinkat(node->folder, "drained", 0);
    if (drain->saves_only_when_held) {
        drain->dormant = node->state;
        node->state = NULL;
    }
    component->events = POLLIN;
    if ((sio_drain_wake = component->descriptor = eventfd(0, EFD_CLOEXEC)) < 0)
        sio_node_fail(node, SIO_STATUS_ERROR, "cannot wait for signals: %m");
    struct sigaction action = {.sa_handler = sio_drain_on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
}

static void sio_drain_finish(SioComponent *component)
{
    SioNode *node = component->node;
    if (!((SioDrain *)component)->is_held || !sio_node_state(node))
        return;
    for (const SioComponent *other = node->components; other; other = other->next)
        if (other->input && other->input->spooled > 0)
            return; /* A write-ahead log does not move with the checkpoint. */
    SioWriter text = {0};
    sio_metrics_list(node, &text);
    int descriptor = openat(node->folder, "drained", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (descriptor < 0 || write(descriptor, text.start, text.size) != (ssize_t)text.size)
        sio_node_warn(node, "cannot write the file `drained`, which `sio move` needs: %m");
    if (descriptor >= 0)
        close(descriptor);
    sio_writer_release(&text);
}

static void sio_drain_close(SioComponent *component)
{
    (void)component;
    sio_drain_wake = -1;
}

SIO_API void sio_drain_create(SioNode *node, bool saves_only_when_held)
{
    static const SioComponentKind kind = {.steps = {[SIO_STEP_OPEN_INPUT] = sio_drain_open,
                                                    [SIO_STEP_FINISH] = sio_drain_finish,
                                                    [SIO_STEP_CLOSE] = sio_drain_close},
                                          .act = sio_drain_act};
    SioDrain *drain = sio_node_add_component(node, sizeof *drain, &kind, NULL, NULL);
    drain->saves_only_when_held = saves_only_when_held;
}
