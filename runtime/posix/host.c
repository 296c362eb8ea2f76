#include "runtime/posix/host.h"

#include "runtime/core/writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

enum { SIO_HUGE_PAGE = 2 << 20 };

static struct {
    void (*hook)(void *context);
    void *context;
} sio_last_will;

SIO_API void sio_before_dying(void (*hook)(void *context), void *context)
{
    sio_last_will.hook = hook;
    sio_last_will.context = context;
}

SIO_API _Noreturn void sio_die(const char *message)
{
    struct iovec pieces[] = {{"error: ", strlen("error: ")}, {(char *)message, strlen(message)}, {"\n", 1}};
    ssize_t written = writev(STDERR_FILENO, pieces, SIO_COUNT(pieces));
    (void)written;
    void (*hook)(void *context) = sio_last_will.hook;
    sio_last_will.hook = NULL;
    if (hook)
        hook(sio_last_will.context);
    _exit(1);
}

SIO_API _Noreturn void sio_out_of_memory(void)
{
    sio_die("out of memory");
}

static void *sio_checked(void *memory)
{
    if (!memory)
        sio_out_of_memory();
    return memory;
}

SIO_API void *sio_allocate_zeroed(size_t size)
{
    return sio_checked(calloc(1, size + (size == 0)));
}

static bool sio_progress_is_shown;

SIO_API void sio_progress_show(const char *name, int64_t done, int64_t size)
{
    fprintf(stderr, "\033[K%.40s: %d%% of %lld MB\r", name, done < size ? (int)(done * 100 / size) : 100,
            (long long)((size + 999999) / 1000000));
    sio_progress_is_shown = true;
}

SIO_API void sio_progress_clear(void)
{
    if (sio_progress_is_shown)
        fprintf(stderr, "\033[K");
    sio_progress_is_shown = false;
}

/* Once the heap is large, most of the time to follow a pointer goes on finding its page, unless pages are huge. */
static void *sio_allocate_huge(size_t size)
{
    void *memory = NULL;
    if (posix_memalign(&memory, SIO_HUGE_PAGE, size) != 0)
        return NULL;
#ifdef MADV_HUGEPAGE
    madvise(memory, size, MADV_HUGEPAGE);
#endif
    return memory;
}

static void *sio_system_resize(void *context, void *memory, size_t size, size_t wanted)
{
    (void)context;
    if (wanted > PTRDIFF_MAX)
        return NULL;
    if (wanted > 0)
        return size > 0 ? realloc(memory, wanted) : wanted < SIO_HUGE_PAGE ? malloc(wanted) : sio_allocate_huge(wanted);
    free(memory);
    return NULL;
}

SIO_API void *sio_platform_resize(void *memory, size_t size, size_t wanted)
{
    void *given = sio_system_resize(NULL, memory, size, wanted);
    return wanted > 0 ? sio_checked(given) : NULL;
}

/* One write for the line, so that those of several nodes do not mix. */
static void sio_system_log(void *context, const char *line)
{
    (void)context;
    sio_progress_clear();
    fprintf(stderr, "%s\n", line);
}

static void sio_system_fail(void *context, const char *message)
{
    (void)context;
    sio_die(message);
}

SIO_API SioInstance *sio_system_instance_create(void)
{
    SioHost host = {.resize = sio_system_resize, .log = sio_system_log, .fail = sio_system_fail};
    if (getentropy(&host.seed, sizeof host.seed) != 0)
        host.seed = (uint64_t)time(NULL) + (uintptr_t)&host;
    return sio_checked(sio_instance_create(&host));
}

SIO_API SioInstance *sio_process_instance(void)
{
    static SioInstance *instance;
    return instance = instance ? instance : sio_system_instance_create();
}
