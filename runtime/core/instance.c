/* Small cells come from pools, one for each size, which are refilled from chunks. Anything larger goes to the host. */
#include "runtime/core/instance.h"

#include <string.h>

/* Under ASan every cell comes from the host, so that each leak and stray access is seen. */
#if defined(SIO_HAS_POOLS)
#elif defined(__SANITIZE_ADDRESS__)
#define SIO_HAS_POOLS 0
#elif defined(__has_feature)
#define SIO_HAS_POOLS (!__has_feature(address_sanitizer))
#else
#define SIO_HAS_POOLS 1
#endif

/* After the small chunks come ones that a host can back by a huge page. */
enum { SIO_SMALL_CHUNK = 64 * 1024, SIO_SMALL_CHUNKS = 256, SIO_LARGE_CHUNK = 2 << 20 };

typedef struct SioLasting {
    struct SioLasting *next;
    size_t size;
    max_align_t bytes[];
} SioLasting;

SIO_API SIO_COLD _Noreturn void sio_instance_is_full(const SioInstance *instance)
{
    instance->host.fail(instance->host.context, "out of memory");
    __builtin_trap();
}

static SIO_NOINLINE void *sio_ask_host(SioInstance *instance, void *memory, size_t size, size_t wanted)
{
    void *given = instance->host.resize(instance->host.context, memory, size, wanted);
    if (!given && wanted > 0)
        sio_instance_is_full(instance);
    return given;
}

static bool sio_is_pooled(size_t size)
{
    return SIO_HAS_POOLS && size <= SIO_LARGEST_POOLED;
}

static size_t sio_size_class(size_t size)
{
    return size == 0 ? 1 : (size + SIO_GRAIN - 1) / SIO_GRAIN;
}

static size_t sio_chunk_size(size_t index)
{
    return index < SIO_SMALL_CHUNKS ? SIO_SMALL_CHUNK : SIO_LARGE_CHUNK;
}

static SIO_NOINLINE void *sio_carve(SioInstance *instance, size_t size)
{
    if (SIO_UNLIKELY(instance->chunk_left < size + SIO_GRAIN)) {
        char *chunk = sio_ask_host(instance, NULL, 0, sio_chunk_size(instance->chunk_count));
        memcpy(chunk, &instance->chunk, sizeof(char *));
        instance->chunk = chunk;
        instance->chunk_left = sio_chunk_size(instance->chunk_count++);
    }
    instance->chunk_left -= size;
    return instance->chunk + instance->chunk_left;
}

SIO_API void *sio_allocate(SioInstance *instance, size_t size)
{
    if (!sio_is_pooled(size))
        return sio_ask_host(instance, NULL, 0, size + (size == 0));
    void **pool = &instance->pools[sio_size_class(size)], *cell = *pool;
    if (SIO_UNLIKELY(!cell))
        return sio_carve(instance, sio_size_class(size) * SIO_GRAIN);
    memcpy(pool, cell, sizeof(void *));       /* By memcpy, since the client gives the same bytes other types. */
    __builtin_prefetch(*pool ? *pool : cell); /* NULL is never in the TLB, and so would cost a walk of the pages. */
    return cell;
}

SIO_API void sio_free(SioInstance *instance, void *memory, size_t size)
{
    if (!sio_is_pooled(size)) {
        sio_ask_host(instance, memory, size + (size == 0), 0);
        return;
    }
    void **pool = &instance->pools[sio_size_class(size)];
    memcpy(memory, pool, sizeof(void *));
    *pool = memory;
}

SIO_API void *sio_enlarge(SioInstance *instance, void *memory, size_t size, size_t larger)
{
    if (size > 0 && !sio_is_pooled(size))
        return sio_ask_host(instance, memory, size, larger);
    void *moved = sio_allocate(instance, larger);
    if (size > 0) {
        memcpy(moved, memory, size);
        sio_free(instance, memory, size);
    }
    return moved;
}

static SIO_NOINLINE void sio_postpone(SioInstance *instance, SioDeadCell dead)
{
    if (instance->postponed_count == instance->postponed_capacity) {
        size_t capacity = 2 * instance->postponed_capacity + 16;
        instance->postponed = sio_ask_host(instance, instance->postponed, instance->postponed_capacity * sizeof dead,
                                           capacity * sizeof dead);
        instance->postponed_capacity = capacity;
    }
    instance->postponed[instance->postponed_count++] = dead;
}

static SIO_NOINLINE void sio_dispose_with(SioInstance *instance, void *context, void *cell, SioDestroy *destroy)
{
    if (SIO_UNLIKELY(instance->depth == SIO_DISPOSE_DEPTH)) {
        sio_postpone(instance, (SioDeadCell){context, cell, destroy});
        return;
    }
    instance->depth++;
    destroy(context, cell);
    while (instance->depth == 1 && instance->postponed_count > 0) {
        SioDeadCell dead = instance->postponed[--instance->postponed_count];
        dead.destroy(dead.context, dead.cell);
    }
    instance->depth--;
}

SIO_API void sio_dispose(SioInstance *instance, void *cell, SioDestroy *destroy)
{
    sio_dispose_with(instance, instance->state, cell, destroy);
}

SIO_API void sio_dispose_own(SioInstance *instance, void *cell, SioDestroy *destroy)
{
    sio_dispose_with(instance, instance, cell, destroy);
}

/* SplitMix64. */
static uint64_t sio_next_secret_word(uint64_t *seed)
{
    uint64_t word = *seed += UINT64_C(0x9E3779B97F4A7C15);
    word = (word ^ word >> 30) * UINT64_C(0xBF58476D1CE4E5B9);
    word = (word ^ word >> 27) * UINT64_C(0x94D049BB133111EB);
    return word ^ word >> 31;
}

SIO_API SioInstance *sio_instance_create(const SioHost *host)
{
    SioInstance *instance = host->resize(host->context, NULL, 0, sizeof *instance);
    if (!instance)
        return NULL;
    *instance = (SioInstance){.host = *host};
    for (size_t index = 0; index < SIO_HASH_SECRETS; index++)
        instance->hash_secrets[index] = sio_next_secret_word(&instance->host.seed);
    instance->hash_secrets[0] |= 1; /* It is a multiplier, so it must be odd. */
    return instance;
}

SIO_API void *sio_allocate_lasting(SioInstance *instance, size_t size)
{
    SioLasting *lasting = sio_ask_host(instance, NULL, 0, sizeof *lasting + size);
    lasting->next = instance->lasting;
    lasting->size = sizeof *lasting + size;
    instance->lasting = lasting;
    return memset(lasting->bytes, 0, size);
}

SIO_API void *sio_instance_add_state(SioInstance *instance, size_t size)
{
    return instance->state = sio_allocate_lasting(instance, size);
}

SIO_API void sio_instance_destroy(SioInstance *instance)
{
    while (instance->chunk_count > 0) {
        char *chunk = instance->chunk;
        memcpy(&instance->chunk, chunk, sizeof(char *));
        sio_ask_host(instance, chunk, sio_chunk_size(--instance->chunk_count), 0);
    }
    sio_ask_host(instance, instance->postponed, instance->postponed_capacity * sizeof(SioDeadCell), 0);
    for (SioLasting *lasting; (lasting = instance->lasting); sio_ask_host(instance, lasting, lasting->size, 0))
        instance->lasting = lasting->next;
    instance->host.resize(instance->host.context, instance, sizeof *instance, 0);
}
