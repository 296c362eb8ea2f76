/* Hosts a node that is a library, in memory that the user's own program provides and owns. NODE.h is generated, and
 * each of its functions runs one entry of the generated code through sio_library_call().
 *
 * A failed allocation jumps back to that call. It may leave a change half made, so the library then refuses all work
 * until it is started again, which forgets the whole heap. */
#pragma once

#include "runtime/core/wire.h"
#include "runtime/library/region.h"

#include <setjmp.h>

typedef enum {
#define STATUS(name, comment) SIO_LIBRARY_##name,
#include "runtime/library/statuses.def"
} SioLibraryStatus;

typedef struct SioOutlet SioOutlet;
typedef struct SioScratch SioScratch;

typedef struct {
    SioRegion region;
    SioInstance *instance;
    jmp_buf *escape;
    void *options; /* The generated struct. */
    char *memory;  /* For the region. */
    size_t size;
    const void *last_resized;
    SioScratch *scratch;
    SioOutlet *outlets;
    size_t first_allocations; /* Those that starting took. */
    int64_t now;              /* The clock of the host; INT64_MIN until it has been set. */
    uint64_t late, skipped_windows;
    SioLibraryStatus status;
    bool is_busy;
} SioLibrary;

/* Upper bounds for NODE.h, by the size of a pointer: of the library with what aligning it and its region wastes, of the
 * instance, and of what sio_allocate_lasting() adds to a block. */
#define SIO_LIBRARY_SIZE(pointer) (56 + 36 * (pointer))
#define SIO_INSTANCE_SIZE(pointer) (104 + 20 * (pointer))
#define SIO_LASTING_SIZE 16

/* `program` is the state of the instance. */
typedef void SioLibraryEntry(void *program, void *argument);

/* Where in the host's memory a struct of that size can lie, which starts with the library; or NULL. */
SIO_API void *sio_library_place(void *memory, size_t size, size_t own_size);

/* Forgets any former life, and runs `start` with the new instance as its argument. */
SIO_API int sio_library_start(SioLibrary *library, SioLibraryEntry *start);
SIO_API int sio_library_call(SioLibrary *library, SioLibraryEntry *entry, const void *argument);

/* The same for an entry that allocates nothing, and so need not pay for a way out. */
SIO_INLINE int sio_library_call_bounded(SioLibrary *library, SioLibraryEntry *entry, const void *argument)
{
    if (library->is_busy)
        return SIO_LIBRARY_BUSY;
    if (library->status == SIO_LIBRARY_OUT_OF_MEMORY)
        return SIO_LIBRARY_OUT_OF_MEMORY;
    library->is_busy = true;
    library->status = SIO_LIBRARY_OK;
    entry(library->instance->state, (void *)argument);
    library->is_busy = false;
    return (int)library->status;
}

/* A saved state is a header, what `save` writes to its argument, and a checksum. `identity` stands for the meaning of
 * that. Restoring checks all of this, and only then starts afresh and runs `load` with a reader. */
SIO_API int sio_library_save(SioLibrary *library, SioLibraryEntry *save, uint64_t identity, void *buffer,
                             size_t capacity, size_t *size);
SIO_API int sio_library_restore(SioLibrary *library, SioLibraryEntry *start, SioLibraryEntry *load, uint64_t identity,
                                const void *bytes, size_t size);

/* With the room that a writer wants beyond its last byte. */
enum { SIO_SAVED_OVERHEAD = 17 + 2 * SIO_VARINT_SIZE + 1 };

/* The rest is for generated code. */

SIO_INLINE SioLibrary *sio_library_of(const SioInstance *instance)
{
    return instance->host.context;
}

SIO_INLINE void *sio_library_options(SioInstance *instance)
{
    return sio_library_of(instance)->options;
}

/* Sets what the present call gives. */
SIO_INLINE void sio_library_refuse(SioInstance *instance, int64_t status)
{
    sio_library_of(instance)->status = (SioLibraryStatus)status;
}

SIO_INLINE bool sio_library_has_refused(SioInstance *instance)
{
    return sio_library_of(instance)->status > SIO_LIBRARY_LATE;
}

SIO_API void sio_library_note_late(SioInstance *instance);
SIO_API void sio_library_note_gap(SioInstance *instance, int64_t windows);

SIO_INLINE int64_t sio_library_now(SioInstance *instance)
{
    return sio_library_of(instance)->now;
}

/* Sets the clock, and gives its last reading; or that time, if there was none. */
SIO_API int64_t sio_library_set_now(SioInstance *instance, int64_t now);

/* Whether a stream whose latest time is that one takes its times from the clock that has been stepped, and would lose
 * rows or see false silences unless it moved too. */
SIO_API bool sio_library_step_moves(int64_t from, int64_t to, int64_t latest);

/* The host's bytes as a slice that is lent, or owned. Text that is not UTF-8 is refused. */
SIO_API SioSlice sio_library_lend(SioInstance *instance, const char *bytes, size_t size, bool is_text);
SIO_API SioSlice sio_library_copy(SioInstance *instance, const char *bytes, size_t size, bool is_text);

/* Memory for showing a value to the host. It lasts until it is released back to a mark from before it was taken. */
SIO_API void *sio_library_scratch(SioInstance *instance, size_t count, size_t size);
SIO_API void sio_library_release(SioInstance *instance, const SioScratch *mark);

SIO_INLINE SioScratch *sio_library_mark(SioInstance *instance)
{
    return sio_library_of(instance)->scratch;
}

/* A reader of a parameter's built-in value, which lasts until the next release. */
SIO_API SioReader *sio_library_reader(SioInstance *instance, const char *bytes, size_t size);
