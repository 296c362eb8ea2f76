#include "runtime/decoder.h"

#include "runtime/feature.h"
#include "runtime/text.h"

enum { SIO_REPLACEMENT = 0xFFFD };

/* Returns the size of the byte-order mark. Without one, UTF-16 shows by the zero byte of its first character. */
static SIO_COLD size_t sio_detect_start(SioDecoder *decoder, const char *bytes, size_t size)
{
    decoder->has_started = true;
    if (size >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 && decoder->encoding <= SIO_ENCODING_UTF8) {
        decoder->encoding = SIO_ENCODING_UTF8;
        return 3;
    }
    if (size < 2 || decoder->encoding == SIO_ENCODING_UTF8 || decoder->encoding == SIO_ENCODING_LATIN1 ||
        (!decoder->encoding && decoder->never_guesses_utf16))
        return 0;
    bool is_big = memcmp(bytes, "\xFE\xFF", 2) == 0, is_marked = is_big || memcmp(bytes, "\xFF\xFE", 2) == 0;
    if (is_marked || decoder->encoding == SIO_ENCODING_UTF16 || (!decoder->encoding && !bytes[0] != !bytes[1]))
        decoder->encoding = is_big || !bytes[0] ? SIO_ENCODING_UTF16BE : SIO_ENCODING_UTF16LE;
    return is_marked ? 2 : 0;
}

static size_t sio_count_ascii(const char *bytes, size_t size)
{
    size_t count = 0;
    for (; size - count >= 256; count += 256) {
        uint64_t bits __attribute__((vector_size(16))) = {0}, some __attribute__((vector_size(16)));
#pragma GCC unroll 16
        for (size_t at = 0; at < 256; at += sizeof some) {
            memcpy(&some, bytes + count + at, sizeof some);
            bits |= some;
        }
        if ((bits[0] | bits[1]) & SIO_EACH_BYTE(0x80))
            break;
    }
    while (count < size && !(bytes[count] & 0x80))
        count++;
    return count;
}

/* Latin-1 text all but never holds a well-formed UTF-8 character, so one of those decides. */
static SIO_COLD SioEncoding sio_guess_encoding(const char *bytes, size_t size, bool is_last)
{
    for (size_t index = 0; index < size; index++)
        if (sio_utf8_length(bytes + index, bytes + size) > 1)
            return SIO_ENCODING_UTF8;
    bool may_be_cut = size < 4 && !is_last && bytes[size - 1] & 0x80;
    return may_be_cut ? SIO_ENCODING_UNKNOWN : SIO_ENCODING_LATIN1;
}

static uint32_t sio_from_latin1(unsigned char byte)
{
    static const uint16_t extras[32] = {0x20AC, 0x81,   0x201A, 0x192,  0x201E, 0x2026, 0x2020, 0x2021,
                                        0x2C6,  0x2030, 0x160,  0x2039, 0x152,  0x8D,   0x17D,  0x8F,
                                        0x90,   0x2018, 0x2019, 0x201C, 0x201D, 0x2022, 0x2013, 0x2014,
                                        0x2DC,  0x2122, 0x161,  0x203A, 0x153,  0x9D,   0x17E,  0x178};
    return byte >= 0x80 && byte < 0xA0 ? extras[byte - 0x80] : byte;
}

/* Returns the size of the character, or 0 if it is cut short. */
static size_t sio_next_character(SioEncoding encoding, const unsigned char *bytes, size_t size, uint32_t *code)
{
    if (encoding == SIO_ENCODING_LATIN1) {
        *code = sio_from_latin1(*bytes);
        return 1;
    }
    int high = encoding == SIO_ENCODING_UTF16LE;
    if (size < 2 || (size < 4 && bytes[high] >> 2 == 0xD8 >> 2))
        return 0;
    *code = (uint32_t)bytes[high] << 8 | bytes[!high];
    if (bytes[high] >> 2 == 0xD8 >> 2 && bytes[2 + high] >> 2 == 0xDC >> 2) {
        *code = 0x10000 + ((*code & 0x3FF) << 10) + ((bytes[2 + high] & 3U) << 8 | bytes[2 + !high]);
        return 4;
    }
    if (bytes[high] >> 3 == 0xD8 >> 3)
        *code = SIO_REPLACEMENT;
    return 2;
}

/* The bytes are first moved far enough on that their UTF-8, up to three times as long, never catches up. */
static SIO_COLD void sio_transcode(SioDecoder *decoder, SioWriter *text, size_t from, bool is_last)
{
    size_t size = text->size - from, length;
    sio_writer_reserve(text, 2 * size);
    char *out = text->start + from;
    const unsigned char *next = memmove(out + 2 * size, out, size);
    for (uint32_t code; size > 0 && (length = sio_next_character(decoder->encoding, next, size, &code)) > 0;) {
        out = sio_utf8_encode(out, code);
        next += length;
        size -= length;
    }
    decoder->held = is_last ? 0 : size;
    memmove(out, next, size);
    sio_writer_commit(text, is_last && size > 0 ? sio_utf8_encode(out, SIO_REPLACEMENT) : out + size);
}

/* Lines end with a bare CR if the first ones do, and there is no LF in sight. */
static SIO_COLD void sio_mend_line_ends(SioDecoder *decoder, char *text, size_t size)
{
    if (!decoder->knows_line_end) {
        bool has_lf = memchr(text, '\n', size);
        decoder->ends_lines_with_cr = !has_lf && memchr(text, '\r', size - 1);
        decoder->knows_line_end = has_lf || decoder->ends_lines_with_cr;
    }
    for (size_t index = 0; decoder->ends_lines_with_cr && index < size; index++)
        if (text[index] == '\r')
            text[index] = '\n';
}

SIO_API void sio_decode(SioDecoder *decoder, SioWriter *text, size_t fresh, bool is_last)
{
    size_t from = text->size - fresh - decoder->held;
    decoder->held = 0;
    if (!decoder->has_started) {
        if (text->size < 3 && !is_last && !memchr(text->start, '\n', text->size)) {
            decoder->held = text->size;
            return;
        }
        sio_writer_drop_front(text, sio_detect_start(decoder, text->start, text->size));
        if (!decoder->encoding && decoder->never_guesses_latin1)
            decoder->encoding = SIO_ENCODING_UTF8;
    }
    if (!decoder->encoding) {
        from += sio_count_ascii(text->start + from, text->size - from);
        if (from < text->size &&
            !(decoder->encoding = sio_guess_encoding(text->start + from, text->size - from, is_last)))
            decoder->held = text->size - from;
    }
    if (SIO_HAS(SPELLINGS) && decoder->encoding > SIO_ENCODING_UTF8)
        sio_transcode(decoder, text, from, is_last);
    if (text->size > decoder->held && (!decoder->knows_line_end || decoder->ends_lines_with_cr))
        sio_mend_line_ends(decoder, text->start, text->size - decoder->held);
}
