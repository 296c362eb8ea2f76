#include "compiler/base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include "compiler/base/text.h"

#define SPACES " \t\n"

enum { OPEN_FOLDERS = 8 };

void command_add(Arena *arena, Command *command, const char *words)
{
    while (words && *(words += strspn(words, SPACES))) {
        Text word = {.arena = arena};
        for (char quote = 0; *words && (quote || !strchr(SPACES, *words)); words++) {
            if (*words == quote || (!quote && (*words == '"' || *words == '\''))) {
                quote = (char)(quote ? 0 : *words);
                continue;
            }
            words += *words == '\\' && quote != '\'' && words[1];
            text_append_bytes(&word, words, 1);
        }
        vector_push(arena, command, text_string(&word));
    }
}

void command_join(Arena *arena, Command *command, Command more)
{
    vector_each (word, more)
        vector_push(arena, command, *word);
}

char **command_words(Arena *arena, Command command)
{
    char **words = arena_array(arena, char *, command.count + 1);
    for (size_t i = 0; i < command.count; i++)
        words[i] = arena_format(arena, "%s", command.items[i]);
    return words;
}

static bool is_program(const char *path)
{
    struct stat status;
    return access(path, X_OK) == 0 && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

const char *program_find(Arena *arena, const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? name : NULL;
    const char *folders = getenv("PATH");
    for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
        int size = (int)strcspn(folders, ":");
        const char *path = arena_format(arena, "%.*s%s/%s", size, folders, size ? "" : ".", name);
        if (is_program(path))
            return path;
        if (!*(folders += size))
            return NULL;
    }
}

/* In the child. */
static void settle(ProcessOptions options)
{
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    static const int stops[] = {SIGINT, SIGTERM};
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        if (signal(stops[i], SIG_DFL) == SIG_IGN)
            signal(stops[i], SIG_IGN);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (options.inherited)
        fcntl(options.inherited, F_SETFD, 0);
    if (options.is_quiet) {
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(options.messages ? options.messages : STDERR_FILENO, STDERR_FILENO);
        dup2(STDERR_FILENO, STDOUT_FILENO);
    }
}

Process process_fork(ProcessOptions options)
{
    fflush(NULL);
    pid_t id = fork();
    if (id == 0)
        settle(options);
    return (Process){id > 0 ? id : 0, .is_this = id == 0};
}

Process process_start(Arena *arena, Command command, ProcessOptions options)
{
    char **words = command_words(arena, command);
    /* The child's errno comes back through a pipe, which a successful exec closes. */
    int report[2], failure = 0;
    if (pipe2(report, O_CLOEXEC) != 0)
        return (Process){0};
    Process process = process_fork(options);
    if (process.is_this) {
        execvp(words[0], words);
        failure = errno;
        _exit(write(report[1], &failure, sizeof failure) < 0 ? 126 : 127);
    }
    failure = process.id ? 0 : errno;
    close(report[1]);
    if (!failure && read(report[0], &failure, sizeof failure) > 0)
        process_wait(&process);
    close(report[0]);
    errno = failure;
    return failure ? (Process){0} : process;
}

static Blob read_to_end(Arena *arena, int descriptor)
{
    Text text = {.arena = arena};
    char chunk[1 << 16];
    for (ssize_t size; (size = read(descriptor, chunk, sizeof chunk)) != 0;) {
        if (size < 0 && errno != EINTR)
            return (Blob){0};
        text_append_bytes(&text, chunk, size > 0 ? (size_t)size : 0);
    }
    return (Blob){text_string(&text), text.size};
}

const char *process_output(Arena *arena, Command command)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return "";
    Process process = process_start(arena, command, (ProcessOptions){.is_quiet = true, .messages = ends[1]});
    close(ends[1]);
    Blob output = read_to_end(arena, ends[0]);
    close(ends[0]);
    if (process.id)
        process_wait(&process);
    return output.bytes ? output.bytes : "";
}

void process_wait(Process *process)
{
    while (!process->has_ended)
        process->has_ended = waitpid(process->id, &process->status, 0) >= 0 || errno != EINTR;
}

bool process_succeeded(const Process *process)
{
    return WIFEXITED(process->status) && WEXITSTATUS(process->status) == 0;
}

const char *process_describe_end(Arena *arena, const Process *process)
{
    if (WIFEXITED(process->status))
        return arena_format(arena, "exited with status %d", WEXITSTATUS(process->status));
    return arena_format(arena, "was killed by signal %d (%s)", WTERMSIG(process->status),
                        strsignal(WTERMSIG(process->status)));
}

static bool write_and_close(FILE *file, Blob contents)
{
    bool is_written = file && fwrite(contents.bytes, 1, contents.size, file) == contents.size;
    return file && fclose(file) == 0 && is_written;
}

bool file_write_bytes(const char *path, const void *bytes, size_t size)
{
    return write_and_close(fopen(path, "w"), (Blob){bytes, size});
}

bool file_write(const char *path, const char *text)
{
    return file_write_bytes(path, text, strlen(text));
}

bool file_replace(Arena *arena, const char *path, Blob contents, mode_t mode)
{
    const char *partial = arena_format(arena, "%s" PARTIAL_FILE "%ld", path, (long)getpid());
    unlink(partial);
    int descriptor = open(partial, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor >= 0 && write_and_close(fdopen(descriptor, "w"), contents) && rename(partial, path) == 0)
        return true;
    int cause = errno;
    unlink(partial);
    errno = cause;
    return false;
}

bool file_sync(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    bool is_safe = descriptor >= 0 && fsync(descriptor) == 0;
    if (descriptor >= 0)
        close(descriptor);
    return is_safe;
}

Blob file_read(Arena *arena, const char *path)
{
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return (Blob){0};
    Blob contents = read_to_end(arena, descriptor);
    close(descriptor);
    return contents;
}

bool folder_create(Arena *arena, const char *path)
{
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/'))
        mkdir(arena_string(arena, path, (size_t)(slash - path)), 0777);
    return mkdir(path, 0777) == 0 || errno == EEXIST;
}

const char *scratch_create(Arena *arena)
{
    const char *parent = getenv("TMPDIR");
    return mkdtemp(arena_format(arena, "%s/sio-XXXXXX", parent && *parent ? parent : "/tmp"));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void scratch_remove(const char *folder)
{
    nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);
}
