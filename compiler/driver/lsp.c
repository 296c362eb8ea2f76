#include <unistd.h>

#include "codegen/toolchain/cache.h"
#include "compiler/driver/pipeline.h"
#include "compiler/lsp/server.h"

static Planner *prepare(const void *data, Program *program, const char *path)
{
    Options options = *(const Options *)data;
    options.program = path;
    Compilation compilation = {.program = program};
    return pipeline_run(program->context, &options, &compilation, PASS_BIND) == STATUS_DONE ? compilation.planner
                                                                                            : NULL;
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
