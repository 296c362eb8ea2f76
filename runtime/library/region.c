/* Segregated free lists with boundary tags. Each block starts with its own size and that of the block before it, so a
 * freed block joins its free neighbours in constant time, and no two free blocks ever touch. A header with no block
 * ends the region. An allocation fails only if no free block is large enough. */
#include "runtime/library/region.h"

#include <string.h>

struct SioBlockHeader {
    size_t before, size;             /* The lowest bit of the size is set while the block is free. */
    SioBlockHeader *next, **pointer; /* Only while it is free: its list, and what points to it there. */
};

enum { SIO_HEADER_SIZE = SIO_BLOCK_GRAIN(sizeof(void *)), SIO_IS_FREE = 1 };

#ifdef SIO_TESTS_HEAP
#include <sanitizer/asan_interface.h>
bool sio_test_allocation(void);
#define SIO_SEES_HEADERS __attribute__((no_sanitize_address))
#else
#define ASAN_POISON_MEMORY_REGION(memory, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(memory, size) ((void)0)
#define sio_test_allocation() true
#define SIO_SEES_HEADERS
#endif

static SioBlockHeader *sio_header_at(void *start, ptrdiff_t offset)
{
    return (SioBlockHeader *)((char *)start + offset);
}

static size_t sio_bin_of(size_t size)
{
    size_t bin = 0;
    for (size /= 2 * sizeof(SioBlockHeader); size > 0 && bin + 1 < SIO_BIN_COUNT; size /= 2)
        bin++;
    return bin;
}

static SIO_SEES_HEADERS void sio_region_list(SioRegion *region, SioBlockHeader *block, size_t size)
{
    block->size = size | SIO_IS_FREE;
    sio_header_at(block, (ptrdiff_t)size)->before = size;
    block->pointer = &region->bins[sio_bin_of(size)];
    block->next = *block->pointer;
    if (block->next)
        block->next->pointer = &block->next;
    *block->pointer = block;
}

/* Returns its size. */
static SIO_SEES_HEADERS size_t sio_region_unlist(SioBlockHeader *block)
{
    *block->pointer = block->next;
    if (block->next)
        block->next->pointer = block->pointer;
    return block->size - SIO_IS_FREE;
}

SIO_API SIO_SEES_HEADERS void sio_region_start(SioRegion *region, void *memory, size_t size)
{
    size_t skipped = -(uintptr_t)memory % SIO_HEADER_SIZE;
    *region = (SioRegion){0};
    if (size < skipped + sizeof(SioBlockHeader) + SIO_HEADER_SIZE)
        return;
    size = ((size - skipped) / SIO_HEADER_SIZE - 1) * SIO_HEADER_SIZE;
    region->start = (char *)memory + skipped;
    region->end = region->start + size;
    ASAN_POISON_MEMORY_REGION(region->start, size);
    sio_header_at(region->start, 0)->before = sio_header_at(region->end, 0)->size = 0;
    sio_region_list(region, sio_header_at(region->start, 0), size);
}

/* The first block of a bin, if one fits. Only when none does is the bin of that very size searched through. */
static SIO_SEES_HEADERS SioBlockHeader *sio_region_find(const SioRegion *region, size_t size)
{
    for (size_t bin = sio_bin_of(size); bin < SIO_BIN_COUNT; bin++)
        if (region->bins[bin] && region->bins[bin]->size >= size)
            return region->bins[bin];
    SioBlockHeader *block = region->bins[sio_bin_of(size)];
    while (block && block->size < size)
        block = block->next;
    return block;
}

static SIO_SEES_HEADERS void *sio_region_take(SioRegion *region, size_t wanted)
{
    size_t size = SIO_BLOCK_SIZE(wanted - 1, sizeof(void *));
    SioBlockHeader *block = wanted < SIZE_MAX / 2 && sio_test_allocation() ? sio_region_find(region, size) : NULL;
    if (!block)
        return NULL;
    size_t spare = sio_region_unlist(block) - size;
    if (spare >= sizeof *block)
        sio_region_list(region, sio_header_at(block, (ptrdiff_t)size), spare);
    else
        size += spare;
    block->size = sio_header_at(block, (ptrdiff_t)size)->before = size;
    region->allocations++;
    region->used += size;
    region->peak = region->used > region->peak ? region->used : region->peak;
    ASAN_UNPOISON_MEMORY_REGION(&block->next, wanted);
    return &block->next;
}

static SIO_SEES_HEADERS void sio_region_give_back(SioRegion *region, void *memory)
{
    SioBlockHeader *block = sio_header_at(memory, -SIO_HEADER_SIZE);
    SioBlockHeader *before = sio_header_at(block, -(ptrdiff_t)block->before);
    SioBlockHeader *after = sio_header_at(block, (ptrdiff_t)block->size);
    size_t size = block->size;
    region->used -= size;
    ASAN_POISON_MEMORY_REGION(block, size);
    if (after->size & SIO_IS_FREE)
        size += sio_region_unlist(after);
    if (before->size & SIO_IS_FREE)
        size += sio_region_unlist(block = before);
    sio_region_list(region, block, size);
}

SIO_API void *sio_region_resize(SioRegion *region, void *memory, size_t size, size_t wanted)
{
    void *moved = wanted > 0 ? sio_region_take(region, wanted) : NULL;
    if (moved && size > 0)
        memcpy(moved, memory, size < wanted ? size : wanted);
    if ((moved || wanted == 0) && sio_region_holds(region, memory))
        sio_region_give_back(region, memory);
    return moved;
}
