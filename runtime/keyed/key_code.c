#include "runtime/keyed/key_code.h"

#include "runtime/core/text.h"

#include <math.h>

#define SIO_SIGN_BIT (UINT64_C(1) << 63)

SIO_API void sio_put_key_count(SioWriter *writer, int64_t count)
{
    sio_write_byte(writer, (char)(count < SIO_KEY_LONG_COUNT ? count : SIO_KEY_LONG_COUNT));
    if (count >= SIO_KEY_LONG_COUNT)
        sio_put_key_int(writer, count);
}

SIO_API void sio_put_key_float(SioWriter *writer, double value)
{
    uint64_t bits = 0;
    if (value != 0)
        memcpy(&bits, &value, sizeof bits);
    sio_put_key_bits(writer, isnan(value) ? UINT64_MAX : bits & SIO_SIGN_BIT ? ~bits : bits | SIO_SIGN_BIT);
}

SIO_API SIO_NOINLINE void sio_put_key_any_text(SioWriter *writer, SioSlice text)
{
    char *out = sio_writer_reserve(writer, 2 * (size_t)text.length + 1);
    int64_t i = 0;
    for (; i + 8 <= text.length && !sio_flag_below(sio_load_word(text.start + i), SIO_KEY_ESCAPE + 1); i += 8, out += 8)
        memcpy(out, text.start + i, 8);
    for (; i < text.length; i++) {
        bool is_escaped = (unsigned char)text.start[i] <= SIO_KEY_ESCAPE;
        if (is_escaped)
            *out++ = SIO_KEY_ESCAPE;
        *out++ = (char)(text.start[i] + is_escaped);
    }
    *out++ = 0;
    sio_writer_commit(writer, out);
}

static uint64_t sio_get_key_bits(SioReader *reader)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < sizeof bits; i++)
        bits = bits << 8 | (unsigned char)*reader->next++;
    return bits;
}

SIO_API int64_t sio_get_key_int(SioReader *reader)
{
    return (int64_t)(sio_get_key_bits(reader) ^ SIO_SIGN_BIT);
}

SIO_API int64_t sio_get_key_tag(SioReader *reader, int64_t limit)
{
    int64_t tag = (unsigned char)*reader->next++;
    return limit > SIO_KEY_LONG_COUNT && tag == SIO_KEY_LONG_COUNT ? sio_get_key_int(reader) : tag;
}

SIO_API double sio_get_key_float(SioReader *reader)
{
    uint64_t bits = sio_get_key_bits(reader);
    bits = bits & SIO_SIGN_BIT ? bits ^ SIO_SIGN_BIT : ~bits;
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

SIO_API SioSlice sio_get_key_text(SioInstance *instance, SioReader *reader)
{
    size_t size = 0;
    uint64_t flags = 0;
    for (; !flags && reader->end - reader->next - (ptrdiff_t)size >= 8; size += flags ? sio_first_flag(flags) : 8)
        flags = sio_flag_below(sio_load_word(reader->next + size), SIO_KEY_ESCAPE + 1);
    while ((unsigned char)reader->next[size] > SIO_KEY_ESCAPE)
        size++;
    bool has_escape = reader->next[size];
    size += has_escape ? strlen(reader->next + size) : 0;
    SioSlice text = sio_slice_from_bytes(instance, reader->next, size);
    reader->next += size + 1;
    if (SIO_LIKELY(!has_escape))
        return text;
    text.length = 0;
    for (size_t i = 0; text.start && i < size; i++)
        text.start[text.length++] = (char)(text.start[i] == SIO_KEY_ESCAPE ? text.start[++i] - 1 : text.start[i]);
    return text;
}
