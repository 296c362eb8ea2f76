#include "runtime/core/text.h"

#include "runtime/core/number.h"

SIO_API int64_t sio_text_compare(SioSlice left, SioSlice right)
{
    int64_t shared = left.length < right.length ? left.length : right.length;
    int order = shared > 0 ? memcmp(left.start, right.start, (size_t)shared) : 0;
    return order ? (order > 0) - (order < 0) : (left.length > right.length) - (left.length < right.length);
}

SIO_API int64_t sio_text_find(int64_t start, SioSlice needle, SioSlice text)
{
    start = start > 0 ? start : 0;
    if (start > text.length - needle.length)
        return -1;
    if (needle.length == 0)
        return start;
    size_t size = (size_t)(text.length - start);
    const char *found = needle.length == 1 ? memchr(text.start + start, *needle.start, size)
                                           : memmem(text.start + start, size, needle.start, (size_t)needle.length);
    return found ? found - text.start : -1;
}

SIO_API bool sio_text_to_int(SioSlice text, int64_t *result)
{
    bool is_negative = text.length > 0 && *text.start == '-';
    int64_t first = is_negative || (text.length > 0 && *text.start == '+');
    uint64_t size = 0;
    for (int64_t index = first; index < text.length; index++) {
        if (!sio_is_digit(text.start[index]) || size > INT64_MAX / 10)
            return false;
        size = size * 10 + (uint64_t)(text.start[index] - '0');
    }
    *result = (int64_t)(is_negative ? 0 - size : size);
    return text.length > first && size <= (uint64_t)INT64_MAX + is_negative;
}

SIO_API bool sio_text_to_float(SioSlice text, double *result)
{
    SioDecimal decimal;
    return text.length > 0 && sio_scan_decimal(text.start, text.start + text.length, '.', &decimal) &&
           decimal.end == text.start + text.length && sio_decimal_to_float(&decimal, result);
}

static int sio_base64_digit(char byte)
{
    if (sio_is_letter(byte))
        return byte >= 'a' ? byte - 'a' + 26 : byte - 'A';
    if (sio_is_digit(byte))
        return byte - '0' + 52;
    return byte == '+' || byte == '-' ? 62 : byte == '/' || byte == '_' ? 63 : -1;
}

SIO_API bool sio_base64_decode(SioSlice text, char *bytes, int64_t *length)
{
    int64_t count = text.length;
    while (text.length % 4 == 0 && count > 0 && count > text.length - 2 && text.start[count - 1] == '=')
        count--;
    uint32_t bits = 0;
    *length = 0;
    for (int64_t index = 0; index < count; index++) {
        int digit = sio_base64_digit(text.start[index]);
        if (digit < 0)
            return false;
        bits = bits << 6 | (uint32_t)digit;
        if (index % 4 == 0)
            continue;
        if (bytes)
            bytes[*length] = (char)(bits >> (6 - 2 * (index % 4)));
        ++*length;
    }
    return count % 4 != 1;
}

SIO_API bool sio_bytes_from_base64(SioInstance *instance, SioSlice text, SioSlice *result)
{
    int64_t length;
    if (!sio_base64_decode(text, NULL, &length))
        return false;
    *result = sio_slice_reserve(instance, length, sio_byte_items());
    if (result->buffer) {
        sio_base64_decode(text, result->start, &result->length);
        result->buffer->high += length;
    }
    return true;
}

SIO_API size_t sio_utf8_length(const char *next, const char *end)
{
    unsigned lead = (unsigned char)*next;
    if (lead < 0x80)
        return 1;
    size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
    if (lead < 0xC2 || lead > 0xF4 || (size_t)(end - next) < length)
        return 0;
    uint32_t code = lead & (0x7FU >> length);
    for (size_t index = 1; index < length; index++) {
        if ((next[index] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (next[index] & 0x3F);
    }
    uint32_t least = length == 2 ? 0x80 : length == 3 ? 0x800 : 0x10000;
    return code >= least && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

SIO_API SIO_NOINLINE bool sio_utf8_is_valid(SioSlice text)
{
    for (int64_t index = 0; index < text.length;) {
        if (text.length - index >= 8 && (sio_load_word(text.start + index) & SIO_EACH_BYTE(0x80)) == 0) {
            index += 8;
            continue;
        }
        size_t length = sio_utf8_length(text.start + index, text.start + text.length);
        if (length == 0)
            return false;
        index += (int64_t)length;
    }
    return true;
}

SIO_API char *sio_utf8_encode(char *out, uint32_t code)
{
    int extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *out++ = (char)(extra == 0 ? code : 0xFF80U >> extra | code >> 6 * extra);
    while (extra-- > 0)
        *out++ = (char)(0x80 | (code >> 6 * extra & 0x3F));
    return out;
}

SIO_API SIO_NOINLINE SioSlice sio_text_trim(SioSlice text)
{
    for (; text.length > 0 && sio_is_space(*text.start); text.length--)
        text.start++;
    while (text.length > 0 && sio_is_space(text.start[text.length - 1]))
        text.length--;
    return sio_slice_literal(text.start, text.length);
}

SIO_API SIO_NOINLINE int sio_text_among(SioSlice text, const char *words)
{
    for (int place = 0; *words; place++, words = strchr(words, ' ') + 1) {
        int64_t same = 0;
        while (same < text.length && words[same] != ' ' && sio_to_lower(text.start[same]) == sio_to_lower(words[same]))
            same++;
        if (same == text.length && words[same] == ' ')
            return place;
    }
    return -1;
}
