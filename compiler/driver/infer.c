/* `sio infer`: samples a source, and writes a program that copies it. */
#include <errno.h>
#include <sys/stat.h>

#include "compiler/driver/driver.h"
#include "compiler/infer/names.h"
#include "compiler/infer/program.h"
#include "runtime/core/calendar.h"

/* Both are checked first, since a sample of a live source takes time and cannot be taken again. */
static bool read_options(Context *context, const Options *options, SampleLimits *limits)
{
    struct stat status;
    *limits = (SampleLimits){.count = options->count};
    if (options->duration &&
        (!sio_parse_duration(sio_text_of(options->duration), &limits->duration) || limits->duration <= 0))
        report_error(context, (Span){0}, "`--for` takes a time such as 30s or 5min, not `%s`", options->duration);
    else if (options->output && stat(options->output, &status) == 0 && status.st_size > 0)
        report_hint(context, report_error(context, (Span){0}, "%s exists already", options->output),
                    "remove it, or give `-o` another name");
    return !context->error_count;
}

static Status write_program(Context *context, const Options *options, const Inference *inference, const char *uri)
{
    const char *path = options->output ? options->output : arena_format(context->arena, "%s.sio", inference->row->name);
    const char *program = inferred_program(context, inference, uri, path);
    if (program && !options->output)
        fputs(program, stdout);
    else if (program && file_write(path, program))
        fprintf(stderr, "wrote %s\n", path);
    else if (program)
        report_error(context, (Span){0}, "cannot write %s: %s", path, strerror(errno));
    return context->error_count ? STATUS_ERROR : STATUS_DONE;
}

Status command_infer(Context *context, const Options *options)
{
    const char *uri = options->program ? options->program : "-";
    SampleLimits limits;
    if (!read_options(context, options, &limits))
        return STATUS_USAGE;
    Sample sample = {.arena = context->arena};
    int status = sample_take(&sample, uri, limits);
    if (status)
        return (Status)status;
    Inference inference =
        sample.text.size ? infer_source(&sample, name_for_source(context->arena, uri)) : (Inference){0};
    if (inference.rows == 0) {
        report_error(context, (Span){0}, "the sample has no %s, so there is no type to infer",
                     inference.rejected ? "row that can be read" : "rows");
        return STATUS_ERROR;
    }
    if (inference.rejected > 0)
        report_warning(context, (Span){0}, "the program rejects %zu malformed row%s of the sample", inference.rejected,
                       inference.rejected == 1 ? "" : "s");
    return write_program(context, options, &inference, uri);
}
