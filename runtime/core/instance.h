/* One running copy of a program: its heap and its generated state. The host creates it, and supplies the allocator, the
 * log and the handler of fatal errors. The core keeps nothing outside an instance, so any number can run side by side.
 * One thread at a time may use each.
 *
 * A counted cell starts with its reference count, a size_t, which is 1 when it is made. Generated code does the
 * counting. */
#pragma once

#include "runtime/core/api.h"

typedef struct {
    /* Makes a block of `size` bytes one of `wanted` bytes, aligned as by malloc. A size of 0 allocates, and a wanted
     * size of 0 frees. It returns NULL if there is no room. */
    void *(*resize)(void *context, void *memory, size_t size, size_t wanted);
    void (*log)(void *context, const char *line);
    /* It must not return. The instance may be half way through a change, so it can then only be thrown away. */
    void (*fail)(void *context, const char *message);
    void *context;
    uint64_t seed; /* A secret for hashing keys, so that no sender can choose some that collide. */
} SioHost;

enum { SIO_GRAIN = 8, SIO_HASH_SECRETS = 9 };

/* A library has little memory and little stack. So it keeps no pools, and puts off nested releases sooner. */
#ifdef SIO_IS_LIBRARY
#define SIO_HAS_POOLS 0
enum { SIO_LARGEST_POOLED = 0, SIO_DISPOSE_DEPTH = 4 };
#else
enum { SIO_LARGEST_POOLED = 512, SIO_DISPOSE_DEPTH = 64 };
#endif

/* Releases what a dead cell holds, and frees it. `state` is the instance's. */
typedef void SioDestroy(void *state, void *cell);

typedef struct {
    void *context, *cell;
    SioDestroy *destroy;
} SioDeadCell;

typedef struct SioInstance SioInstance;

/* The last search, for a text or an Int, of a Map that is too large for the cache. It lets a reader that has the coming
 * rows prefetch for them. */
typedef struct {
    const struct SioMapTable *table; /* NULL if there has been none, or the map has gone. */
    size_t stride;
    bool is_text;
    uint64_t hash;                                                      /* Of the key. */
    uint64_t (*prefetch)(const SioInstance *instance, const void *key); /* For that map. It gives the key's hash. */
} SioLargeSearch;

struct SioInstance {
    void *pools[SIO_LARGEST_POOLED / SIO_GRAIN + 1]; /* For each size of small cell, a list of free ones. */
    char *chunk; /* New cells are carved from this. It starts with a pointer to the one before. */
    size_t chunk_left, chunk_count;
    SioDeadCell *postponed;
    size_t postponed_count, postponed_capacity, depth;
    uint64_t hash_secrets[SIO_HASH_SECRETS];
    struct SioLasting *lasting;
    struct SioParsedTime *parsed_time;        /* What Time.parse last read; or NULL. */
    struct SioFormattedTime *formatted_times; /* What Time.format last wrote; or NULL. */
    void *state;                              /* The program's, which its callbacks get as their context. */
    SioLargeSearch large_search;
    SioHost host;
};

/* NULL if the host has no room for it. */
SIO_API SioInstance *sio_instance_create(const SioHost *host);

/* The program must have released its values. */
SIO_API void sio_instance_destroy(SioInstance *instance);

/* Zeroed memory that is freed with the instance. */
SIO_API void *sio_allocate_lasting(SioInstance *instance, size_t size);

/* The same, for the program's state. */
SIO_API void *sio_instance_add_state(SioInstance *instance, size_t size);

/* Reports that memory has run out, through the host's `fail`. */
SIO_API _Noreturn void sio_instance_is_full(const SioInstance *instance);

/* These never return NULL. */
SIO_API void *sio_allocate(SioInstance *instance, size_t size);
SIO_API void sio_free(SioInstance *instance, void *memory, size_t size);

/* Makes it larger, or allocates it if its size is 0. */
SIO_API void *sio_enlarge(SioInstance *instance, void *memory, size_t size, size_t larger);

/* Calls `destroy`. Calls that are nested past a small depth are put off until the outermost one, so that freeing a deep
 * value needs little stack. */
SIO_API void sio_dispose(SioInstance *instance, void *cell, SioDestroy *destroy);

/* The same for a cell of the runtime's own, whose `destroy` gets the instance in place of its state. */
SIO_API void sio_dispose_own(SioInstance *instance, void *cell, SioDestroy *destroy);
