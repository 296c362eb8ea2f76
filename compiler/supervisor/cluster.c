#include "compiler/supervisor/cluster.h"

#include <arpa/inet.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compiler/base/process.h"
#include "compiler/deploy/keys.h"
#include "compiler/graph/uri.h"
#include "compiler/supervisor/board.h"

typedef struct {
    Process *processes; /* One, or one for each device. */
    int listener;       /* 0 if nothing is sent to it. */
    unsigned port;
} Member;

struct Cluster {
    Program *program;
    Context *context;
    const Deployment *deployment;
    Member *members;
    const char *folder;         /* Where the keys are. */
    const char *state;          /* DIR, perhaps with a query; or NULL. */
    int messages;               /* As in ClusterOptions. */
    const char *const *metrics; /* For each node; or NULL. */
    const Launch *launches;
    Status status; /* So far. */
    bool is_whole;
};

/* A handler may run on any thread, and can reach nothing but globals. */
static const Cluster *volatile signalled_cluster;
static volatile sig_atomic_t stops_asked;

void cluster_signal(const Cluster *cluster, int signal)
{
    for (size_t node = 0; node < cluster->deployment->nodes.count; node++)
        for (size_t copy = 0; copy < deployed_copies(&cluster->deployment->nodes.items[node]); copy++) {
            const Process *process = &cluster->members[node].processes[copy];
            if (process->id && !process->has_ended)
                kill(process->id, signal);
        }
}

/* The first signal ends the sources, so that the nodes flush and finish. A second one does not wait for that.
 * One from the terminal has reached the nodes already. */
static void on_signal(int signal, siginfo_t *origin, void *unused)
{
    (void)unused;
    int saved = errno;
    bool is_from_process = origin->si_code == SI_USER || origin->si_code == SI_QUEUE;
    if ((stops_asked++ || is_from_process) && signalled_cluster)
        cluster_signal(signalled_cluster, stops_asked > 1 && !is_from_process ? SIGKILL : signal);
    errno = saved;
}

/* The nodes then reopen their files; or stop, if their terminal has gone. */
static void on_hangup(int signal)
{
    int saved = errno;
    if (signalled_cluster)
        cluster_signal(signalled_cluster, signal);
    errno = saved;
}

static Cluster *cluster_create(Program *program, const Deployment *deployment)
{
    Context *context = program->context;
    Cluster cluster = {program, context, deployment,
                       .members = arena_array(context->arena, Member, deployment->nodes.count)};
    for (size_t node = 0; node < deployment->nodes.count; node++)
        cluster.members[node].processes =
            arena_array(context->arena, Process, deployed_copies(&deployment->nodes.items[node]));
    Cluster *created = arena_copy(context->arena, &cluster, sizeof cluster);
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
    struct sigaction before;
    sigaction(SIGHUP, NULL, &before);
    if (before.sa_handler != SIG_IGN) /* As under nohup, which the nodes are to inherit. */
        sigaction(SIGHUP, &(struct sigaction){.sa_handler = on_hangup, .sa_flags = SA_RESTART}, NULL);
    return created;
}

/* The node inherits a socket that is listening already, so no other program can take its port meanwhile. */
static void open_listener(Context *context, Member *member)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0 || bind(listener, (struct sockaddr *)&address, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
        getsockname(listener, (struct sockaddr *)&address, &size) != 0)
        report_error(context, (Span){0}, "cannot listen on the loopback address: %s", strerror(errno));
    member->listener = listener;
    member->port = ntohs(address.sin_port);
}

/* As messages and state folders name a process. */
static const char *name_of(const Cluster *cluster, size_t node, size_t copy)
{
    const DeployedNode *own = &cluster->deployment->nodes.items[node];
    return own->fleet ? arena_format(cluster->context->arena, "%s.%s", deployed_instance(own, copy), own->name)
                      : own->name;
}

static Command command_for(const Cluster *cluster, size_t node, size_t copy, const Launch *launch)
{
    Arena *arena = cluster->context->arena;
    const DeployedNode *nodes = cluster->deployment->nodes.items;
    Command command = {0};
    command_join(arena, &command, launch->command);
    const char *instance = deployed_instance(&nodes[node], copy);
    if (instance)
        vector_push(arena, &command, arena_format(arena, "--instance=%s", instance));
    if (cluster->state) {
        int length = (int)(sio_uri_split(cluster->state).query - cluster->state);
        folder_create(arena, arena_string(arena, cluster->state, (size_t)length)); /* The node reports a failure. */
        vector_push(arena, &command,
                    arena_format(arena, "--state=%.*s/%s%s", length, cluster->state, name_of(cluster, node, copy),
                                 cluster->state + length));
    }
    if (cluster->metrics)
        vector_push(arena, &command, arena_format(arena, "--metrics=%s", cluster->metrics[node]));
    if (keys_are_needed(cluster->deployment, node))
        vector_push(arena, &command,
                    arena_format(arena, "--keys=%s", keys_path(arena, &nodes[node], instance, cluster->folder)));
    if (cluster->members[node].listener) {
        vector_push(arena, &command, "--listen");
        vector_push(arena, &command, arena_format(arena, "fd:%d", cluster->members[node].listener));
    }
    vector_each (link, cluster->deployment->links)
        if (link->from == node && !link->broker) {
            vector_push(arena, &command, "--peer");
            vector_push(arena, &command,
                        arena_format(arena, "%s=127.0.0.1:%u", nodes[link->to].name, cluster->members[link->to].port));
        }
    return command;
}

static int run_board(const Cluster *cluster, size_t node, size_t copy, const LibraryBuild *board)
{
    PortList peers = board->library->peers;
    return board_run(cluster->program, cluster->deployment, board,
                     deployed_instance(&cluster->deployment->nodes.items[node], copy),
                     peers.count > 0 ? cluster->members[peers.items[0].index].port : 0);
}

static Process start_member(const Cluster *cluster, size_t node, size_t copy, const Launch *launch)
{
    Command command = command_for(cluster, node, copy, launch);
    ProcessOptions options = {cluster->messages > 0, cluster->messages, cluster->members[node].listener};
    if (!launch->unit && !launch->board)
        return process_start(cluster->context->arena, command, options);
    Process process = process_fork(options);
    if (!process.is_this)
        return process;
    for (size_t later = node + 1; later < cluster->deployment->nodes.count; later++)
        if (cluster->members[later].listener > 0)
            close(cluster->members[later].listener);
    if (stops_asked) /* Just after the fork, while this process still had its parent's handler. */
        raise(SIGTERM);
    int status = launch->board ? run_board(cluster, node, copy, launch->board) : jit_run(launch->unit, command);
    fflush(NULL);
    _exit(status);
}

bool cluster_was_stopped(void)
{
    return stops_asked > 0;
}

bool cluster_may_start(const Cluster *cluster)
{
    if (!stops_asked)
        return true;
    report_error(cluster->context, (Span){0}, "stopped before the nodes had started");
    cluster_discard(cluster);
    return false;
}

void cluster_start(Cluster *cluster, const char *state, const char *const *metrics)
{
    Context *context = cluster->context;
    const Deployment *deployment = cluster->deployment;
    cluster->state = state;
    cluster->metrics = metrics;
    signalled_cluster = cluster;
    vector_each (link, deployment->links)
        if (!link->broker && !cluster->members[link->to].listener && !context->error_count)
            open_listener(context, &cluster->members[link->to]);
    for (size_t node = 0; node < deployment->nodes.count; node++) {
        Member *member = &cluster->members[node];
        for (size_t copy = 0; copy < deployed_copies(&deployment->nodes.items[node]) && !context->error_count; copy++) {
            member->processes[copy] = start_member(cluster, node, copy, &cluster->launches[node]);
            if (!member->processes[copy].id)
                report_error(context, (Span){0}, "cannot start the node `%s`: %s", name_of(cluster, node, copy),
                             strerror(errno));
        }
        if (member->listener > 0)
            close(member->listener);
        member->listener = 0;
    }
    cluster->is_whole = !context->error_count;
    cluster->status = cluster->is_whole ? STATUS_DONE : STATUS_ERROR;
    if (!cluster->is_whole)
        cluster_signal(cluster, SIGKILL);
    else if (stops_asked) /* The handler could not tell the nodes that were still being started. */
        cluster_signal(cluster, SIGTERM);
}

/* The status so far, after this node's end. */
static Status judge(const Cluster *cluster, size_t node, size_t copy, Status status)
{
    const Process *process = &cluster->members[node].processes[copy];
    int code = WIFEXITED(process->status) ? WEXITSTATUS(process->status) : -1;
    bool has_failed = status != STATUS_DONE && status != STATUS_REJECTED;
    if (has_failed || code == STATUS_DONE)
        return status;
    if (code == STATUS_REJECTED)
        return STATUS_REJECTED;
    /* A lone node that exits by itself has already printed its own error. */
    bool has_spoken = code == STATUS_ERROR || code == STATUS_USAGE;
    bool has_others = cluster->deployment->nodes.count > 1 || deployed_copies(cluster->deployment->nodes.items) > 1;
    if (has_others || !has_spoken)
        report_error(cluster->context, (Span){0}, "the node `%s` %s%s", name_of(cluster, node, copy),
                     process_describe_end(cluster->context->arena, process),
                     has_others ? ", so the others were stopped" : "");
    cluster_signal(cluster, SIGKILL);
    return has_spoken ? (Status)code : STATUS_ERROR;
}

static void reap(Cluster *cluster, int wait_options)
{
    int ending;
    for (pid_t id; (id = waitpid(-1, &ending, wait_options)) > 0;)
        for (size_t node = 0; node < cluster->deployment->nodes.count; node++)
            for (size_t copy = 0; copy < deployed_copies(&cluster->deployment->nodes.items[node]); copy++)
                if (cluster->members[node].processes[copy].id == id) {
                    cluster->members[node].processes[copy] = (Process){id, true, .status = ending};
                    cluster->status = judge(cluster, node, copy, cluster->status);
                    cluster->is_whole = false;
                }
}

bool cluster_is_whole(Cluster *cluster)
{
    reap(cluster, WNOHANG);
    return cluster->is_whole;
}

Status cluster_wait(Cluster *cluster)
{
    reap(cluster, 0);
    signalled_cluster = NULL;
    return cluster->status;
}

void cluster_discard(const Cluster *cluster)
{
    scratch_remove(cluster->folder);
}

Cluster *cluster_prepare(Program *program, const Deployment *deployment, const ClusterOptions *options)
{
    Context *context = program->context;
    const char *folder = scratch_create(context->arena);
    if (!folder) {
        report_error(context, (Span){0}, "cannot make a temporary folder: %s", strerror(errno));
        return NULL;
    }
    Cluster *cluster = cluster_create(program, deployment);
    cluster->folder = folder;
    cluster->messages = options->messages;
    if (keys_write(context, deployment, folder))
        cluster->launches = toolchain_prepare(program, deployment, &options->build, folder);
    options->flush(context);
    if (!cluster->launches)
        cluster_discard(cluster);
    return cluster->launches ? cluster : NULL;
}

Status cluster_run(Program *program, const Deployment *deployment, const ClusterOptions *options)
{
    Cluster *cluster = cluster_prepare(program, deployment, options);
    if (!cluster || !cluster_may_start(cluster))
        return STATUS_ERROR;
    bool needs_folder = false;
    for (size_t node = 0; node < deployment->nodes.count; node++)
        needs_folder |= cluster->launches[node].needs_folder || keys_are_needed(deployment, node);
    cluster_start(cluster, options->state, NULL);
    if (!needs_folder) /* Now, in case this process is killed. */
        cluster_discard(cluster);
    Status status = cluster_wait(cluster);
    if (needs_folder)
        cluster_discard(cluster);
    return status;
}
