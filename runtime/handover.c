#include "runtime/handover.h"

#include "runtime/metrics.h"
#include "runtime/report.h"
#include "runtime/store.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <unistd.h>

#define SIO_DRAINING_PACE (10 * SIO_MILLISECOND)

typedef struct {
    SioPart part;     /* Its descriptor says that a signal has come. */
    SioPart *dormant; /* What would take the node's checkpoints, if it takes none until it is held. */
    bool saves_only_when_held, is_held;
} SioHandover;

static volatile sig_atomic_t sio_handover_signal, sio_handover_wake = -1;

static void sio_handover_on_signal(int signal_number)
{
    sio_handover_signal = signal_number;
    if (sio_handover_wake >= 0)
        eventfd_write(sio_handover_wake, 1);
}

static SIO_COLD void sio_handover_hold(SioHandover *handover, bool holds)
{
    SioNode *node = handover->part.node;
    handover->is_held = holds;
    if (handover->dormant)
        node->state = holds ? handover->dormant : NULL;
    for (SioPart *part = node->parts; part; part = part->next) {
        if (!part->input || part->input->has_ended || part->kind->flag == NULL || strcmp(part->kind->flag, "in") != 0)
            continue;
        part->input->is_handed_over = holds;
        part->deadline = holds ? SIO_NEVER : 0; /* Its clock stands still too. */
    }
}

/* A node with state sends and acknowledges at checkpoints, so those come quickly. */
static SIO_COLD void sio_handover_act(SioPart *part, bool is_ready)
{
    SioHandover *handover = (SioHandover *)part;
    if (is_ready)
        eventfd_read(part->descriptor, &(eventfd_t){0});
    if (handover->is_held != (sio_handover_signal == SIGUSR1))
        sio_handover_hold(handover, !handover->is_held);
    if (handover->is_held)
        sio_hurry(part->node);
    part->deadline = handover->is_held ? part->node->now + SIO_DRAINING_PACE : SIO_NEVER;
}

static SIO_COLD void sio_handover_open(SioPart *part)
{
    SioHandover *handover = (SioHandover *)part;
    SioNode *node = part->node;
    if (sio_node_state(node))
        unlinkat(node->folder, "drained", 0);
    if (handover->saves_only_when_held) {
        handover->dormant = node->state;
        node->state = NULL;
    }
    part->events = POLLIN;
    if ((sio_handover_wake = part->descriptor = eventfd(0, EFD_CLOEXEC)) < 0)
        sio_node_fail(node, SIO_STATUS_ERROR, "cannot wait for signals: %m");
    struct sigaction action = {.sa_handler = sio_handover_on_signal, .sa_flags = SA_RESTART};
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGUSR2, &action, NULL);
}

static SIO_COLD void sio_handover_finish(SioPart *part)
{
    SioNode *node = part->node;
    if (!((SioHandover *)part)->is_held || !sio_node_state(node))
        return;
    for (const SioPart *other = node->parts; other; other = other->next)
        if (other->input && other->input->spooled > 0)
            return; /* A journal does not move with the checkpoint. */
    SioWriter text = {0};
    sio_metrics_list(node, &text);
    int descriptor = openat(node->folder, "drained", O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (descriptor < 0 || write(descriptor, text.start, text.size) != (ssize_t)text.size)
        sio_node_warn(node, "cannot write the file `drained`, which `sio move` needs: %m");
    if (descriptor >= 0)
        close(descriptor);
    sio_writer_release(&text);
}

static SIO_COLD void sio_handover_close(SioPart *part)
{
    (void)part;
    sio_handover_wake = -1;
}

SIO_API SIO_COLD void sio_handover_create(SioNode *node, bool saves_only_when_held)
{
    static const SioPartKind kind = {.steps = {[SIO_STEP_OPEN_INPUT] = sio_handover_open,
                                               [SIO_STEP_FINISH] = sio_handover_finish,
                                               [SIO_STEP_CLOSE] = sio_handover_close},
                                     .act = sio_handover_act};
    SioHandover *handover = sio_node_add_part(node, sizeof *handover, &kind, NULL, NULL);
    handover->saves_only_when_held = saves_only_when_held;
}
