#include "compiler/base/process.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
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

/* In the child. Returns only if it fails. */
static void become(char *const *words, ProcessOptions options)
{
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (options.inherited)
        fcntl(options.inherited, F_SETFD, 0);
    if (options.is_quiet) {
        dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
        dup2(STDERR_FILENO, STDOUT_FILENO);
    }
    execvp(words[0], words);
}

Process process_start(Arena *arena, Command command, ProcessOptions options)
{
    char **words = arena_array(arena, char *, command.count + 1);
    memcpy(words, command.items, command.count * sizeof *words);
    /* The child's errno comes back through a pipe, which a successful exec closes. */
    int report[2], failure = 0;
    if (pipe2(report, O_CLOEXEC) != 0)
        return (Process){0};
    Process process = {.id = fork()};
    if (process.id == 0) {
        become(words, options);
        failure = errno;
        _exit(write(report[1], &failure, sizeof failure) < 0 ? 126 : 127);
    }
    failure = process.id < 0 ? errno : 0;
    close(report[1]);
    if (!failure && read(report[0], &failure, sizeof failure) > 0)
        process_wait(&process);
    close(report[0]);
    errno = failure;
    return failure ? (Process){0} : process;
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

bool file_write(const char *path, const char *text)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return false;
    bool is_written = fputs(text, file) >= 0;
    return fclose(file) == 0 && is_written;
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

void scratch_remove(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    rmdir(folder);
}
