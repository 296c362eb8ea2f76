/* A change of plan has four steps. The new nodes are compiled while the old ones run. The old nodes are told to pause
 * their sources, and are sampled until their links are empty. They are then stopped, which saves their state. Last,
 * that state is moved to the new plan's folder and the new nodes start.
 *
 * The old checkpoints are removed only after the new ones and their catalog are on disk. If moving the state fails, the
 * old nodes are started again. */
#include "compiler/supervisor/session.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "compiler/adapt/advice.h"
#include "compiler/adapt/move.h"
#include "compiler/catalog/quantity.h"
#include "compiler/graph/uri.h"

static const double GLANCE_SECONDS = 0.001, DOZE_SECONDS = 0.02, PATIENCE_SECONDS = 30;

/* A named pipe that a source reads. Its writer would fail if it had no reader between two plans. */
struct Fifo {
    const char *path;
    int descriptor;
};

static void sleep_for(double seconds)
{
    nanosleep(&(struct timespec){.tv_nsec = (long)(fmax(seconds, 0) * 1e9)}, NULL);
}

static const char *folder_of(const Session *session, size_t change)
{
    return change ? arena_format(session->context->arena, "%s/change.%zu", session->folder, change) : session->folder;
}

static const char *catalog_of(const Session *session, size_t change)
{
    return arena_format(session->context->arena, "%s/" REPLAN_CATALOG, folder_of(session, change));
}

bool session_has_changed(Arena *arena, const char *state)
{
    return access(arena_format(arena, "%s/change.1/" REPLAN_CATALOG, uri_without_options(arena, state)), F_OK) == 0;
}

/* The socket stays bound but never listens, which keeps the port from all but a node that asks for it. */
static const char *reserve_address(Context *context)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int holder = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (holder < 0 || bind(holder, (struct sockaddr *)&address, size) != 0 ||
        setsockopt(holder, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        getsockname(holder, (struct sockaddr *)&address, &size) != 0)
        report_error(context, (Span){0}, "cannot find a port for a node's metrics: %s", strerror(errno));
    return arena_format(context->arena, "127.0.0.1:%u", ntohs(address.sin_port));
}

static void hold_fifos(Session *session)
{
    for (size_t vertex = 0; vertex < running_plan_size(session->running_plan); vertex++) {
        const char *uri = session->running_plan->deployment->uri_of[vertex];
        if (running_plan_operator(session->running_plan, vertex)->kind != OPERATOR_SOURCE || !uri_is_path(uri))
            continue;
        const char *path = uri_without_options(session->context->arena, uri);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISFIFO(status.st_mode))
            vector_push(session->context->arena, &session->fifos,
                        {path, open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC)});
    }
}

/* A reader of a FIFO sees its end only if a writer closes it after the reader has opened it. If the writer left between
 * two plans, this opens and closes the FIFO in its place. */
static void repeat_ends(const Session *session)
{
    vector_each (fifo, session->fifos) {
        struct pollfd watched = {.fd = fifo->descriptor};
        int writer = poll(&watched, 1, 0) > 0 ? open(fifo->path, O_WRONLY | O_NONBLOCK | O_CLOEXEC) : -1;
        if (writer >= 0)
            close(writer);
    }
}

/* NULL after an error. */
static Cluster *prepare(Session *session, const RunningPlan *running_plan)
{
    Deployment *local = arena_copy(session->context->arena, running_plan->deployment, sizeof *local);
    local->is_local = local->may_change = true;
    local->saves_only_to_change = !session->query;
    while (session->addresses.count < local->nodes.count)
        vector_push(session->context->arena, &session->addresses, reserve_address(session->context));
    return cluster_prepare(running_plan->planner->program, local, session->options);
}

bool session_sample(const Session *session, Arena *arena, Sample *sample)
{
    return !sample_fetch(arena, session->running_plan, session->addresses.items, sample);
}

/* Waits until a sample passes the test. False if a node ends first, or the links stand still for long. */
static bool await(const Session *session, bool (*is_wanted)(const Sample *sample, double sent_before))
{
    double give_up = steady_seconds() + PATIENCE_SECONDS, sent = -1, received = 0;
    while (cluster_is_whole(session->cluster) && steady_seconds() < give_up) {
        Arena *arena = arena_create();
        Sample sample;
        bool has_answer = session_sample(session, arena, &sample), is_done = has_answer && is_wanted(&sample, sent);
        arena_destroy(arena);
        if (is_done)
            return true;
        sent = has_answer && !sample.undelivered ? sample.sent : -1;
        if (has_answer && sample.received > received) {
            received = sample.received;
            give_up = steady_seconds() + PATIENCE_SECONDS;
        }
        sleep_for(GLANCE_SECONDS);
    }
    return false;
}

static bool is_linked(const Sample *sample, double sent_before)
{
    (void)sent_before;
    return sample->is_linked;
}

/* Nodes are asked one after another, so it takes two samples to know that nothing moved between the answers. */
static bool is_drained(const Sample *sample, double sent_before)
{
    return !sample->undelivered && sample->sent == sent_before;
}

static void start(Session *session)
{
    const char *state = arena_format(session->context->arena, "%s%s", folder_of(session, session->changes),
                                     session->query ? session->query : "");
    cluster_start(session->cluster, state, session->addresses.items);
    await(session, is_linked);
    repeat_ends(session);
}

static void note_end(Session *session)
{
    Status status = cluster_wait(session->cluster);
    session->status = status == STATUS_DONE ? session->status : status;
}

static bool has_failed(const Session *session)
{
    return session->status != STATUS_DONE && session->status != STATUS_REJECTED;
}

static bool check_saveable(const RunningPlan *running_plan)
{
    Context *context = running_plan->planner->program->context;
    for (size_t vertex = 0; vertex < running_plan_size(running_plan); vertex++)
        if (running_plan->outline.vertices[vertex].holds_functions)
            report_error(context, (Span){0},
                         "`--adapt` cannot move the operator at %s, whose state may hold a function; keep data there",
                         operator_place(running_plan->planner->program, running_plan_operator(running_plan, vertex)));
    return !context->error_count;
}

Session *session_start(const ClusterOptions *options, const RunningPlan *first)
{
    Context *context = first->planner->program->context;
    Session *session = arena_new(context->arena, Session);
    *session = (Session){context, options, first, .scratch = scratch_create(context->arena)};
    if (!session->scratch) {
        report_error(context, (Span){0}, "cannot make a temporary folder: %s", strerror(errno));
        return NULL;
    }
    const char *state = options->state;
    session->query = state ? sio_uri_split(state).query : NULL;
    session->folder = state ? arena_string(context->arena, state, (size_t)(session->query - state))
                            : arena_format(context->arena, "%s/state", session->scratch);
    for (const Source *catalog;
         session->running_plan && (catalog = source_read(context->arena, catalog_of(session, session->changes + 1)));
         session->changes++)
        session->running_plan = advice_follow(session->running_plan, catalog);
    if (!session->running_plan || !check_saveable(session->running_plan) ||
        !(session->cluster = prepare(session, session->running_plan)) || !cluster_may_start(session->cluster)) {
        scratch_remove(session->scratch);
        return NULL;
    }
    hold_fifos(session);
    start(session);
    return session;
}

bool session_pass_time(Session *session, double seconds)
{
    for (double end = steady_seconds() + seconds; cluster_is_whole(session->cluster) && !cluster_was_stopped();) {
        if (steady_seconds() >= end)
            return true;
        sleep_for(fmin(end - steady_seconds(), DOZE_SECONDS));
    }
    return false;
}

/* With the old nodes stopped. Afterwards the session's state is the new plan's, unless there is a problem. */
static MoveFailure commit(Session *session, const RunningPlan *new, const Source *catalog)
{
    Arena *arena = session->context->arena;
    const char *from = folder_of(session, session->changes), *to = folder_of(session, session->changes + 1);
    MoveFailure failure = move_state(session->running_plan, from, new, to);
    if (failure.problem)
        return failure;
    const char *path = catalog_of(session, session->changes + 1);
    if (!file_replace(arena, path, (Blob){catalog->text, catalog->size}, 0600))
        return (MoveFailure){arena_format(arena, "cannot write %s: %s", path, strerror(errno)), true};
    if (file_sync(path) && file_sync(to) && file_sync(session->folder) && session->changes > 0)
        vector_each (node, session->running_plan->deployment->nodes)
            scratch_remove(arena_format(arena, "%s/%s", from, node->name));
    session->changes++;
    session->running_plan = new;
    return failure;
}

static void say_not_changed(const char *problem)
{
    fprintf(stderr, "adapt: the old plan goes on, since %s\n", problem);
}

/* A node that is being drained treats any request to stop as a request to save its state. So without --state, a user's
 * request is repeated to the nodes that start next, which then flush their windows. */
static bool hand_over(Session *session, const RunningPlan *new, Cluster *next, const Source *catalog)
{
    double held_at = steady_seconds();
    cluster_signal(session->cluster, SIGUSR1);
    if (!await(session, is_drained) && !cluster_was_stopped()) {
        cluster_signal(session->cluster, SIGUSR2);
        say_not_changed(cluster_is_whole(session->cluster) ? "its links did not empty" : "a node has ended");
        return true;
    }
    cluster_signal(session->cluster, SIGTERM);
    note_end(session);
    if (has_failed(session) || (cluster_was_stopped() && session->query))
        return false;
    MoveFailure failure = commit(session, new, catalog);
    session->cluster = failure.problem ? session->cluster : next;
    start(session);
    if (failure.problem)
        say_not_changed(failure.problem);
    else
        fprintf(stderr, "adapt: changed plan; the sources were held for %s\n",
                quantity_show(session->context->arena, QUANTITY_TIME, steady_seconds() - held_at));
    if (cluster_was_stopped())
        cluster_signal(session->cluster, SIGTERM);
    return !failure.problem || !failure.is_lasting;
}

/* The old nodes run on while the new ones are compiled. */
bool session_change(Session *session, const char *catalog)
{
    const Source *source = source_read(session->context->arena, catalog);
    const RunningPlan *new = source ? advice_follow(session->running_plan, source) : NULL;
    Cluster *old = session->cluster, *next = new ? prepare(session, new) : NULL;
    if (!next) {
        session->options->flush(session->context);
        session->context->error_count = 0;
        say_not_changed("the new one could not be built");
        return false;
    }
    bool goes_on = session_pass_time(session, 0) && hand_over(session, new, next, source);
    cluster_discard(session->cluster == next ? old : next);
    return goes_on;
}

Status session_finish(Session *session)
{
    note_end(session);
    cluster_discard(session->cluster);
    scratch_remove(session->scratch);
    return session->status;
}
