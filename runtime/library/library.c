#include "runtime/library/library.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/text.h"
#include "runtime/library/packet.h"

enum { SIO_SAVED_MAGIC = 0x4C6F6973 /* "sioL" */, SIO_SAVED_VERSION = 1, SIO_NODE_ALIGNMENT = 8 };

struct SioScratch {
    SioScratch *next;
    size_t size;
};

_Static_assert(sizeof(SioLibrary) + SIO_NODE_ALIGNMENT + 2 * SIO_BLOCK_GRAIN(sizeof(void *)) <=
                   SIO_LIBRARY_SIZE(sizeof(void *)),
               "SIO_LIBRARY_SIZE is too small");
#ifdef SIO_IS_LIBRARY
_Static_assert(sizeof(SioInstance) <= SIO_INSTANCE_SIZE(sizeof(void *)), "SIO_INSTANCE_SIZE is too small");
#endif

static void *sio_library_resize(void *library, void *memory, size_t size, size_t wanted)
{
    ((SioLibrary *)library)->last_resized = memory;
    return sio_region_resize(&((SioLibrary *)library)->region, memory, size, wanted);
}

static void sio_library_fail(void *context, const char *message)
{
    (void)message;
    SioLibrary *library = context;
    library->status = SIO_LIBRARY_OUT_OF_MEMORY;
    longjmp(*library->escape, 1);
}

SIO_API void *sio_library_place(void *memory, size_t size, size_t own_size)
{
    size_t skipped = -(uintptr_t)memory % SIO_NODE_ALIGNMENT;
    if (!memory || size < skipped + own_size)
        return NULL;
    SioLibrary *library = memset((char *)memory + skipped, 0, own_size);
    library->memory = (char *)library + own_size;
    library->size = size - skipped - own_size;
    return library;
}

/* The report of the stack finds the entries through this function's name, so it must stay whole. */
SIO_API SIO_NOINLINE int sio_library_call(SioLibrary *library, SioLibraryEntry *entry, const void *argument)
{
    if (library->is_busy)
        return SIO_LIBRARY_BUSY;
    if (library->status == SIO_LIBRARY_OUT_OF_MEMORY)
        return SIO_LIBRARY_OUT_OF_MEMORY;
    jmp_buf escape;
    library->escape = &escape;
    library->is_busy = true;
    library->status = SIO_LIBRARY_OK;
    if (!setjmp(escape))
        entry(library->instance->state, (void *)argument);
    library->escape = NULL;
    library->is_busy = false;
    return (int)library->status;
}

SIO_API int sio_library_start(SioLibrary *library, SioLibraryEntry *start)
{
    if (library->is_busy)
        return SIO_LIBRARY_BUSY;
    *library = (SioLibrary){.options = library->options, .memory = library->memory, .size = library->size};
    library->now = INT64_MIN;
    sio_region_start(&library->region, library->memory, library->size);
    library->instance = sio_instance_create(
        &(SioHost){sio_library_resize, .fail = sio_library_fail, .context = library, .seed = (uintptr_t)library});
    library->status = library->instance ? SIO_LIBRARY_OK : SIO_LIBRARY_OUT_OF_MEMORY;
    int status = sio_library_call(library, start, library->instance);
    library->first_allocations = library->region.allocations;
    library->status = status == SIO_LIBRARY_OK ? SIO_LIBRARY_OK : SIO_LIBRARY_OUT_OF_MEMORY;
    return status;
}

/* Saved states */

typedef struct {
    SioWriter writer;
    SioLibraryEntry *save;
    uint64_t identity;
} SioSaving;

static void sio_entry_write_state(void *program, void *argument)
{
    SioSaving *saving = argument;
    SioWriter *writer = &saving->writer;
    sio_put_fixed(writer, SIO_SAVED_MAGIC, 4);
    sio_put_fixed(writer, SIO_SAVED_VERSION, 1);
    sio_put_fixed(writer, saving->identity, 8);
    sio_put_int(writer, sio_library_now(writer->instance));
    saving->save(program, writer);
    sio_put_fixed(writer, sio_small_crc32c(0, writer->start, writer->size), SIO_CHECKSUM_SIZE);
}

/* The writer starts on the host's buffer, and moves to the heap only if it comes near the end of that. If it finds no
 * room there, and nothing else was left half made, the node is as it was and only the buffer is at fault. */
SIO_API int sio_library_save(SioLibrary *library, SioLibraryEntry *save, uint64_t identity, void *buffer,
                             size_t capacity, size_t *size)
{
    SioSaving saving = {{capacity ? buffer : NULL, 0, buffer ? capacity : 0, library->instance}, save, identity};
    SioWriter *writer = &saving.writer;
    size_t used = library->region.used;
    library->last_resized = library;
    int status = sio_library_call(library, sio_entry_write_state, &saving);
    bool is_cramped = status == SIO_LIBRARY_OUT_OF_MEMORY && library->last_resized == writer->start;
    *size = is_cramped ? 2 * writer->capacity + SIO_SAVED_OVERHEAD : writer->size;
    if (!is_cramped && (status != SIO_LIBRARY_OK || writer->start == buffer))
        return status;
    bool fits = !is_cramped && buffer && writer->start && *size <= capacity;
    if (fits)
        memcpy(buffer, writer->start, *size);
    sio_writer_release(writer);
    if (is_cramped && library->region.used != used)
        return status;
    library->status = SIO_LIBRARY_OK;
    return fits ? SIO_LIBRARY_OK : SIO_LIBRARY_TOO_SMALL;
}

static int sio_check_saved(SioReader *reader, uint64_t identity, const char *bytes, size_t size)
{
    uint32_t crc;
    if (!bytes || size < sizeof crc)
        return SIO_LIBRARY_DAMAGED;
    *reader = (SioReader){.next = bytes, .end = bytes + size - sizeof crc};
    memcpy(&crc, reader->end, sizeof crc);
    if (crc != sio_small_crc32c(0, bytes, size - sizeof crc) || sio_get_fixed(reader, 4) != SIO_SAVED_MAGIC)
        return SIO_LIBRARY_DAMAGED;
    bool is_ours = sio_get_fixed(reader, 1) == SIO_SAVED_VERSION && sio_get_fixed(reader, 8) == identity;
    return is_ours ? SIO_LIBRARY_OK : SIO_LIBRARY_OTHER_PROGRAM;
}

SIO_API int sio_library_restore(SioLibrary *library, SioLibraryEntry *start, SioLibraryEntry *load, uint64_t identity,
                                const void *bytes, size_t size)
{
    SioReader reader;
    int status = sio_check_saved(&reader, identity, bytes, size);
    if (status == SIO_LIBRARY_OK)
        status = sio_library_start(library, start);
    if (status != SIO_LIBRARY_OK)
        return status;
    library->now = sio_get_int(&reader);
    status = sio_library_call(library, load, &reader);
    library->first_allocations = library->region.allocations;
    if (status != SIO_LIBRARY_OK || (!reader.has_failed && reader.next == reader.end))
        return status;
    sio_library_start(library, start);
    return SIO_LIBRARY_DAMAGED;
}

/* Time */

SIO_API void sio_library_note_late(SioInstance *instance)
{
    sio_library_of(instance)->late++;
    sio_library_of(instance)->status = SIO_LIBRARY_LATE;
}

SIO_API void sio_library_note_gap(SioInstance *instance, int64_t windows)
{
    sio_library_of(instance)->skipped_windows += (uint64_t)windows;
}

SIO_API int64_t sio_library_set_now(SioInstance *instance, int64_t now)
{
    int64_t before = sio_library_now(instance);
    sio_library_of(instance)->now = now;
    return before == INT64_MIN ? now : before;
}

SIO_API bool sio_library_step_moves(int64_t from, int64_t to, int64_t latest)
{
    const uint64_t day = 86400 * SIO_SECOND;
    return (uint64_t)latest - (uint64_t)from + day < 2 * day && (uint64_t)to - (uint64_t)from > day;
}

/* Values */

SIO_API SioSlice sio_library_lend(SioInstance *instance, const char *bytes, size_t size, bool is_text)
{
    SioSlice slice = sio_slice_literal(bytes, (int64_t)size);
    if (size == 0)
        return (SioSlice){0};
    if (bytes && (!is_text || sio_text_validity(slice)))
        return slice;
    sio_library_refuse(instance, SIO_LIBRARY_INVALID);
    return (SioSlice){0};
}

SIO_API SioSlice sio_library_copy(SioInstance *instance, const char *bytes, size_t size, bool is_text)
{
    return sio_slice_from_bytes(instance, bytes, (size_t)sio_library_lend(instance, bytes, size, is_text).length);
}

SIO_API void *sio_library_scratch(SioInstance *instance, size_t count, size_t size)
{
    if (count > SIZE_MAX / 2 / size)
        sio_instance_is_full(instance);
    SioScratch *scratch = sio_allocate(instance, sizeof *scratch + count * size);
    *scratch = (SioScratch){sio_library_mark(instance), sizeof *scratch + count * size};
    sio_library_of(instance)->scratch = scratch;
    return scratch + 1;
}

SIO_API void sio_library_release(SioInstance *instance, const SioScratch *mark)
{
    for (SioScratch *scratch; (scratch = sio_library_mark(instance)) != mark;) {
        sio_library_of(instance)->scratch = scratch->next;
        sio_free(instance, scratch, scratch->size);
    }
}

SIO_API SioReader *sio_library_reader(SioInstance *instance, const char *bytes, size_t size)
{
    SioReader *reader = sio_library_scratch(instance, 1, sizeof *reader);
    *reader = (SioReader){.next = bytes, .end = bytes + size};
    return reader;
}
