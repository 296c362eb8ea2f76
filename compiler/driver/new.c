/* `sio new`: a folder with the files of starter/, which run as they are. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "compiler/base/embedded.h"
#include "compiler/base/text.h"
#include "compiler/driver/driver.h"

#define STARTER "compiler/driver/starter/"

static const char *without_final_slashes(Arena *arena, const char *path)
{
    size_t size = strlen(path);
    while (size > 0 && path[size - 1] == '/')
        size--;
    return arena_string(arena, path, size);
}

Status command_new(Context *context, const Options *options)
{
    Arena *arena = context->arena;
    const char *folder = without_final_slashes(arena, options->program ? options->program : "");
    const char *slash = strrchr(folder, '/'), *name = slash ? slash + 1 : folder;
    if (!*name || strchr(name, '.')) {
        report_error(context, (Span){0}, "`sio new` needs a name with no dot in it, as in `sio new freezers`");
        return STATUS_USAGE;
    }
    const struct {
        const char *from, *to;
    } files[] = {{STARTER "program.sio", arena_format(arena, "%s/%s.sio", folder, name)},
                 {STARTER "catalog.yaml", arena_format(arena, "%s/%s.yaml", folder, name)},
                 {STARTER "program.test.yaml", arena_format(arena, "%s/%s.test.yaml", folder, name)},
                 {STARTER "readings.csv", arena_format(arena, "%s/readings.csv", folder)}};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        struct stat status;
        if (lstat(files[i].to, &status) == 0) {
            report_error(context, (Span){0}, "%s exists already, so nothing was written", files[i].to);
            return STATUS_ERROR;
        }
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (!folder_create(arena, folder) || !file_write(files[i].to, embedded_find(files[i].from)->text)) {
            report_error(context, (Span){0}, "cannot write %s: %s", files[i].to, strerror(errno));
            return STATUS_ERROR;
        }
        fprintf(stderr, "wrote %s\n", files[i].to);
    }
    const char *program = text_quote_for_shell(arena, files[0].to);
    fprintf(stderr, "\nNext:\n  sio run %s\n  sio test %s\n  sio plan %s\n  sio build %s -o out\n", program, program,
            program, program);
    return STATUS_DONE;
}
