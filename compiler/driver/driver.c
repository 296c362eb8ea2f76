#include "compiler/driver/driver.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compiler/base/render.h"
#include "compiler/graph/elaborate.h"

Program *driver_load(Context *context, const char *path)
{
    const Source *source = path ? source_read(context->arena, path) : source_from_text(context->arena, "", "", 0);
    if (source)
        return program_load(context, source);
    if (errno == EFBIG)
        report_error(context, (Span){0}, "%s is over the limit of %d MiB for a source file", path,
                     SOURCE_SIZE_LIMIT >> 20);
    else
        report_error(context, (Span){0}, "cannot read %s: %s", path, strerror(errno));
    return NULL;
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

Status driver_elaborate(Context *context, const Options *options, Job *job)
{
    *job = (Job){.program = driver_load(context, options->program)};
    job->graph = job->program ? elaborate_program(job->program) : NULL;
    return job->graph ? STATUS_DONE : STATUS_ERROR;
}

/* P.yaml, if it is beside P.sio. */
static const char *default_catalog(Arena *arena, const char *program)
{
    const char *dot = strrchr(program, '.');
    size_t stem = dot && !strchr(dot, '/') ? (size_t)(dot - program) : strlen(program);
    const char *path = arena_format(arena, "%.*s.yaml", (int)stem, program);
    return access(path, F_OK) == 0 ? path : NULL;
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
    PlanOptions plan = options->plan;
    const char *beside = plan.catalogs.count ? NULL : default_catalog(context->arena, options->program);
    if (beside)
        vector_push(context->arena, &plan.catalogs, beside);
    return (Status)plan_prepare(job->program, job->graph, plan, &job->planner);
}

Status driver_deploy(Context *context, const Options *options, Job *job)
{
    Status status = driver_prepare(context, options, job);
    if (status == STATUS_DONE && !options->spread)
        status = (Status)plan_search(job->planner);
    if (status == STATUS_DONE)
        job->deployment = options->spread ? plan_spread(job->planner) : plan_deployment(job->planner);
    driver_flush(context);
    if (status == STATUS_NO_PLAN)
        plan_report(job->planner, PLAN_TEXT, stderr);
    return status;
}
