#include "runtime/loop.h"

#include "runtime/memory.h"
#include "runtime/report.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { SIO_GRACE_SECONDS = 5 };

#define SIO_LONGEST_SPELL (100 * SIO_MILLISECOND) /* Output is not held for longer, even if input never runs dry. */

typedef struct {
    SioNode *node;
    struct pollfd *polled; /* One for each part, and last the pipe by which a signal wakes the loop. */
    size_t part_count;
    int64_t last_dry, give_up;
} SioLoop;

/* It outlives the loop, since a handler may still be running on another thread. The next loop closes it. */
static int sio_signal_pipe[2] = {-1, -1};
static volatile int64_t sio_first_signal;

/* A terminal and a supervisor may both send the signal. Only one that comes later is a user who insists. */
static void sio_on_signal(int signal_number)
{
    (void)signal_number;
    int saved = errno;
    int64_t now = sio_steady_time();
    bool is_first = !sio_first_signal;
    if (is_first)
        sio_first_signal = now;
    if (is_first ? write(sio_signal_pipe[1], "", 1) < 0 : now - sio_first_signal > SIO_SECOND)
        _exit(SIO_STATUS_ERROR);
    errno = saved;
}

SIO_API SIO_NOINLINE void sio_take_step(SioNode *node, SioStep step)
{
    for (SioPart *part = node->parts; part && (!node->failure || step == SIO_STEP_CLOSE); part = part->next)
        if (part->kind->steps[step])
            part->kind->steps[step](part);
}

/* Returns whether some input is known to be ready. */
static bool sio_weigh_inputs(const SioNode *node)
{
    bool is_busy = false;
    for (const SioPart *part = node->parts; part; part = part->next) {
        SioInput *input = part->input;
        if (!input)
            continue;
        input->waiting = input->count_waiting ? input->count_waiting(input->context) : 0;
        is_busy |= input->has_more && !sio_input_is_paused(input);
        input->has_more = false;
    }
    return is_busy;
}

/* Returns false if no part is needed any more. */
static bool sio_wait(SioLoop *loop, int64_t deadline)
{
    bool is_needed = false;
    struct pollfd *entry = loop->polled;
    for (const SioPart *part = loop->node->parts; part; part = part->next) {
        bool is_watched = part->events && !sio_input_is_paused(part->input);
        *entry++ = (struct pollfd){.fd = is_watched ? part->descriptor : -1, .events = part->events};
        deadline = part->deadline < deadline ? part->deadline : deadline;
        is_needed |= part->is_needed;
    }
    if (!is_needed || loop->node->failure)
        return false;
    int64_t wait = deadline > loop->node->now ? deadline - loop->node->now : 0;
    struct timespec timeout = {(time_t)(wait / SIO_SECOND), (long)(wait % SIO_SECOND)};
    if (ppoll(loop->polled, loop->part_count + 1, deadline == SIO_NEVER ? NULL : &timeout, NULL) < 0 && errno != EINTR)
        sio_node_fail(loop->node, SIO_STATUS_ERROR, "cannot wait for input: %m");
    loop->node->now = sio_steady_time();
    return true;
}

/* An input that is far ahead of the others is read only if it is the least so among those that are ready. */
static void sio_serve(const SioLoop *loop)
{
    SioNode *node = loop->node;
    int64_t fewest = INT64_MAX;
    const struct pollfd *entry = loop->polled;
    for (const SioPart *part = node->parts; part; part = part->next, entry++)
        if (part->input && entry->revents && part->input->waiting < fewest)
            fewest = part->input->waiting;
    entry = loop->polled;
    for (SioPart *part = node->parts; part && !node->failure; part = part->next, entry++) {
        bool is_ready = entry->revents && entry->fd == part->descriptor &&
                        !(sio_input_is_ahead(part->input) && part->input->waiting > fewest);
        if (!is_ready && node->now < part->deadline)
            continue;
        node->reading = part->input;
        part->kind->act(part, is_ready);
    }
    node->reading = NULL;
}

static SIO_COLD void sio_heed_signal(SioLoop *loop)
{
    if (loop->give_up != SIO_NEVER) {
        sio_node_fail(loop->node, SIO_STATUS_ERROR,
                      "stopped %d s after the signal with links still open, so what they hold is not delivered",
                      SIO_GRACE_SECONDS);
        return;
    }
    loop->polled[loop->part_count] = (struct pollfd){.fd = -1};
    loop->give_up = loop->node->now + SIO_GRACE_SECONDS * SIO_SECOND;
    sio_take_step(loop->node, SIO_STEP_INTERRUPT);
}

static bool sio_turn(SioLoop *loop)
{
    SioNode *node = loop->node;
    bool is_busy = sio_weigh_inputs(node);
    node->is_dry = !is_busy || node->now - loop->last_dry > SIO_LONGEST_SPELL;
    if (node->is_dry)
        loop->last_dry = node->now;
    sio_take_step(node, SIO_STEP_PREPARE);
    if (!sio_wait(loop, is_busy ? node->now : loop->give_up))
        return false;
    sio_serve(loop);
    if (loop->polled[loop->part_count].revents && node->state)
        return false; /* The last checkpoint holds all that is unfinished. */
    if (loop->polled[loop->part_count].revents || node->now >= loop->give_up)
        sio_heed_signal(loop);
    return true;
}

SIO_API SIO_COLD void sio_run_loop(SioNode *node)
{
    for (int end = 0; end < 2 && sio_signal_pipe[end] >= 0; end++) {
        close(sio_signal_pipe[end]);
        sio_signal_pipe[end] = -1;
    }
    if (pipe2(sio_signal_pipe, O_CLOEXEC) != 0) {
        sio_node_fail(node, SIO_STATUS_ERROR, "cannot make a pipe: %m");
        return;
    }
    SioLoop loop = {.node = node, .last_dry = node->now, .give_up = SIO_NEVER};
    for (const SioPart *part = node->parts; part; part = part->next)
        loop.part_count++;
    loop.polled = sio_allocate_zeroed((loop.part_count + 1) * sizeof *loop.polled);
    loop.polled[loop.part_count] = (struct pollfd){.fd = sio_signal_pipe[0], .events = POLLIN};

    struct sigaction action = {.sa_handler = sio_on_signal, .sa_flags = SA_RESTART}, on_interrupt, on_terminate;
    sio_first_signal = 0;
    sigaction(SIGINT, &action, &on_interrupt);
    sigaction(SIGTERM, &action, &on_terminate);
    if (node->start)
        node->start(node->context);
    sio_take_step(node, SIO_STEP_RESUME);
    while (sio_turn(&loop))
        continue;
    sio_take_step(node, SIO_STEP_FINISH);
    if (node->finish)
        node->finish(node->context);
    if (!sio_first_signal) { /* Otherwise its echo may yet come, and must not kill a node that is ending cleanly. */
        sigaction(SIGINT, &on_interrupt, NULL);
        sigaction(SIGTERM, &on_terminate, NULL);
    }
    free(loop.polled);
}
