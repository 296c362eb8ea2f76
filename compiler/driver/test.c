/* `sio test`. Each test runs in a process of its own, as `sio run` would run it, and leaves its results in a folder. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "compiler/base/text.h"
#include "compiler/driver/pipeline.h"
#include "compiler/testing/compare.h"

typedef struct {
    size_t passed, updated, failed;
} Tally;

static Options options_for(Context *context, const Options *options, const char *program, const TestCase *test)
{
    Options own = *options;
    own.program = program;
    own.backend = options->backend ? options->backend : "interp";
    own.is_single = true;
    for (size_t index = 0; test->settings && index < test->settings->entries.count; index++) {
        const Entry *entry = &test->settings->entries.items[index];
        vector_push(context->arena, &own.settings,
                    arena_format(context->arena, "%s=%s", entry->key->text,
                                 document_setting(context->arena, entry->value, NULL)));
    }
    return own;
}

/* The variables of a node would bind its endpoints to real things again. */
static void forget_bindings(Arena *arena)
{
    static const char *const starts[] = {"SIO_IN=", "SIO_IN_", "SIO_OUT", "SIO_SET_", "SIO_STATE=", "SIO_SOCKET="};
    StringList names = {0};
    for (char **variable = environ; *variable; variable++)
        for (size_t index = 0; index < COUNT_OF(starts); index++)
            if (text_starts_with(*variable, starts[index]))
                vector_push(arena, &names, arena_string(arena, *variable, strcspn(*variable, "=")));
    vector_each (name, names)
        unsetenv(*name);
}

static bool judge(Context *context, const Options *options, const TestCase *test, TestOutputList outputs,
                  const char *folder)
{
    const char *differences = expectations_compare(context, test, outputs);
    fputs(differences, stderr);
    if (*differences && options->update)
        file_write(arena_format(context->arena, "%s/expect", folder),
                   expectations_from_output(context->arena, test, outputs));
    return !*differences;
}

/* The first compilation only finds the sources and sinks, so its warnings are left to the second. */
static bool perform(Context *context, Options *options, const TestCase *test, const char *folder)
{
    Compilation compilation = {0};
    if (pipeline_run(context, options, &compilation, PASS_BIND) != STATUS_DONE)
        return false;
    context->diagnostics.count = 0;
    TestOutputList outputs =
        fixture_make(compilation.program, plan_single(compilation.planner), test, folder, &options->plan);
    expectations_check(context, test, outputs);
    Status status = context->error_count ? STATUS_ERROR : command_run(context, options);
    driver_flush(context);
    bool has_run = status == STATUS_DONE || (status == STATUS_REJECTED && test->may_reject);
    if (status == STATUS_REJECTED && !has_run)
        fputs("some input was rejected or late; if that is meant, give the test `may_reject: true`\n", stderr);
    return has_run && judge(context, options, test, outputs, folder);
}

static Process perform_apart(Context *context, Options *options, const TestCase *test, const char *folder)
{
    fflush(NULL);
    int log = open(arena_format(context->arena, "%s/log", folder), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);
    Process process = process_fork((ProcessOptions){.is_quiet = true, .messages = log});
    if (process.is_this) {
        bool has_passed = perform(context, options, test, folder);
        driver_flush(context);
        fflush(NULL);
        _exit(has_passed ? STATUS_DONE : STATUS_ERROR);
    }
    close(log);
    process_wait(&process);
    return process;
}

/* The folder's path means nothing to the user. */
static void print_log(Arena *arena, const char *folder)
{
    const char *log = file_read(arena, arena_format(arena, "%s/log", folder)).bytes;
    const char *prefix = arena_format(arena, "%s/in-", folder);
    for (const char *next = log; next && *next; next++) {
        fputs(next == log || next[-1] == '\n' ? "    " : "", stdout);
        if (text_starts_with(next, prefix)) {
            next += strlen(prefix);
            printf("the events of %.*s", (int)strcspn(next, ".: \n"), next);
            next += strcspn(next, ": \n");
        }
        if (!*next)
            break;
        putchar(*next);
    }
}

/* Gives what the test should expect from now on, or NULL. */
static const char *run_test(Context *context, Options options, const TestCase *test, Tally *tally)
{
    Arena *arena = context->arena;
    const char *folder = scratch_create(arena);
    if (!folder) {
        report_error(context, (Span){0}, "cannot make a temporary folder: %s", strerror(errno));
        return NULL;
    }
    Process process = perform_apart(context, &options, test, folder);
    const char *expectation = file_read(arena, arena_format(arena, "%s/expect", folder)).bytes;
    bool has_passed = process_succeeded(&process);
    ++*(has_passed ? &tally->passed : expectation ? &tally->updated : &tally->failed);
    printf("%-8s%s: %s\n", has_passed ? "ok" : expectation ? "updated" : "FAILED", options.program, test->name->text);
    if (!has_passed && (test->expected || !expectation))
        print_log(arena, folder);
    if (!WIFEXITED(process.status))
        printf("    the test %s\n", process_describe_end(arena, &process));
    scratch_remove(folder);
    return expectation;
}

static void update_file(Context *context, const Source *source, TestCaseList cases, const char *const *expectations)
{
    const char *text = cases_with_expectations(context, source, cases, expectations);
    struct stat status;
    if (text && strcmp(text, source->text) != 0 &&
        (stat(source->path, &status) != 0 ||
         !file_replace(context->arena, source->path, (Blob){text, strlen(text)}, status.st_mode & ALLPERMS)))
        report_error(context, (Span){0}, "cannot write %s: %s", source->path, strerror(errno));
}

static void run_file(const Options *options, const char *path, Tally *tally)
{
    Context *context = context_create();
    const char *program = arena_format(context->arena, "%.*s.sio", (int)(strlen(path) - strlen(TEST_EXTENSION)), path);
    const Source *source = driver_read(context, path);
    TestCaseList cases = source ? cases_read(context, source) : (TestCaseList){0};
    const char **expectations = arena_array(context->arena, const char *, cases.count);
    size_t updated_before = tally->updated;
    driver_flush(context);
    for (size_t index = 0; index < cases.count && !context->error_count; index++)
        expectations[index] =
            run_test(context, options_for(context, options, program, &cases.items[index]), &cases.items[index], tally);
    if (source && options->update && !context->error_count)
        update_file(context, source, cases, expectations);
    driver_flush(context);
    if (context->error_count) {
        size_t unwritten = tally->updated - updated_before;
        if (unwritten)
            printf("FAILED  %s: none of those updates was written\n", path);
        tally->failed += unwritten ? unwritten : 1;
        tally->updated = updated_before;
    }
    context_destroy(context);
}

static void find_tests(Context *context, const char *path, StringList *files)
{
    if (text_ends_with(path, TEST_EXTENSION))
        vector_push(context->arena, files, path);
    else if (text_ends_with(path, ".sio"))
        vector_push(context->arena, files,
                    arena_format(context->arena, "%.*s" TEST_EXTENSION, (int)(strlen(path) - strlen(".sio")), path));
    else
        driver_find_files(context, path, TEST_EXTENSION, files);
}

Status command_test(Context *context, const Options *options)
{
    StringList files = {0};
    vector_each (path, options->paths)
        find_tests(context, *path, &files);
    if (options->paths.count == 0)
        find_tests(context, ".", &files);
    if (files.count == 0 && !context->error_count)
        report_hint(context, report_error(context, (Span){0}, "there are no tests here"),
                    "those of P.sio go beside it in P" TEST_EXTENSION "; `sio new NAME` writes an example");
    if (context->error_count)
        return STATUS_ERROR;
    forget_bindings(context->arena);
    Tally tally = {0};
    vector_each (file, files)
        run_file(options, text_starts_with(*file, "./") ? *file + 2 : *file, &tally);
    printf("\n%zu passed, %zu failed%s\n", tally.passed, tally.failed,
           tally.updated ? arena_format(context->arena, ", %zu updated", tally.updated) : "");
    return tally.failed ? STATUS_ERROR : STATUS_DONE;
}
