#include <errno.h>
#include <string.h>

#include "compiler/driver/options.h"
#include "runtime/stack.h"

typedef struct {
    int argc;
    char **argv;
    Status status;
} Invocation;

static void run(void *data)
{
    Invocation *invocation = data;
    Context *context = context_create();
    Options options;
    const CommandInfo *command =
        options_parse(context, invocation->argc, invocation->argv, &options, &invocation->status);
    if (command)
        invocation->status = command->run(context, &options);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        report_error(context, (Span){0}, "cannot write to standard output: %s", strerror(errno));
        invocation->status = STATUS_ERROR;
    }
    driver_flush(context);
    context_destroy(context);
}

int main(int argc, char **argv)
{
    Invocation invocation = {argc, argv, STATUS_ERROR};
    /* The passes recur as deeply as programs nest, within their stated limits. */
    sio_call_on_large_stack(run, &invocation);
    return (int)invocation.status;
}
