#include "runtime/core/heap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Under ASan every cell comes from malloc, so that each leak and stray access is seen. */
#if defined(SIO_HAS_POOLS)
#elif defined(__SANITIZE_ADDRESS__)
#define SIO_HAS_POOLS 0
#elif defined(__has_feature)
#define SIO_HAS_POOLS (!__has_feature(address_sanitizer))
#else
#define SIO_HAS_POOLS 1
#endif

enum { SIO_GRAIN = 8, SIO_LARGEST_POOLED = 512, SIO_CHUNK_SIZE = 64 * 1024, SIO_DISPOSE_DEPTH = 64 };

enum { SIO_SMALL_CHUNKS = 256, SIO_HUGE_PAGE = 2 << 20 };

typedef struct SioFreeCell {
    struct SioFreeCell *next;
} SioFreeCell;

typedef struct {
    void *cell;
    void (*destroy)(void *cell);
} SioDeadCell;

static struct {
    SioFreeCell *pools[SIO_LARGEST_POOLED / SIO_GRAIN + 1];
    char *chunk; /* Each starts with a pointer to the one before, which keeps them all reachable. */
    size_t chunk_left, chunk_count;
    SioDeadCell *postponed;
    size_t postponed_count, postponed_capacity, depth;
} sio_heap;

static struct {
    void (*hook)(void *context);
    void *context;
} sio_last_will;

SIO_API void sio_before_dying(void (*hook)(void *context), void *context)
{
    sio_last_will.hook = hook;
    sio_last_will.context = context;
}

SIO_API SIO_COLD _Noreturn void sio_die(const char *message)
{
    ssize_t written = write(STDERR_FILENO, message, strlen(message));
    (void)written;
    void (*hook)(void *context) = sio_last_will.hook;
    sio_last_will.hook = NULL;
    if (hook)
        hook(sio_last_will.context);
    _exit(1);
}

SIO_API _Noreturn void sio_out_of_memory(void)
{
    sio_die("error: out of memory\n");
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

static bool sio_is_pooled(size_t size)
{
    return SIO_HAS_POOLS && size <= SIO_LARGEST_POOLED;
}

static size_t sio_size_class(size_t size)
{
    return size == 0 ? 1 : (size + SIO_GRAIN - 1) / SIO_GRAIN;
}

/* Once the heap is large, most of the time to follow a pointer goes on finding its page, unless pages are huge. */
static SIO_NOINLINE void *sio_allocate_large(size_t size)
{
    if (size < SIO_HUGE_PAGE)
        return sio_checked(malloc(size + (size == 0)));
    void *memory = NULL;
    sio_checked(posix_memalign(&memory, SIO_HUGE_PAGE, size) == 0 ? memory : NULL);
#ifdef MADV_HUGEPAGE
    madvise(memory, size, MADV_HUGEPAGE);
#endif
    return memory;
}

static SIO_COLD void sio_add_chunk(void)
{
    size_t size = sio_heap.chunk_count++ < SIO_SMALL_CHUNKS ? SIO_CHUNK_SIZE : SIO_HUGE_PAGE;
    char *chunk = sio_allocate_large(size);
    memcpy(chunk, &sio_heap.chunk, sizeof(char *));
    sio_heap.chunk = chunk;
    sio_heap.chunk_left = size;
}

static SIO_NOINLINE void *sio_carve(size_t size)
{
    if (sio_heap.chunk_left < size + SIO_GRAIN)
        sio_add_chunk();
    sio_heap.chunk_left -= size;
    return sio_heap.chunk + sio_heap.chunk_left;
}

SIO_API void *sio_allocate(size_t size)
{
    if (!sio_is_pooled(size))
        return sio_allocate_large(size);
    SioFreeCell **pool = &sio_heap.pools[sio_size_class(size)], *cell = *pool;
    if (SIO_UNLIKELY(!cell))
        return sio_carve(sio_size_class(size) * SIO_GRAIN);
    memcpy(pool, cell, sizeof(void *)); /* By memcpy, since the client gives the same bytes other types. */
    __builtin_prefetch(*pool);
    return cell;
}

SIO_API void sio_free(void *memory, size_t size)
{
    if (!sio_is_pooled(size)) {
        free(memory);
        return;
    }
    SioFreeCell **pool = &sio_heap.pools[sio_size_class(size)];
    memcpy(memory, pool, sizeof(void *));
    *pool = memory;
}

SIO_API void *sio_enlarge(void *memory, size_t size, size_t larger)
{
    if (!sio_is_pooled(size))
        return sio_checked(realloc(memory, larger));
    void *moved = sio_allocate(larger);
    if (size > 0) {
        memcpy(moved, memory, size);
        sio_free(memory, size);
    }
    return moved;
}

static SIO_NOINLINE void sio_postpone(SioDeadCell dead)
{
    if (sio_heap.postponed_count == sio_heap.postponed_capacity) {
        sio_heap.postponed_capacity = 2 * sio_heap.postponed_capacity + 16;
        sio_heap.postponed = sio_checked(realloc(sio_heap.postponed, sio_heap.postponed_capacity * sizeof dead));
    }
    sio_heap.postponed[sio_heap.postponed_count++] = dead;
}

SIO_API SIO_NOINLINE void sio_dispose(void *cell, void (*destroy)(void *cell))
{
    if (SIO_UNLIKELY(sio_heap.depth == SIO_DISPOSE_DEPTH)) {
        sio_postpone((SioDeadCell){cell, destroy});
        return;
    }
    sio_heap.depth++;
    destroy(cell);
    while (sio_heap.depth == 1 && sio_heap.postponed_count > 0) {
        SioDeadCell dead = sio_heap.postponed[--sio_heap.postponed_count];
        dead.destroy(dead.cell);
    }
    sio_heap.depth--;
}
