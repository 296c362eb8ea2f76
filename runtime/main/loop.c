/* A single-threaded poll loop. Each turn measures the inputs' queues, runs SIO_STEP_PREPARE so that components can
 * flush output and set their events and deadlines, waits in ppoll, and calls `act` on each component that is ready or
 * due. Backpressure is applied by leaving a paused input's descriptor out of the poll.
 *
 * No component may be added once the loop runs, since `polled` is parallel to the node's list. Signals reach the loop
 * through a pipe. On SIGINT or SIGTERM a node with --state stops at once and takes a last checkpoint; any other ends
 * its sources, and has SIO_GRACE_SECONDS to deliver the rest. */
#include "runtime/main/loop.h"

#include "runtime/node/arrival_clock.h"
#include "runtime/node/log.h"
#include "runtime/posix/host.h"
#include "runtime/posix/system.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum { SIO_GRACE_SECONDS = 5 };

#define SIO_LONGEST_SPELL (100 * SIO_MILLISECOND) /* Output is flushed this often, even if input is always waiting. */

typedef struct {
    SioNode *node;
    struct pollfd *polled; /* One for each component, and last the signal pipe. */
    size_t component_count;
    int64_t last_dry, give_up;
    bool stops_with_terminal;
    pthread_t thread;
} SioLoop;

/* It outlives the loop, since a handler may still be running on another thread. The next loop closes it. */
static int sio_signal_pipe[2] = {-1, -1};
static volatile int64_t sio_first_signal;

/* A terminal and a supervisor may both send the signal, so a repeat forces an exit only if it comes a second later. */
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

static void sio_on_hangup(int signal_number)
{
    int saved = errno;
    ssize_t written = write(sio_signal_pipe[1], &(char){(char)signal_number}, 1);
    (void)written;
    errno = saved;
}

SIO_API void sio_take_step(SioNode *node, SioStep step)
{
    for (SioComponent *component = node->components; component && (!node->failure || step == SIO_STEP_CLOSE);
         component = component->next)
        if (component->kind->steps[step])
            component->kind->steps[step](component);
}

/* Returns whether some input is known to be ready. */
static bool sio_weigh_inputs(const SioNode *node)
{
    bool is_busy = false;
    for (const SioComponent *component = node->components; component; component = component->next) {
        SioInput *input = component->input;
        if ((const SioComponent *)input != component || sio_is_replayed(component))
            continue;
        input->waiting = input->count_waiting ? input->count_waiting(input->context) : 0;
        is_busy |= input->has_more && !sio_input_is_paused(input);
        input->is_behind = !input->has_ended &&
                           (input->has_more || input->has_backlog || input->is_spooling || sio_input_is_paused(input));
        input->has_more = false;
    }
    return is_busy;
}

/* Returns false if no component is needed any more. */
static bool sio_wait(SioLoop *loop, int64_t deadline)
{
    bool is_needed = false;
    struct pollfd *entry = loop->polled;
    for (const SioComponent *component = loop->node->components; component; component = component->next) {
        bool is_watched = component->events && !sio_input_is_paused(component->input);
        *entry++ = (struct pollfd){.fd = is_watched ? component->descriptor : -1, .events = component->events};
        deadline = component->deadline < deadline && !sio_is_replayed(component) ? component->deadline : deadline;
        is_needed |= component->is_needed;
    }
    if (!is_needed || loop->node->failure)
        return false;
    int64_t wait = deadline > loop->node->now ? deadline - loop->node->now : 0;
    struct timespec timeout = {(time_t)(wait / SIO_SECOND), (long)(wait % SIO_SECOND)};
    if (ppoll(loop->polled, loop->component_count + 1, deadline == SIO_NEVER ? NULL : &timeout, NULL) < 0 &&
        errno != EINTR)
        sio_node_fail(loop->node, SIO_STATUS_ERROR, "cannot wait for input: %m");
    loop->node->now = sio_steady_time();
    return true;
}

/* An input with a long queue at a merge or join is read only if no other ready input has a shorter one. */
static void sio_serve(const SioLoop *loop)
{
    SioNode *node = loop->node;
    int64_t fewest = INT64_MAX;
    const struct pollfd *entry = loop->polled;
    for (const SioComponent *component = node->components; component; component = component->next, entry++)
        if (component->input && entry->revents && component->input->waiting < fewest)
            fewest = component->input->waiting;
    entry = loop->polled;
    for (SioComponent *component = node->components; component && !node->failure;
         component = component->next, entry++) {
        bool is_ready = entry->revents && entry->fd == component->descriptor &&
                        !(sio_input_is_ahead(component->input) && component->input->waiting > fewest);
        if ((!is_ready && node->now < component->deadline) || sio_is_replayed(component))
            continue;
        node->reading = component->input;
        component->kind->act(component, is_ready);
    }
    node->reading = NULL;
}

static void sio_heed_signal(SioLoop *loop)
{
    if (loop->give_up != SIO_NEVER) {
        sio_node_fail(loop->node, SIO_STATUS_ERROR,
                      "stopped %d s after the signal with links still open, so what they hold is not delivered",
                      SIO_GRACE_SECONDS);
        return;
    }
    loop->give_up = loop->node->now + SIO_GRACE_SECONDS * SIO_SECOND;
    loop->node->is_stopping = true;
    sio_take_step(loop->node, SIO_STEP_INTERRUPT);
}

/* Returns whether the node is asked to stop. SIGHUP asks that only if the node's terminal has gone. */
static bool sio_read_signal(SioLoop *loop)
{
    char signal_number = 0;
    if (read(sio_signal_pipe[0], &signal_number, 1) != 1)
        return false;
    if (signal_number == SIGHUP && !(loop->stops_with_terminal && !isatty(STDERR_FILENO))) {
        sio_take_step(loop->node, SIO_STEP_REOPEN);
        return false;
    }
    return loop->give_up == SIO_NEVER;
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
    sio_arrival_follow_system(node);
    sio_serve(loop);
    bool is_asked_to_stop = loop->polled[loop->component_count].revents && sio_read_signal(loop);
    if (is_asked_to_stop && node->state)
        return false; /* The last checkpoint holds all that is unfinished. */
    if (is_asked_to_stop || node->now >= loop->give_up)
        sio_heed_signal(loop);
    return true;
}

/* Fatal errors */

static void sio_on_alarm(int signal_number)
{
    (void)signal_number;
    _exit(SIO_STATUS_ERROR);
}

static bool sio_has_undelivered(const SioNode *node)
{
    for (const SioComponent *component = node->components; component; component = component->next)
        if (component->delivered < component->written)
            return true;
    return false;
}

/* A turn that only delivers output: it reads no input, and never calls the program. */
static bool sio_turn_outputs(SioLoop *loop)
{
    SioNode *node = loop->node;
    for (SioComponent *component = node->components; component; component = component->next) {
        if (component->kind->steps[SIO_STEP_PREPARE] && !component->kind->calls_program)
            component->kind->steps[SIO_STEP_PREPARE](component);
        if (component->input || component->kind->calls_program) {
            component->events = 0;
            component->deadline = SIO_NEVER;
        }
    }
    if (!sio_has_undelivered(node) || !sio_wait(loop, SIO_NEVER))
        return false;
    sio_serve(loop);
    return true;
}

/* The operators' states are half changed, so there is no checkpoint; with --state, the restart sends the rest. The
 * program may have stopped inside the C library, holding a lock, so an alarm bounds all this. */
static void sio_loop_die(void *context)
{
    SioLoop *loop = context;
    SioNode *node = loop->node;
    if (!pthread_equal(pthread_self(), loop->thread))
        return;
    signal(SIGALRM, sio_on_alarm);
    alarm(SIO_GRACE_SECONDS);
    SioInputRow row =
        node->reading && node->reading->row_in_hand ? node->reading->row_in_hand(node->reading) : (SioInputRow){0};
    char text[SIO_QUOTE_SIZE];
    if (row.line > 0 && row.text.start)
        sio_log(node, "%s:%lld: note: the node was at the row `%s`", node->reading->path, (long long)row.line,
                sio_quote(text, row.text));
    sio_take_step(node, SIO_STEP_DIE);
    node->is_dry = true;
    while (!node->state && sio_turn_outputs(loop))
        continue;
}

static void sio_loop_run(SioLoop *loop, int signals)
{
    SioNode *node = loop->node;
    for (const SioComponent *component = node->components; component; component = component->next)
        loop->component_count++;
    loop->polled = sio_allocate_zeroed((loop->component_count + 1) * sizeof *loop->polled);
    loop->polled[loop->component_count] = (struct pollfd){.fd = signals, .events = POLLIN};
    if (signals >= 0)
        sio_before_dying(sio_loop_die, loop);
    if (node->start)
        node->start(node->context);
    sio_take_step(node, SIO_STEP_RESUME);
    while (sio_turn(loop))
        continue;
    if (signals >= 0)
        sio_before_dying(NULL, NULL);
    sio_take_step(node, SIO_STEP_FINISH);
    if (node->finish)
        node->finish(node->context);
    free(loop->polled);
}

static void sio_loop_run_with_signals(SioLoop *loop)
{
    for (int end = 0; end < 2 && sio_signal_pipe[end] >= 0; end++) {
        close(sio_signal_pipe[end]);
        sio_signal_pipe[end] = -1;
    }
    if (pipe2(sio_signal_pipe, O_CLOEXEC | O_NONBLOCK) != 0) {
        sio_node_fail(loop->node, SIO_STATUS_ERROR, "cannot make a pipe: %m");
        return;
    }
    struct sigaction action = {.sa_handler = sio_on_signal, .sa_flags = SA_RESTART}, on_interrupt, on_terminate,
                     on_hangup;
    sio_first_signal = 0;
    sigaction(SIGINT, &action, &on_interrupt);
    sigaction(SIGTERM, &action, &on_terminate);
    action.sa_handler = sio_on_hangup;
    sigaction(SIGHUP, &action, &on_hangup);
    loop->stops_with_terminal = on_hangup.sa_handler != SIG_IGN && isatty(STDERR_FILENO);
    sio_loop_run(loop, sio_signal_pipe[0]);
    if (!sio_first_signal) { /* Otherwise a duplicate signal may still come, and must not kill a clean exit. */
        sigaction(SIGINT, &on_interrupt, NULL);
        sigaction(SIGTERM, &on_terminate, NULL);
    }
}

SIO_API void sio_run_loop(SioNode *node, bool takes_signals)
{
    SioLoop loop = {.node = node, .last_dry = node->now, .give_up = SIO_NEVER, .thread = pthread_self()};
    if (takes_signals)
        sio_loop_run_with_signals(&loop);
    else
        sio_loop_run(&loop, -1);
}
