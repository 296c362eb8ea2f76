/* `sio profile`: runs the program as written on one node with probes, and writes what they measured as a catalog. */
#include <errno.h>
#include <string.h>

#include "compiler/base/process.h"
#include "compiler/driver/cluster.h"
#include "compiler/plan/measure.h"

static Status write_catalog(Context *context, const Job *job, const char *output)
{
    const Source *measurements = source_read(context->arena, job->deployment->profiling->path);
    const char *catalog =
        measurements ? measure_catalog(job->planner, job->deployment->profiling, measurements->text) : NULL;
    if (!catalog)
        report_error(context, (Span){0}, "the profiled node left no measurements");
    else if (strcmp(output, "-") == 0)
        fputs(catalog, stdout);
    else if (!file_write(output, catalog))
        report_error(context, (Span){0}, "cannot write %s: %s", output, strerror(errno));
    return context->error_count ? STATUS_ERROR : STATUS_DONE;
}

Status command_profile(Context *context, const Options *options)
{
    if (!options->output) {
        report_error(context, (Span){0}, "`sio profile` needs a file: `-o FILE`, or `-o -` for standard output");
        return STATUS_USAGE;
    }
    Job job = {0};
    Status status = driver_prepare(context, options, &job);
    if (status != STATUS_DONE)
        return status;
    const char *folder = scratch_create(context->arena);
    if (!folder) {
        report_error(context, (Span){0}, "cannot make a temporary folder: %s", strerror(errno));
        return STATUS_ERROR;
    }
    job.deployment = measure_deployment(job.planner, arena_format(context->arena, "%s/measurements", folder));
    driver_flush(context);
    status = cluster_run(context, options, &job);
    if ((status == STATUS_DONE || status == STATUS_REJECTED) &&
        write_catalog(context, &job, options->output) != STATUS_DONE)
        status = STATUS_ERROR;
    scratch_remove(folder);
    return status;
}
