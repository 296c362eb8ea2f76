#include <stdlib.h>
#include <string.h>

#include "codegen/toolchain/library_build.h"
#include "compiler/catalog/binding.h"
#include "compiler/catalog/secrets.h"
#include "compiler/driver/pipeline.h"
#include "compiler/driver/replan.h"
#include "compiler/graph/outside.h"
#include "compiler/graph/replicas.h"
#include "compiler/graph/taps.h"
#include "compiler/graph/uri.h"
#include "compiler/interp/interpret.h"
#include "compiler/supervisor/adapter.h"
#include "compiler/supervisor/session.h"

static void check_unshared(Context *context, const DeployedNode *node, const Operator *endpoint, const char *uri)
{
    bool reads = endpoint->kind == OPERATOR_SOURCE;
    if (!uri || strstr(uri, "${") || !(reads ? sio_uri_is_standard(sio_uri_split(uri)) : uri_is_path(uri)))
        return;
    report_hint(context,
                report_error(context, (Span){0}, "the devices of `%s` cannot share %s for `%s`", node->name,
                             reads ? "standard input" : "one file", endpoint->endpoint),
                "give each its own, as in `--%s '%s=" INSTANCE_VARIABLE ".csv'`, or run one with `--instance ID`",
                reads ? "in" : "out", endpoint->endpoint);
}

/* On their own machines, devices would each have a standard input and files. Here they would be the same ones. */
static bool devices_are_apart(Program *program, const Deployment *deployment)
{
    Context *context = program->context;
    for (size_t vertex = 0; vertex < deployment->graph->vertices.count; vertex++) {
        const DeployedNode *node = &deployment->nodes.items[deployment->node_of[vertex]];
        const Operator *op = deployment->graph->vertices.items[vertex].op;
        if (deployed_copies(node) == 1)
            continue;
        check_unshared(context, node, op, deployment->uri_of[vertex]);
        OutsideList outsides = outsides_read_by(program, op);
        vector_each (outside, outsides)
            if ((*outside)->source && !context->error_count)
                check_unshared(context, node, (*outside)->source, (*outside)->text);
    }
    return !context->error_count;
}

/* After a change of plan, the first plan's checkpoints are behind what has been read and written. */
static bool can_run_unchanging(Context *context, const Options *options)
{
    const char *state = driver_state(options);
    if (options->interval)
        report_error(context, (Span){0}, "`--interval` goes with `--adapt`");
    else if (options->replicas > MOST_REPLICAS)
        report_error(context, (Span){0}, "`--replicas` takes up to %d", MOST_REPLICAS);
    else if (state && session_has_changed(context->arena, state))
        report_error(context, (Span){0}, "the run in %s has changed plan; carry it on with `--adapt`", state);
    return !context->error_count;
}

/* A library that has no board to run on here is run as an ordinary node. */
static bool choose_boards(Context *context, const Options *options, const Deployment *deployment)
{
    vector_each (node, deployment->nodes) {
        const char *obstacle = node->core ? library_obstacle(context->arena, node) : NULL;
        if (obstacle && options->core)
            report_error(context, (Span){0}, "cannot run the node `%s` as %s: %s", node->name, node->core->name,
                         obstacle);
        else if (obstacle)
            report_warning(context, (Span){0}, "the node `%s` is built for this machine, not %s: %s", node->name,
                           node->core->name, obstacle);
        else if (node->core && driver_state(options))
            report_error(context, (Span){0},
                         "the emulated board of `%s` keeps no state; run the plan without `--state`", node->name);
        if (node->is_library && (obstacle || !node->core))
            *node = (DeployedNode){node->name, .has_fpu = true, .fleet = node->fleet, .instances = node->instances};
    }
    return !context->error_count;
}

static ClusterOptions cluster_options(const Options *options, int messages)
{
    return (ClusterOptions){options->build, driver_state(options), messages, driver_flush};
}

Status driver_run(Context *context, const Options *options, const Compilation *compilation)
{
    ClusterOptions cluster = cluster_options(options, compilation->messages);
    Status status = pipeline_verify_nodes(context, options, compilation);
    return status == STATUS_DONE ? cluster_run(compilation->program, compilation->deployment, &cluster) : status;
}

static Status run_adapting(Context *context, const Options *options)
{
    if (driver_interprets(options) || options->spread) {
        report_error(context, (Span){0}, "`--adapt` changes a compiled plan, so it cannot go with `%s`",
                     options->spread ? "--spread" : "--backend interp");
        return STATUS_USAGE;
    }
    double interval = 1;
    const RunningPlan *first;
    Status status =
        replan_interval(context, options, &interval) ? replan_start(context, options, &first) : STATUS_USAGE;
    if (status != STATUS_DONE)
        return status;
    if (options->core || plan_has_libraries(first->planner)) {
        report_error(context, (Span){0}, "`--adapt` moves operators with their state, which a library cannot do");
        return STATUS_USAGE;
    }
    secrets_export(context);
    ClusterOptions cluster = cluster_options(options, 0);
    cluster.build.is_measured = true;
    return adapter_run(first, &cluster, interval);
}

/* Rewriting would change what a tapped operator emits, and virtual time cannot cross a link. So for either the program
 * runs as written, on one node. */
static Status choose_deployment(Context *context, const Options *options, Compilation *compilation)
{
    Status status = pipeline_run(context, options, compilation, PASS_BIND);
    if (status != STATUS_DONE)
        return status;
    if (!options->is_single && options->taps.count == 0 && !plan_has_recordings(compilation->planner))
        return pipeline_run(context, options, compilation, PASS_PLAN);
    compilation->deployment = plan_single(compilation->planner);
    const char *other = driver_state(options) ? "--state"
                        : options->spread     ? "--spread"
                        : options->core       ? "--target"
                                              : NULL;
    if (other)
        report_error(context, (Span){0}, "%s cannot go with this `%s`%s",
                     options->taps.count ? "`--tap`" : "a recording", other,
                     options->taps.count ? "; use `--socket DIR` and `sio tap` instead" : "");
    return other ? STATUS_USAGE : STATUS_DONE;
}

Status command_run(Context *context, const Options *options)
{
    if (driver_state(options) && driver_interprets(options)) {
        report_error(context, (Span){0}, "the interpreter keeps no state; use `--backend cc` or `--backend jit`");
        return STATUS_USAGE;
    }
    if ((options->socket && driver_interprets(options)) || (options->adapt && options->taps.count)) {
        report_error(context, (Span){0}, "%s",
                     options->adapt ? "`--tap` cannot go with `--adapt`"
                                    : "the interpreter has no sockets; use `--tap`, or `--backend cc`");
        return STATUS_USAGE;
    }
    if (options->socket)
        setenv("SIO_SOCKET", options->socket, true);
    if (options->adapt)
        return run_adapting(context, options);
    if (!can_run_unchanging(context, options))
        return STATUS_USAGE;
    Compilation compilation = {.running_in = driver_state_to_keep(context, options)};
    Status status = choose_deployment(context, options, &compilation);
    if (status != STATUS_DONE)
        return status;
    secrets_export(context);
    /* The interpreter is one process, where replicas would change nothing. */
    if (driver_interprets(options) && options->replicas > 0)
        compilation.deployment = plan_single(compilation.planner);
    else if (driver_interprets(options) && plan_has_replicas(compilation.planner))
        compilation.deployment = plan_unreplicated(compilation.planner);
    Deployment local = *compilation.deployment;
    local.is_local = true;
    local.omits_sockets = !getenv("SIO_SOCKET");
    local.taps = options->taps;
    vector_each (node, local.nodes)
        node->fleet = node->instances.count; /* No others will call. */
    compilation.deployment = &local;
    if (!devices_are_apart(compilation.program, &local) || !taps_check(compilation.program, &local))
        return STATUS_USAGE;
    if (!driver_interprets(options))
        return choose_boards(context, options, &local) ? driver_run(context, options, &compilation) : STATUS_ERROR;
    void *library = NULL;
    if (!toolchain_load_foreign(compilation.program, compilation.deployment, &library))
        return STATUS_ERROR;
    return (Status)interpret_node(compilation.program, compilation.deployment, library);
}
