/* `sio profile`: runs the program as written on one node with probes, and writes what they measured as a catalog. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compiler/base/process.h"
#include "compiler/catalog/secrets.h"
#include "compiler/driver/pipeline.h"
#include "compiler/report/measure.h"
#include "compiler/supervisor/cluster.h"

enum { MOST_RUNS = 3, ENOUGH_SECONDS = 2 };

static bool has_run(Status status)
{
    return status == STATUS_DONE || status == STATUS_REJECTED;
}

/* The measurements of the quickest of a few runs, since other work on the machine can only slow a run; or NULL. Their
 * messages are discarded, because the counting run has already reported any bad input. */
static const char *run_again(Context *context, const Options *options, Compilation compilation, Probes probes,
                             const char *path)
{
    compilation.deployment = measure_again(compilation.planner, compilation.deployment, probes);
    if (!compilation.deployment || (compilation.messages = open("/dev/null", O_WRONLY | O_CLOEXEC)) < 0)
        return NULL;
    const char *best = NULL;
    double spent = 0;
    for (int runs = probes == PROBES_NONE ? MOST_RUNS : 1; runs > 0 && spent < ENOUGH_SECONDS; runs--) {
        if (cluster_was_stopped() || !has_run(driver_run(context, options, &compilation)) || cluster_was_stopped())
            break;
        const char *text = file_read(context->arena, path).bytes;
        spent += text ? measure_seconds(text) : 0;
        if (text && (!best || measure_seconds(text) < measure_seconds(best)))
            best = text;
    }
    close(compilation.messages);
    return best;
}

static Status write_catalog(Context *context, const Options *options, const Compilation *compilation, const char *path)
{
    Measurements found = {.counts = file_read(context->arena, path).bytes};
    found.shares = found.counts ? run_again(context, options, *compilation, PROBES_TIMING, path) : NULL;
    found.total = found.shares ? run_again(context, options, *compilation, PROBES_NONE, path) : NULL;
    const char *catalog =
        found.counts ? measure_catalog(compilation->planner, compilation->deployment->profiling, found) : NULL;
    const char *output = options->output;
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
    Compilation compilation = {0};
    Status status = pipeline_run(context, options, &compilation, PASS_BIND);
    if (status != STATUS_DONE)
        return status;
    const char *folder = scratch_create(context->arena);
    if (!folder) {
        report_error(context, (Span){0}, "cannot make a temporary folder: %s", strerror(errno));
        return STATUS_ERROR;
    }
    const char *path = arena_format(context->arena, "%s/measurements", folder);
    setenv("SIO_MEASUREMENTS", path, true); /* Were it in the node's code, the node could not be cached. */
    unsetenv("SIO_STATE");
    secrets_export(context);
    compilation.deployment = measure_counting(compilation.planner);
    driver_flush(context);
    Options measuring = *options;
    measuring.build.is_measured = true;
    status = driver_run(context, &measuring, &compilation);
    if (has_run(status) && write_catalog(context, &measuring, &compilation, path) != STATUS_DONE)
        status = STATUS_ERROR;
    scratch_remove(folder);
    return status;
}
