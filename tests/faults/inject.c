/* Preloaded into a node, to give it the mishap that $MISHAP names at the call that $MISHAP_AT counts.
 *
 *   allocation    malloc, calloc or realloc fails
 *   kill          the node dies before a write, a sync or a rename
 *   torn          it dies half way through one
 *   power         it dies, and what it had not synced turns to zeros, or is not renamed
 *   failed        one fails with EIO
 *   full          one is cut short, and all later ones fail with ENOSPC
 *   drowsy        each write to a pipe of the node's own comes late, whatever the count
 *
 * It writes `mishap` to standard error when that happens. $MISHAP_PACE slows each read of a file, in microseconds. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
 */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);

enum { MOST_UNSYNCED = 1 << 16, DOZE_MICROSECONDS = 300000 };

static struct {
    int descriptor;
    off_t offset;
    size_t size;
} unsynced[MOST_UNSYNCED];
static size_t unsynced_count;
static int renamed_in = -1; /* A folder with a rename that is not synced. */
static char renamed_to[64];
static long calls;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static long setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

static bool is(const char *mishap)
{
    const char *chosen = getenv("MISHAP");
    return chosen && strcmp(chosen, mishap) == 0;
}

static void announce(void)
{
    syscall(SYS_write, STDERR_FILENO, "mishap\n", strlen("mishap\n"));
}

static bool is_due(void)
{
    long call = ++calls, at = setting("MISHAP_AT");
    if (call == at)
        announce();
    return call == at || (call > at && is("full"));
}

static bool lacks_memory(void)
{
    if (!is("allocation") || !is_due())
        return false;
    errno = ENOMEM;
    return true;
}

void *malloc(size_t size)
{
    return lacks_memory() ? NULL : __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    return lacks_memory() ? NULL : __libc_calloc(count, size);
}

void *realloc(void *memory, size_t size)
{
    return lacks_memory() ? NULL : __libc_realloc(memory, size);
}

static void lose_power(void)
{
    for (size_t i = 0; i < unsynced_count; i++)
        if (unsynced[i].descriptor >= 0)
            syscall(SYS_pwrite64, unsynced[i].descriptor, __libc_calloc(1, unsynced[i].size), unsynced[i].size,
                    unsynced[i].offset);
    if (renamed_in >= 0)
        syscall(SYS_renameat2, renamed_in, "replaced", renamed_in, renamed_to, 0);
}

/* Takes the lock. Returns whether the call is to fail, if it returns at all. */
static bool begin_call(int descriptor, const void *bytes, size_t size, off_t offset)
{
    pthread_mutex_lock(&lock);
    if (!getenv("MISHAP") || is("allocation") || !is_due())
        return false;
    if (size > 0 && !is("kill") && !is("failed") && calls == setting("MISHAP_AT"))
        syscall(SYS_pwrite64, descriptor, bytes, size / 2, offset);
    if (is("power"))
        lose_power();
    if (!is("failed") && !is("full"))
        kill(getpid(), SIGKILL);
    errno = is("full") ? ENOSPC : EIO;
    return true;
}

static long end_call(long result)
{
    pthread_mutex_unlock(&lock);
    return result;
}

static bool is_file(int descriptor)
{
    struct stat status;
    return descriptor > STDERR_FILENO && fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode);
}

static ssize_t write_file(long call, int descriptor, const void *bytes, size_t size, off_t offset)
{
    if (begin_call(descriptor, bytes, size, offset))
        return end_call(-1);
    if (unsynced_count < MOST_UNSYNCED) {
        unsynced[unsynced_count].descriptor = descriptor;
        unsynced[unsynced_count].offset = offset;
        unsynced[unsynced_count++].size = size;
    }
    return end_call(syscall(call, descriptor, bytes, size, offset));
}

static void doze(int descriptor)
{
    struct stat status;
    if (!is("drowsy") || descriptor <= STDERR_FILENO || fstat(descriptor, &status) != 0 || !S_ISFIFO(status.st_mode))
        return;
    announce();
    usleep(DOZE_MICROSECONDS);
}

ssize_t write(int descriptor, const void *bytes, size_t size)
{
    doze(descriptor);
    return is_file(descriptor) ? write_file(SYS_write, descriptor, bytes, size, lseek(descriptor, 0, SEEK_CUR))
                               : syscall(SYS_write, descriptor, bytes, size);
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off64_t offset)
{
    return write_file(SYS_pwrite64, descriptor, bytes, size, offset);
}

/* The real disk is spared: only this process's idea of it matters. */
int fdatasync(int descriptor)
{
    if (begin_call(descriptor, NULL, 0, 0))
        return (int)end_call(-1);
    for (size_t i = 0; i < unsynced_count; i++)
        if (unsynced[i].descriptor == descriptor)
            unsynced[i].descriptor = -1;
    renamed_in = descriptor == renamed_in ? -1 : renamed_in;
    return (int)end_call(0);
}

int fsync(int descriptor)
{
    return fdatasync(descriptor);
}

int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    if (begin_call(from_folder, NULL, 0, 0))
        return (int)end_call(-1);
    unlinkat(to_folder, "replaced", 0);
    linkat(to_folder, to, to_folder, "replaced", 0);
    renamed_in = to_folder;
    snprintf(renamed_to, sizeof renamed_to, "%s", to);
    return (int)end_call(syscall(SYS_renameat2, from_folder, from, to_folder, to, 0));
}

ssize_t read(int descriptor, void *bytes, size_t size)
{
    if (setting("MISHAP_PACE") && size > BUFSIZ && is_file(descriptor))
        usleep((useconds_t)setting("MISHAP_PACE"));
    return syscall(SYS_read, descriptor, bytes, size);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp,readability-inconsistent-declaration-parameter-name)
 */
