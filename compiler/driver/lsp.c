#include <unistd.h>

#include "codegen/toolchain/cache.h"
#include "compiler/driver/driver.h"
#include "compiler/lsp/server.h"

static Planner *prepare(const void *data, Program *program, const char *path)
{
    Options options = *(const Options *)data;
    options.program = path;
    Job job = {.program = program};
    return driver_prepare(program->context, &options, &job) == STATUS_DONE ? job.planner : NULL;
}

Status command_lsp(Context *context, const Options *options)
{
    if (options->program || isatty(STDIN_FILENO)) {
        report_error(context, (Span){0}, "`sio lsp` is for an editor to start, and takes no program")->hint =
            "to see a program's errors here, use `sio check P.sio`";
        return STATUS_USAGE;
    }
    ServerOptions server = {prepare, options, cache_open(context->arena).folder};
    return server_run(context, &server) ? STATUS_DONE : STATUS_ERROR;
}
