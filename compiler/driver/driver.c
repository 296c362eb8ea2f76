#include "compiler/driver/driver.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compiler/base/render.h"
#include "compiler/catalog/catalog.h"
#include "compiler/graph/elaborate.h"
#include "compiler/rewrite/unused_times.h"

/* For a name without its extension, or a folder that `sio new` made. */
static void suggest_program(Context *context, Diagnostic *error, const char *path)
{
    int size = (int)strlen(path) - (*path && path[strlen(path) - 1] == '/');
    const char *stem = arena_format(context->arena, "%.*s", size, path), *slash = strrchr(stem, '/');
    const char *candidates[] = {arena_format(context->arena, "%s/%s.sio", stem, slash ? slash + 1 : stem),
                                arena_format(context->arena, "%s.sio", stem)};
    for (size_t i = 0; i < COUNT_OF(candidates); i++)
        if (access(candidates[i], R_OK) == 0)
            report_hint(context, error, "did you mean `%s`?", candidates[i]);
}

const Source *driver_read(Context *context, const char *path)
{
    const Source *source =
        strcmp(path, "-") == 0 ? source_read_open(context->arena, "<stdin>", stdin) : source_read(context->arena, path);
    if (source)
        return source;
    if (errno == EFBIG)
        report_error(context, (Span){0}, "%s is over the limit of %d MiB for a source file", path,
                     SOURCE_SIZE_LIMIT >> 20);
    else
        suggest_program(context, report_error(context, (Span){0}, "cannot read %s: %s", path, strerror(errno)), path);
    return NULL;
}

Program *driver_load(Context *context, const char *path)
{
    const Source *source = path ? driver_read(context, path) : source_from_text(context->arena, "", "", 0);
    return source ? program_load(context, source) : NULL;
}

void driver_flush(Context *context)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");
    bool colour = isatty(STDERR_FILENO) && !(no_colour && *no_colour) && !(terminal && strcmp(terminal, "dumb") == 0);
    diagnostics_render(context, stderr, colour);
    context->diagnostics.count = 0;
}

bool driver_interprets(const Options *options)
{
    return options->backend && strcmp(options->backend, "interp") == 0;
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

static bool add_settings(Context *context, const Options *options, const Job *job)
{
    vector_each (setting, job->plan.catalog->parameters)
        vector_push(context->arena, &job->program->settings, *setting);
    vector_each (argument, options->settings) {
        const char *equals = strchr(*argument, '=');
        if (!equals) {
            report_error(context, (Span){0}, "--set takes NAME=VALUE, not `%s`", *argument);
            return false;
        }
        Setting setting = {symbol_from_bytes(context, *argument, (size_t)(equals - *argument)), .text = equals + 1};
        vector_push(context->arena, &job->program->settings, arena_copy(context->arena, &setting, sizeof setting));
    }
    return true;
}

/* The catalog comes before the wiring, which its parameters may decide. */
Status driver_elaborate(Context *context, const Options *options, Job *job)
{
    if (!job->program)
        job->program = driver_load(context, options->program);
    if (!job->program || !load_catalog(context, options, &job->plan))
        return STATUS_ERROR;
    if (!add_settings(context, options, job))
        return STATUS_USAGE;
    job->graph = elaborate_program(job->program);
    if (!job->graph)
        return STATUS_ERROR;
    warn_of_unused_times(job->program, job->graph);
    const Setting *wrong = outside_check_settings(job->program);
    return !wrong ? STATUS_DONE : wrong->span.source ? STATUS_ERROR : STATUS_USAGE;
}

Status driver_prepare(Context *context, const Options *options, Job *job)
{
    Status status = job->graph ? STATUS_DONE : driver_elaborate(context, options, job);
    if (status != STATUS_DONE)
        return status;
    if (!job->graph->sinks.count) {
        Diagnostic *error = report_error(context, (Span){0}, "%s has no output", options->program);
        report_hint(context, error, "define a sink, such as `main = streamSink results`");
        return STATUS_ERROR;
    }
    return (Status)plan_prepare(job->program, job->graph, job->plan, &job->planner);
}

Status driver_deploy(Context *context, const Options *options, Job *job)
{
    Status status = driver_prepare(context, options, job);
    if (status == STATUS_DONE && !options->spread)
        status = (Status)plan_search(job->planner);
    if (status == STATUS_DONE)
        job->deployment =
            options->spread ? plan_spread(job->planner, options->replicas) : plan_deployment(job->planner);
    driver_flush(context);
    if (status == STATUS_NO_PLAN)
        plan_report(job->planner, PLAN_TEXT, stderr);
    return status;
}

const char *driver_state(const Options *options)
{
    const char *state = options->state ? options->state : getenv("SIO_STATE");
    return state && *state ? state : NULL;
}
