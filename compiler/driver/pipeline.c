#include "compiler/driver/pipeline.h"

#include <assert.h>
#include <string.h>
#include <unistd.h>

#include "codegen/flat/dump.h"
#include "codegen/ir/dump.h"
#include "codegen/ir/verify.h"
#include "codegen/library/library.h"
#include "codegen/node/node.h"
#include "compiler/adapt/keep.h"
#include "compiler/catalog/catalog.h"
#include "compiler/core/print.h"
#include "compiler/core/verify.h"
#include "compiler/graph/elaborate.h"
#include "compiler/graph/libraries.h"
#include "compiler/graph/verify.h"
#include "compiler/rewrite/show.h"
#include "compiler/rewrite/unused_times.h"
#include "compiler/types/checked.h"
#include "grammar/dump.h"

/* Running */

static Status parse_and_check(Context *context, const Options *options, Compilation *compilation)
{
    size_t errors = context->error_count;
    const Source *source = driver_read(context, options->program);
    compilation->checked = source ? check_program(context, source) : NULL;
    return context->error_count > errors ? STATUS_ERROR : STATUS_DONE;
}

static Status instantiate(Context *context, const Options *options, Compilation *compilation)
{
    (void)options;
    compilation->program = program_from_checked(context, compilation->checked);
    return compilation->program ? STATUS_DONE : STATUS_ERROR;
}

/* P.yaml, if it is beside P.sio. */
static const char *default_catalog(Arena *arena, const char *program)
{
    const char *dot = strrchr(program, '.');
    size_t stem = dot && !strchr(dot, '/') ? (size_t)(dot - program) : strlen(program);
    const char *path = arena_format(arena, "%.*s.yaml", (int)stem, program);
    return access(path, F_OK) == 0 ? path : NULL;
}

static bool load_catalog(Context *context, const Options *options, PlanOptions *plan)
{
    *plan = options->plan;
    const char *beside = plan->catalogs.count ? NULL : default_catalog(context->arena, options->program);
    if (beside)
        vector_push(context->arena, &plan->catalogs, beside);
    plan->catalog = catalog_load(context, plan->catalogs.items, plan->catalogs.count);
    return plan->catalog;
}

static bool add_settings(Context *context, const Options *options, const Compilation *compilation)
{
    vector_each (setting, compilation->plan.catalog->parameters)
        vector_push(context->arena, &compilation->program->settings, *setting);
    vector_each (argument, options->settings) {
        const char *equals = strchr(*argument, '=');
        if (!equals) {
            report_error(context, (Span){0}, "--set takes NAME=VALUE, not `%s`", *argument);
            return false;
        }
        Setting setting = {symbol_from_bytes(context, *argument, (size_t)(equals - *argument)), .text = equals + 1};
        vector_push(context->arena, &compilation->program->settings,
                    arena_copy(context->arena, &setting, sizeof setting));
    }
    return true;
}

/* The catalog is read first, because its parameters may decide the wiring. */
static Status wire(Context *context, const Options *options, Compilation *compilation)
{
    if (!load_catalog(context, options, &compilation->plan))
        return STATUS_ERROR;
    if (!add_settings(context, options, compilation))
        return STATUS_USAGE;
    compilation->graph = elaborate_program(compilation->program);
    if (!compilation->graph)
        return STATUS_ERROR;
    warn_of_unused_times(compilation->program, compilation->graph);
    const Setting *wrong = outside_check_settings(compilation->program);
    return !wrong ? STATUS_DONE : wrong->span.source ? STATUS_ERROR : STATUS_USAGE;
}

static Status bind_endpoints(Context *context, const Options *options, Compilation *compilation)
{
    if (!compilation->graph->sinks.count) {
        Diagnostic *error = report_error(context, (Span){0}, "%s has no output", options->program);
        report_hint(context, error, "define a sink, such as `main = streamSink results`");
        return STATUS_ERROR;
    }
    return (Status)plan_prepare(compilation->program, compilation->graph, compilation->plan, &compilation->planner);
}

Status pipeline_search(const Options *options, const Compilation *compilation)
{
    PlanStatus status = plan_search(compilation->planner);
    const char *folder = options->fresh_plan ? NULL : options->keep ? options->keep : compilation->running_in;
    return (Status)(folder ? keep_running_plan(compilation->planner, status, folder, options->keep) : status);
}

/* Rewrites the graph and places its operators; or prints why there is no viable plan. */
static Status choose_plan(Context *context, const Options *options, Compilation *compilation)
{
    Status status = options->spread ? STATUS_DONE : pipeline_search(options, compilation);
    if (status == STATUS_DONE)
        compilation->deployment = options->spread ? plan_spread(compilation->planner, options->replicas)
                                                  : plan_deployment(compilation->planner);
    if (status == STATUS_DONE && (options->library || options->core))
        libraries_choose(compilation->deployment, options->core);
    if (status == STATUS_DONE && !driver_interprets(options) &&
        !libraries_check(compilation->program, compilation->deployment))
        status = STATUS_ERROR;
    driver_flush(context);
    if (status == STATUS_NO_PLAN)
        plan_report(compilation->planner, PLAN_TEXT, stderr);
    return status;
}

static Status lower_nodes(Context *context, const Options *options, Compilation *compilation)
{
    (void)options;
    Program *program = compilation->program;
    LoweredNode *nodes = arena_array(context->arena, LoweredNode, compilation->deployment->nodes.count);
    for (size_t node = 0; node < compilation->deployment->nodes.count && !context->error_count; node++) {
        program->flat_functions.count = 0;
        nodes[node].ir = compilation->deployment->nodes.items[node].is_library
                             ? library_lower(program, compilation->deployment, node, true)->ir
                             : node_lower(program, compilation->deployment, node, true);
        vector_each (function, program->flat_functions)
            vector_push(context->arena, &nodes[node].flat, *function);
    }
    compilation->nodes = nodes;
    return context->error_count ? STATUS_ERROR : STATUS_DONE;
}

/* Verifying */

static const char *check_ast(const Compilation *compilation)
{
    return verify_ast(compilation->context->arena, compilation->checked);
}

static const char *check_graph(const Compilation *compilation)
{
    return verify_graph(compilation->program, compilation->graph);
}

static const char *check_plan(const Compilation *compilation)
{
    return verify_deployment(compilation->program, compilation->deployment);
}

static const char *check_ir(const Compilation *compilation)
{
    for (size_t node = 0; node < compilation->deployment->nodes.count; node++) {
        const char *fault = ir_verify(compilation->nodes[node].ir);
        if (fault)
            return arena_format(compilation->context->arena, "on the node `%s`, %s",
                                compilation->deployment->nodes.items[node].name, fault);
    }
    return NULL;
}

/* Printing */

static void dump_ast(const Compilation *compilation)
{
    vector_each (module, compilation->checked->modules)
        if (!(*module)->is_library)
            fputs(ast_dump(compilation->context->arena, (*module)->ast), stdout);
}

static void dump_core(const Compilation *compilation)
{
    fputs(print_program(compilation->program), stdout);
}

static void dump_graph(const Compilation *compilation)
{
    fputs(show_graph(compilation->program, compilation->graph), stdout);
}

static void dump_node(const Compilation *compilation, size_t node, const char *text)
{
    printf("%snode %s\n%s", node > 0 ? "\n" : "", compilation->deployment->nodes.items[node].name, text);
}

static void dump_flat(const Compilation *compilation)
{
    for (size_t node = 0; node < compilation->deployment->nodes.count; node++)
        dump_node(compilation, node, flat_dump(compilation->program, compilation->nodes[node].flat));
}

static void dump_ir(const Compilation *compilation)
{
    for (size_t node = 0; node < compilation->deployment->nodes.count; node++)
        dump_node(compilation, node, ir_dump(compilation->nodes[node].ir));
}

/* Core and flat code are made one function at a time, when a later pass asks for it. So program.c and specialise.c
 * verify each function before handing it over, and a node's IR is made together with its flat code. */
static const struct {
    const char *name;
    Status (*run)(Context *context, const Options *options, Compilation *compilation);
    const char *(*verify)(const Compilation *compilation);
    void (*dump)(const Compilation *compilation);
} passes[PASS_COUNT] = {
    [PASS_AST] = {"ast", parse_and_check, check_ast, dump_ast},
    [PASS_CORE] = {"core", instantiate, NULL, dump_core},
    [PASS_GRAPH] = {"graph", wire, check_graph, dump_graph},
    [PASS_BIND] = {"bind", bind_endpoints, NULL, NULL},
    [PASS_PLAN] = {"plan", choose_plan, check_plan, NULL},
    [PASS_FLAT] = {"flat", lower_nodes, NULL, dump_flat},
    [PASS_IR] = {"ir", NULL, check_ir, dump_ir},
};

/* The first whose result is missing. */
static Pass next_pass(const Compilation *compilation)
{
    if (compilation->deployment)
        return PASS_FLAT;
    if (compilation->planner)
        return PASS_PLAN;
    if (compilation->graph)
        return PASS_BIND;
    return compilation->program ? PASS_GRAPH : PASS_AST;
}

Status pipeline_run(Context *context, const Options *options, Compilation *compilation, Pass last)
{
    compilation->context = context;
    for (Pass pass = next_pass(compilation); pass <= last; pass++) {
        Status status = passes[pass].run ? passes[pass].run(context, options, compilation) : STATUS_DONE;
        if (status != STATUS_DONE)
            return status;
        if (passes[pass].verify && verifiers_are_on())
            verify_or_abort(passes[pass].name, passes[pass].verify(compilation));
    }
    return STATUS_DONE;
}

Status pipeline_verify_nodes(Context *context, const Options *options, const Compilation *compilation)
{
    Compilation copy = *compilation;
    return verifiers_are_on() ? pipeline_run(context, options, &copy, PASS_IR) : STATUS_DONE;
}

Status pipeline_dump(Context *context, const Options *options)
{
    Pass pass = 0;
    while (pass < PASS_COUNT && strcmp(passes[pass].name, options->dump) != 0)
        pass++;
    assert(pass < PASS_COUNT && passes[pass].dump); /* options.c allows no other name. */
    Compilation compilation = {0};
    Status status = pipeline_run(context, options, &compilation, pass);
    if (status == STATUS_DONE)
        passes[pass].dump(&compilation);
    return status;
}
