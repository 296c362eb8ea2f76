#include "compiler/driver/driver.h"

#include "compiler/graph/uri.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compiler/base/render.h"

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

/* Hidden entries and links are passed over, so that the search stays inside the folder. */
void driver_find_files(Context *context, const char *folder, const char *ending, StringList *paths)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0) {
        report_error(context, (Span){0}, "cannot read %s: %s", folder, strerror(errno));
        return;
    }
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name, *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
        const char *path = arena_format(context->arena, "%s%s%s", folder, slash, name);
        struct stat status;
        bool is_seen = name[0] != '.' && lstat(path, &status) == 0;
        if (is_seen && S_ISDIR(status.st_mode))
            driver_find_files(context, path, ending, paths);
        else if (is_seen && S_ISREG(status.st_mode) && text_ends_with(name, ending))
            vector_push(context->arena, paths, path);
        free(entries[i]);
    }
    free((void *)entries);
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

const char *driver_state_to_keep(Context *context, const Options *options)
{
    const char *state = driver_state(options);
    return state ? uri_without_options(context->arena, state) : NULL;
}

const char *driver_state(const Options *options)
{
    const char *state = options->state ? options->state : getenv("SIO_STATE");
    return state && *state ? state : NULL;
}
