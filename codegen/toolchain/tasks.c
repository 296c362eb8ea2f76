#include "codegen/toolchain/tasks.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool take_from_cache(Context *context, const Cache *cache, const Task *task)
{
    Blob kept = task->is_kept ? cache_get(cache, task->key) : (Blob){0};
    if (kept.bytes && !file_replace(context->arena, task->output, kept, task->is_executable ? 0777 : 0666))
        report_error(context, (Span){0}, "cannot write %s: %s", task->output, strerror(errno));
    return kept.bytes;
}

static void start(Context *context, Task *task)
{
    if (task->text && !file_write(task->source, task->text)) {
        report_error(context, (Span){0}, "cannot write %s: %s", task->source, strerror(errno));
        return;
    }
    task->messages = tmpfile();
    ProcessOptions options = {.is_quiet = true, .messages = task->messages ? fileno(task->messages) : 0};
    task->process = task->unit ? process_fork(options) : process_start(context->arena, task->command, options);
    if (task->process.is_this)
        _exit(jit_write(task->unit, task->output));
    if (!task->process.id)
        report_error(context, (Span){0}, "cannot run the C compiler `%s` for %s: %s",
                     task->unit ? "libgccjit" : task->command.items[0], task->subject, strerror(errno));
}

/* All but glibc's warning against static name look-ups, which do work, and the line that leads up to it. */
static void pass_on_messages(FILE *messages)
{
    char *lines[2] = {NULL, NULL};
    size_t capacities[2] = {0, 0};
    const char *held = NULL;
    rewind(messages);
    for (size_t turn = 0; getline(&lines[turn], &capacities[turn], messages) > 0; turn = !turn) {
        bool is_noise = strstr(lines[turn], "in statically linked applications requires at runtime");
        if (held && !(is_noise && strstr(held, "in function")))
            fputs(held, stderr);
        held = is_noise ? NULL : lines[turn];
    }
    fputs(held ? held : "", stderr);
    free(lines[0]);
    free(lines[1]);
    fclose(messages);
}

static void accept_output(Context *context, const Cache *cache, const Task *task)
{
    const Target *target = task->recipe->target;
    Blob made = file_read(context->arena, task->output);
    if (!made.bytes) {
        report_error(context, (Span){0}, "the C compiler left no %s: %s", task->output, strerror(errno));
    } else if (target && task->is_executable && !target_can_run(target, made.bytes, made.size)) {
        Diagnostic *error = report_error(context, (Span){0}, "`%s` built %s for some processor other than %s",
                                         task->recipe->compiler.items[0], task->subject, target->name);
        report_hint(context, error, "check CC and the node's `compiler` and `flags`; without them sio uses `%s-gcc`",
                    target->tools.triple);
        unlink(task->output);
    } else if (task->is_kept) {
        cache_put(cache, task->key, made);
    }
}

static void finish(Context *context, const Cache *cache, Task *task)
{
    if (task->process.id)
        process_wait(&task->process);
    if (task->messages)
        pass_on_messages(task->messages);
    if (!task->process.id || context->error_count)
        return;
    if (process_succeeded(&task->process)) {
        accept_output(context, cache, task);
        return;
    }
    Diagnostic *error = report_error(context, (Span){0}, "%s %s on %s", task->unit ? "libgccjit" : "the C compiler",
                                     process_describe_end(context->arena, &task->process), task->subject);
    error->hint = task->hint;
}

static size_t processor_count(void)
{
    cpu_set_t usable;
    return sched_getaffinity(0, sizeof usable, &usable) == 0 ? (size_t)CPU_COUNT(&usable) : 1;
}

bool tasks_run(Context *context, const Cache *cache, TaskList tasks)
{
    VECTOR(Task *) started = {0};
    size_t at_once = processor_count(), finished = 0;
    vector_each (task, tasks) {
        if (finished < started.count && started.count - finished == at_once)
            finish(context, cache, started.items[finished++]);
        if (context->error_count || take_from_cache(context, cache, task))
            continue;
        start(context, task);
        vector_push(context->arena, &started, task);
    }
    while (finished < started.count)
        finish(context, cache, started.items[finished++]);
    if (started.count)
        cache_trim(cache);
    return !context->error_count;
}
