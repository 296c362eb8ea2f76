/* The commands that are little more than the stages that they call. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "codegen/toolchain/bundle.h"
#include "compiler/base/process.h"
#include "compiler/catalog/secrets.h"
#include "compiler/deploy/keys.h"
#include "compiler/driver/pipeline.h"

Status command_check(Context *context, const Options *options)
{
    Compilation compilation = {0};
    Status status = pipeline_run(context, options, &compilation, PASS_GRAPH);
    if (status == STATUS_DONE && compilation.graph->sinks.count)
        status = pipeline_run(context, options, &compilation, PASS_BIND);
    secrets_report(context, SEVERITY_WARNING);
    return status;
}

/* To standard output if there is no path. A file is touched only once the whole report is ready. */
static bool write_report(Context *context, Planner *planner, PlanFormat format, const char *path)
{
    if (!path)
        return plan_report(planner, format, stdout);
    char *text = NULL;
    size_t size = 0;
    FILE *memory = open_memstream(&text, &size);
    bool is_made = !memory || plan_report(planner, format, memory);
    bool is_written = memory && fclose(memory) == 0 && is_made && file_write_bytes(path, text, size);
    if (is_made && !is_written)
        report_error(context, (Span){0}, "cannot write %s: %s", path, strerror(errno));
    free(text);
    return is_written;
}

Status command_plan(Context *context, const Options *options)
{
    PlanFormat format = PLAN_TEXT;
    const char *dot = options->output ? strrchr(options->output, '.') : NULL;
    bool has_extension = dot && !strchr(dot, '/') && strcmp(dot, ".txt") != 0;
    const char *name = options->format ? options->format : has_extension ? dot + 1 : "text";
    if (!plan_format_find(name, &format)) {
        report_error(context, (Span){0}, "there is no format `%s`; there are text, json, dot, svg and html", name);
        return STATUS_USAGE;
    }
    Compilation compilation = {0};
    Status status = pipeline_run(context, options, &compilation, PASS_BIND);
    if (status == STATUS_DONE)
        status = pipeline_search(options, &compilation);
    driver_flush(context);
    bool has_report = status == STATUS_DONE || status == STATUS_NO_PLAN;
    return has_report && !write_report(context, compilation.planner, format, options->output) ? STATUS_ERROR : status;
}

static bool write_plan(Context *context, Planner *planner, const char *folder)
{
    if (folder_create(context->arena, folder))
        return write_report(context, planner, PLAN_JSON, arena_format(context->arena, "%s/plan.json", folder));
    report_error(context, (Span){0}, "cannot write %s/plan.json: %s", folder, strerror(errno));
    return false;
}

Status driver_plan_to_build(Context *context, const Options *options, Compilation *compilation)
{
    if (!options->output || driver_interprets(options)) {
        report_error(context, (Span){0}, "%s",
                     options->output ? "the interpreter builds nothing; use it with `sio run`"
                                     : "this command needs a folder: `-o DIR`");
        return STATUS_USAGE;
    }
    compilation->running_in = options->output;
    Status status = pipeline_run(context, options, compilation, PASS_PLAN);
    secrets_report(context, SEVERITY_ERROR);
    return status == STATUS_DONE && context->error_count ? STATUS_ERROR : status;
}

Status command_build(Context *context, const Options *options)
{
    if (options->dump)
        return pipeline_dump(context, options);
    Compilation compilation = {0};
    Status status = driver_plan_to_build(context, options, &compilation);
    return status == STATUS_DONE ? driver_build(context, options, &compilation) : status;
}

/* A bundle is the one thing that goes to its machine, so it has its node's keys too. */
static void finish_node(Context *context, const DeployedNode *node, const char *folder)
{
    Arena *arena = context->arena;
    const char *bundle = arena_format(arena, "%s/%s.bundle", folder, node->name);
    bool has_bundle = bundle_files(arena, folder, node->name).count > 0;
    Blob keys = has_bundle && !node->fleet ? file_read(arena, keys_path(arena, node, NULL, folder)) : (Blob){0};
    if (keys.bytes && !file_replace(arena, keys_path(arena, node, NULL, bundle), keys, 0600))
        report_error(context, (Span){0}, "cannot write the keys in %s: %s", bundle, strerror(errno));
    else if (has_bundle)
        fprintf(stderr, "built %s/%s, and with its libraries %s/\n", folder, node->name, bundle);
    else
        fprintf(stderr, "built %s/%s\n", folder, node->name);
}

static void finish_library(const DeployedNode *node, const char *folder, const char *report)
{
    fprintf(stderr, "built %s/%s.c and %s.h, a library%s%s\n%s", folder, node->name, node->name,
            node->core ? " for " : "", node->core ? node->core->name : "", report);
}

Status driver_build(Context *context, const Options *options, const Compilation *compilation)
{
    const Deployment *deployment = compilation->deployment;
    if (!write_plan(context, compilation->planner, options->output) ||
        pipeline_verify_nodes(context, options, compilation) != STATUS_DONE)
        return STATUS_ERROR;
    const char *const *reports = toolchain_build(compilation->program, deployment, &options->build, options->output);
    if (!reports || !keys_write(context, deployment, options->output))
        return STATUS_ERROR;
    for (size_t node = 0; node < deployment->nodes.count; node++)
        if (reports[node])
            finish_library(&deployment->nodes.items[node], options->output, reports[node]);
        else
            finish_node(context, &deployment->nodes.items[node], options->output);
    return context->error_count ? STATUS_ERROR : STATUS_DONE;
}
