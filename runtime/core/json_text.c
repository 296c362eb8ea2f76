#include "runtime/core/json_text.h"

#include "runtime/core/calendar.h"
#include "runtime/core/number.h"
#include "runtime/core/text.h"

SIO_API void sio_write_int(SioWriter *writer, int64_t value)
{
    sio_writer_commit(writer, sio_print_int(sio_writer_reserve(writer, SIO_NUMBER_SIZE), value));
}

SIO_API void sio_write_float(SioWriter *writer, double value)
{
    sio_writer_commit(writer, sio_print_float(sio_writer_reserve(writer, SIO_NUMBER_SIZE), value));
}

SIO_API void sio_write_bool(SioWriter *writer, bool value)
{
    sio_write_literal(writer, value ? "true" : "false", value ? 4 : 5);
}

SIO_API void sio_write_time(SioWriter *writer, int64_t time)
{
    char *out = sio_writer_reserve(writer, SIO_TIME_SIZE + 2);
    *out++ = '"';
    out = sio_print_time(out, time);
    *out++ = '"';
    sio_writer_commit(writer, out);
}

static SIO_COLD void sio_write_escape(SioWriter *writer, char byte)
{
    static const char special[] = "\"\\\b\f\n\r\t", letters[] = "\"\\bfnrt", hex[] = "0123456789abcdef";
    const char *found = memchr(special, byte, sizeof special - 1);
    if (found)
        sio_write_literal(writer, (char[]){'\\', letters[found - special]}, 2);
    else
        sio_write_literal(writer, (char[]){'\\', 'u', '0', '0', hex[byte >> 4 & 15], hex[byte & 15]}, 6);
}

static SIO_NOINLINE void sio_write_any_string(SioWriter *writer, SioSlice text)
{
    sio_write_byte(writer, '"');
    int64_t written = 0;
    for (int64_t index = 0; index < text.length; index++) {
        char byte = text.start[index];
        if ((unsigned char)byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        sio_write_literal(writer, text.start + written, (size_t)(index - written));
        sio_write_escape(writer, byte);
        written = index + 1;
    }
    if (written < text.length)
        sio_write_literal(writer, text.start + written, (size_t)(text.length - written));
    sio_write_byte(writer, '"');
}

static inline uint64_t sio_flag_escaped(uint64_t word)
{
    return sio_flag_below(word, ' ') | sio_flag_equal(word, '"') | sio_flag_equal(word, '\\');
}

SIO_API void sio_write_string(SioWriter *writer, SioSlice text)
{
    SioShortText few = sio_short_text(text);
    if (sio_flag_escaped(few.covers[0]) | sio_flag_escaped(few.covers[1])) {
        sio_write_any_string(writer, text);
        return;
    }
    char *out = sio_writer_reserve(writer, sizeof few.words + 2);
    sio_store_word(out + 1, few.words[0]);
    sio_store_word(out + 9, few.words[1]);
    out[0] = out[text.length + 1] = '"';
    sio_writer_commit(writer, out + text.length + 2);
}

SIO_API void sio_write_bytes(SioWriter *writer, SioSlice bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *out = sio_writer_reserve(writer, (size_t)bytes.length / 3 * 4 + 6);
    *out++ = '"';
    for (int64_t first = 0; first < bytes.length; first += 3) {
        uint32_t bits = 0;
        for (int64_t index = first; index < first + 3; index++)
            bits = bits << 8 | (index < bytes.length ? (unsigned char)bytes.start[index] : 0U);
        for (int place = 0; place < 4; place++)
            *out++ = (char)(first + place <= bytes.length ? digits[bits >> (18 - 6 * place) & 63] : '=');
    }
    *out++ = '"';
    sio_writer_commit(writer, out);
}

SIO_API void sio_write_null(SioWriter *writer)
{
    sio_write_text(writer, sio_text_of("null"));
}

SIO_API void sio_write_open(SioWriter *writer, bool is_object, int64_t count)
{
    (void)count;
    sio_write_byte(writer, is_object ? '{' : '[');
}

SIO_API void sio_write_separator(SioWriter *writer, int64_t index)
{
    if (index > 0)
        sio_write_byte(writer, ',');
}

SIO_API void sio_write_colon(SioWriter *writer)
{
    sio_write_byte(writer, ':');
}

SIO_API void sio_write_close(SioWriter *writer, bool is_object)
{
    sio_write_byte(writer, is_object ? '}' : ']');
}
