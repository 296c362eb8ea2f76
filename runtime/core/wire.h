/* The wire format: how values are encoded on a link. Puts borrow their slices. Gets check their bounds, and failure is
 * sticky: after it each gives zero or an empty slice, so the caller checks only once, at the end. */
#pragma once

#include "runtime/core/writer.h"

typedef struct {
    const char *next, *end;
    bool has_failed;
    bool is_repeat;     /* The value is one that a link has already delivered. */
    uint8_t version;    /* Of the stored data that it reads; 0 for the present one. */
    const bool *absent; /* See migration.h. May be NULL. */
} SioReader;

/* Whether it has what that version of a stored format added. */
SIO_INLINE bool sio_reads_version(const SioReader *reader, int version)
{
    return !reader->version || reader->version >= version;
}

/* Whether each key's saved state includes the state of the inner operator with that number. */
SIO_INLINE bool sio_get_has_member(const SioReader *reader, int64_t member)
{
    return !reader->absent || !reader->absent[member];
}

enum { SIO_VARINT_SIZE = 10 };

SIO_INLINE uint64_t sio_zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

SIO_INLINE int64_t sio_unzigzag(uint64_t bits)
{
    return (int64_t)(bits >> 1 ^ (0 - (bits & 1)));
}

/* A constructor's tag, a Bool or a count: seven bits to a byte, lowest first. */
SIO_INLINE void sio_put_count(SioWriter *writer, int64_t count)
{
    char *out = sio_writer_reserve(writer, SIO_VARINT_SIZE);
    uint64_t bits = (uint64_t)count;
    for (; bits >= 0x80; bits >>= 7)
        *out++ = (char)(bits | 0x80);
    *out++ = (char)bits;
    sio_writer_commit(writer, out);
}

/* An Int or a Time. */
SIO_INLINE void sio_put_int(SioWriter *writer, int64_t value)
{
    sio_put_count(writer, (int64_t)sio_zigzag(value));
}

SIO_API void sio_put_float(SioWriter *writer, double value);
SIO_API void sio_put_text(SioWriter *writer, SioSlice text);

SIO_INLINE bool sio_get_failed(const SioReader *reader)
{
    return reader->has_failed;
}

/* Whether a value from a link must be released rather than emitted, because it is malformed or a duplicate. */
SIO_INLINE bool sio_get_unwanted(const SioReader *reader)
{
    return reader->has_failed || reader->is_repeat;
}

SIO_INLINE SioReader sio_reader_of(const SioWriter *writer, size_t offset)
{
    return writer->start ? (SioReader){.next = writer->start + offset, .end = writer->start + writer->size}
                         : (SioReader){0};
}

/* Fails, and returns 0. */
SIO_API int64_t sio_get_fail(SioReader *reader);

SIO_INLINE uint64_t sio_get_varint(SioReader *reader)
{
    uint64_t bits = 0;
    const char *next = reader->next;
    for (int shift = 0; next < reader->end && shift < 64; shift += 7) {
        bits |= (uint64_t)(*next & 0x7F) << shift;
        if (!(*next++ & 0x80)) {
            reader->next = next;
            return bits;
        }
    }
    return (uint64_t)sio_get_fail(reader);
}

SIO_INLINE int64_t sio_get_int(SioReader *reader)
{
    return sio_unzigzag(sio_get_varint(reader));
}

/* Fails unless the tag is below `limit`. */
SIO_INLINE int64_t sio_get_tag(SioReader *reader, int64_t limit)
{
    uint64_t tag = sio_get_varint(reader);
    return tag < (uint64_t)limit ? (int64_t)tag : sio_get_fail(reader);
}

/* Fails unless that many items, of at least `item_size` bytes each on the wire (0 or 1 will do), could follow. */
SIO_API int64_t sio_get_count(SioReader *reader, size_t item_size);
SIO_API double sio_get_float(SioReader *reader);
SIO_API SioSlice sio_get_text(SioInstance *instance, SioReader *reader); /* Owned. */
SIO_API SioSlice sio_get_view(SioReader *reader); /* The same, but borrowed from the reader's bytes. */

/* Whole numbers of a fixed width, lowest byte first. */
SIO_API void sio_put_fixed(SioWriter *writer, uint64_t value, size_t width);
SIO_API uint64_t sio_get_fixed(SioReader *reader, size_t width);
