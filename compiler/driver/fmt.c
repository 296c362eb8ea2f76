/* `sio fmt`: formats files, the .sio files under folders, or standard input. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compiler/driver/driver.h"
#include "compiler/format/format.h"

/* A link stays a link, and the file keeps its permissions. */
static void rewrite(Context *context, const char *path, const char *text)
{
    char *target = realpath(path, NULL);
    struct stat status;
    bool is_written = target && stat(target, &status) == 0 && access(target, W_OK) == 0 &&
                      file_replace(context->arena, target, (Blob){text, strlen(text)}, status.st_mode & ACCESSPERMS) &&
                      chmod(target, status.st_mode & ACCESSPERMS) == 0;
    if (!is_written)
        report_error(context, (Span){0}, "cannot write %s: %s", path, strerror(errno));
    free(target);
}

static void report_difference(Context *context, const Source *source, const char *text)
{
    uint32_t offset = 0;
    while (offset < source->size && source->text[offset] == text[offset])
        offset++;
    Diagnostic *error = report_error(context, (Span){source, offset, offset}, "this file is not formatted");
    error->label = "the first difference";
    report_hint(context, error, "`sio fmt` without `--check` formats it");
}

/* Each file has a context of its own, so that memory does not grow with their number. */
static bool format_file(const char *path, bool only_checks)
{
    Context *context = context_create();
    bool is_filter = strcmp(path, "-") == 0;
    const Source *source = driver_read(context, path);
    const char *text = source ? format_source(context, source) : NULL;
    if (text && is_filter && !only_checks)
        fputs(text, stdout);
    else if (text && strcmp(text, source->text) != 0 && only_checks)
        report_difference(context, source, text);
    else if (text && strcmp(text, source->text) != 0)
        rewrite(context, path, text);
    bool is_done = context->error_count == 0;
    driver_flush(context);
    context_destroy(context);
    return is_done;
}

Status command_fmt(Context *context, const Options *options)
{
    StringList paths = {0};
    if (options->paths.count == 0 && isatty(STDIN_FILENO)) {
        report_error(context, (Span){0}, "which files? Use `sio fmt P.sio`, or `sio fmt .` for all under this folder");
        return STATUS_USAGE;
    }
    if (options->paths.count == 0)
        vector_push(context->arena, &paths, "-");
    vector_each (path, options->paths) {
        struct stat status;
        if (strcmp(*path, "-") != 0 && stat(*path, &status) == 0 && S_ISDIR(status.st_mode))
            driver_find_files(context, *path, ".sio", &paths);
        else
            vector_push(context->arena, &paths, *path);
    }
    bool is_done = context->error_count == 0;
    vector_each (path, paths)
        is_done &= format_file(*path, options->check);
    return is_done ? STATUS_DONE : STATUS_ERROR;
}
