#include <errno.h>
#include <string.h>

#include "compiler/driver/options.h"
#include "runtime/io/secret.h"
#include "runtime/posix/stack.h"

typedef struct {
    int argc;
    char **argv;
    Status status;
} Invocation;

/* Gives a copy, and hides the passwords in the original. That is what `ps` shows, also for the jit's nodes. */
static char **take_arguments(Arena *arena, const Invocation *invocation)
{
    char **copies = arena_array(arena, char *, (size_t)invocation->argc + 1);
    for (int index = 0; index < invocation->argc; index++) {
        copies[index] = arena_format(arena, "%s", invocation->argv[index]);
        sio_hide_secrets(invocation->argv[index]);
    }
    return copies;
}

static void run(void *data)
{
    Invocation *invocation = data;
    Context *context = context_create();
    Options options = {0};
    char **arguments = take_arguments(context->arena, invocation);
    const CommandInfo *command = options_parse(context, invocation->argc, arguments, &options, &invocation->status);
    options.core = microcontroller_find(options.build.target);
    options.build.target = options.core ? NULL : options.build.target;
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
