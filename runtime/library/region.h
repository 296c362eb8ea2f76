/* A heap within one piece of memory that the host owns. Nothing is ever taken from the system, so starting the heap
 * afresh frees all that it held.
 *
 * Compiled with -DSIO_TESTS_HEAP, it asks the host's sio_test_allocation() whether each allocation may succeed, and
 * tells AddressSanitizer which bytes are in use. */
#pragma once

#include "runtime/core/api.h"

enum { SIO_BIN_COUNT = 16 };

typedef struct SioBlockHeader SioBlockHeader;

typedef struct {
    char *start, *end;
    SioBlockHeader *bins[SIO_BIN_COUNT]; /* The free blocks, by the logarithm of their size. */
    size_t used, peak, allocations;
} SioRegion;

/* What a block of that size takes, where a pointer has that many bytes. It is also the alignment of each block. */
#define SIO_BLOCK_GRAIN(pointer) ((size_t)2 * (pointer))
#define SIO_BLOCK_SIZE(size, pointer) (((size) / SIO_BLOCK_GRAIN(pointer) + 2) * SIO_BLOCK_GRAIN(pointer))

SIO_API void sio_region_start(SioRegion *region, void *memory, size_t size);

/* As a SioHost's `resize`. Memory from outside the region may be given too: it is copied, and never freed. */
SIO_API void *sio_region_resize(SioRegion *region, void *memory, size_t size, size_t wanted);

SIO_INLINE bool sio_region_holds(const SioRegion *region, const void *memory)
{
    return (uintptr_t)memory - (uintptr_t)region->start < (uintptr_t)(region->end - region->start);
}
