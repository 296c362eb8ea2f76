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
} SioHandover;

static volatile sig_atomic_t sio_handover_signal, sio_handover_wake = -1;

static void sio_handover_on_signal(int signal_number)
{
    sio_handover_signal = signal_number;
    if (sio_handover_wake >= 0)
        eventfd_write(sio_handover_wake, 1);
}

static void sio_handover_hold(SioHandover *handover, bool holds)
{
    SioNode *node = handover->component.node;
    handover->is_held = holds;
    if (handover->dormant)
        node->state = holds ? handover->dormant : NULL;
    for (SioComponent *component = node->components; component; component = component->next) {
        if (!component->input || component->input->has_ended || component->kind->flag == NULL ||
            strcmp(component->kind->flag, "in") != 0)
            continue;
        component->input->is_handed_over = holds;
        component->deadline = holds ? SIO_NEVER : 0; /* Its clock stands still too. */
    }
}

/* A node with state sends and acknowledges at checkpoints, so those come quickly. */
static void sio_handover_act(SioComponent *component, bool is_ready)
{
    SioHandover *handover = (SioHandover *)component;
    if (is_ready)
        eventfd_read(component->descriptor, &(eventfd_t){0});
    if (handover->is_held != (sio_handover_signal == SIGUSR1))
        sio_handover_hold(handover, !handover->is_held);
    if (handover->is_held)
        sio_hurry(component->node);
    component->deadline = handover->is_held ? component->node->now + SIO_DRAINING_PACE : SIO_NEVER;
}

static void sio_handover_open(SioComponent *component)
{
    SioHandover *handover = (SioHandover *)component;
    SioNode *node = component->node;
    if (sio_node_state(node))
        unlinkat(node->folder, "drained", 0);
    if (handover->saves_only_when_held) {
        handover->dormant = node->state;
        node->state = NULL;
    }
    component->events = POLLIN;
    if ((sio_handover_wake = component->descriptor = eventfd(0, EFD_CLOEXEC)) < 0)
        sio_node_fail(node, SIO_STATUS_ERROR, "cannot wait for signals: %m");
    struct sigaction action = {.sa_handler = sio_handover_on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
}

static void sio_handover_finish(SioComponent *component)
{
    SioNode *node = component->node;
    if (!((SioHandover *)component)->is_held || !sio_node_state(node))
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

static void sio_handover_close(SioComponent *component)
{
    (void)component;
    sio_handover_wake = -1;
}

SIO_API void sio_handover_create(SioNode *node, bool saves_only_when_held)
{
    static const SioComponentKind kind = {.steps = {[SIO_STEP_OPEN_INPUT] = sio_handover_open,
                                                    [SIO_STEP_FINISH] = sio_handover_finish,
                                                    [SIO_STEP_CLOSE] = sio_handover_close},
                                          .act = sio_handover_act};
    SioHandover *handover = sio_node_add_component(node, sizeof *handover, &kind, NULL, NULL);
    handover->saves_only_when_held = saves_only_when_held;
}
