/* `sio record`, `sio tap` and `sio top`, which look at what is running. */
#include <stdlib.h>

#include "compiler/catalog/quantity.h"
#include "compiler/driver/replan.h"
#include "compiler/graph/uri.h"
#include "compiler/inspect/recorder.h"
#include "compiler/inspect/top.h"
#include "runtime/observe/tap_client.h"

Status command_record(Context *context, const Options *options)
{
    RecordOptions record = {options->program, options->output, options->count, 0};
    if (!record.uri || !uri_is_recording(record.path))
        report_error(context, (Span){0},
                     "give a source and a file, as in `sio record mqtt://HOST/TOPIC -o day.recording`");
    else if (options->duration &&
             (!quantity_parse(QUANTITY_TIME, options->duration, &record.seconds) || record.seconds <= 0))
        report_error(context, (Span){0}, "`--for` takes a time such as 30s or 1d, not `%s`", options->duration);
    unsetenv("SIO_IN");
    return context->error_count ? STATUS_USAGE : (Status)recorder_run(context->arena, record);
}

static const char *socket_folder(const Options *options)
{
    const char *folder = options->socket ? options->socket : getenv("SIO_SOCKET");
    return folder && *folder ? folder : NULL;
}

Status command_tap(Context *context, const Options *options)
{
    (void)context;
    return (Status)sio_tap_follow(socket_folder(options), NULL, options->program);
}

static int compare_paths(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

Status command_top(Context *context, const Options *options)
{
    TopOptions top = {.addresses = options->metrics, .seconds = 1};
    if (options->program)
        report_error(context, (Span){0},
                     "`sio top` takes no `%s`; give it `--socket DIR` or `--metrics NODE=HOST:PORT`", options->program);
    if (options->program || !replan_interval(context, options, &top.seconds))
        return STATUS_USAGE;
    if (options->socket || options->metrics.count == 0) {
        SioWriter found = {0};
        if (!sio_tap_find(socket_folder(options), NULL, &found))
            return STATUS_ERROR;
        for (const char *path = found.start; path < found.start + found.size; path += strlen(path) + 1)
            vector_push(context->arena, &top.sockets, arena_format(context->arena, "%s", path));
        sio_writer_release(&found);
        qsort((void *)top.sockets.items, top.sockets.count, sizeof *top.sockets.items, compare_paths);
    }
    return top_show(top) ? STATUS_DONE : STATUS_ERROR;
}
