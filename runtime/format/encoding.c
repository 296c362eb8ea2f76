#include "runtime/format/encoding.h"

#include "runtime/core/feature.h"
#include "runtime/core/text.h"

#include <errno.h>

/* A static node does not link these, since there they could load no encoding. */
#pragma weak iconv_open
#pragma weak iconv
#pragma weak iconv_close

enum { SIO_REPLACEMENT = 0xFFFD, SIO_TELLING_SIZE = 4 };

SIO_API const char *sio_decoder_set_encoding(SioDecoder *decoder, const char *name)
{
    static const unsigned char encodings[] = {SIO_ENCODING_OTHER,   SIO_ENCODING_UTF8,   SIO_ENCODING_UTF8,
                                              SIO_ENCODING_LATIN1,  SIO_ENCODING_LATIN1, SIO_ENCODING_LATIN1,
                                              SIO_ENCODING_LATIN1,  SIO_ENCODING_LATIN1, SIO_ENCODING_UTF16,
                                              SIO_ENCODING_UTF16LE, SIO_ENCODING_UTF16BE};
    SioEncoding encoding =
        encodings[1 + sio_text_among(sio_text_of(name), "utf-8 utf8 latin-1 latin1 iso-8859-1 windows-1252 "
                                                        "cp1252 utf-16 utf-16le utf-16be ")];
    if (encoding == SIO_ENCODING_OTHER && !(SIO_HAS(SPELLINGS) && iconv_open))
        return "this node has only utf-8, latin-1, windows-1252 and utf-16; for others, link it dynamically";
    if (encoding == SIO_ENCODING_OTHER && (!*name || (intptr_t)(decoder->converter = iconv_open("UTF-8", name)) == -1))
        return "give utf-8, latin-1, windows-1252, utf-16, or another that `iconv -l` lists on this machine";
    decoder->encoding = encoding;
    return NULL;
}

SIO_API void sio_decoder_release(SioDecoder *decoder)
{
    if (SIO_HAS(SPELLINGS) && decoder->encoding == SIO_ENCODING_OTHER)
        iconv_close(decoder->converter);
}

static const char *sio_foreign_start(const char *bytes, size_t size)
{
    static const char compressed[][SIO_TELLING_SIZE + 1] = {"\x1F\x8B\x08", "\x28\xB5\x2F\xFD", "\xFD\x37zX",
                                                            "\x04\x22M\x18", "BZh9"};
    if (size < SIO_TELLING_SIZE)
        return NULL;
    for (size_t index = 0; index < SIO_COUNT(compressed); index++)
        if (memcmp(bytes, compressed[index], strlen(compressed[index])) == 0)
            return "this is compressed; only a file whose name ends in .gz is unpacked, so rename it, or unpack it "
                   "into a "
                   "pipe, as in `zcat FILE | NODE --in '-?format=csv'`";
    if (memcmp(bytes, "PK\3\4", SIO_TELLING_SIZE) == 0)
        return "this is a compressed zip archive or a spreadsheet's own file; unpack it, or save it as CSV";
    if (memcmp(bytes, "\xFF\xFE\0\0", SIO_TELLING_SIZE) == 0 || memcmp(bytes, "\0\0\xFE\xFF", SIO_TELLING_SIZE) == 0)
        return "this is UTF-32; set encoding=utf-32";
    bool alternates = !bytes[0] != !bytes[1] && !bytes[0] == !bytes[2] && !bytes[1] == !bytes[3];
    return alternates ? "this looks like UTF-16 without a byte-order mark; set encoding=utf-16" : NULL;
}

/* Returns the size of the byte-order mark. If an option says only UTF-16, the first character's zero byte shows more.
 */
static size_t sio_read_mark(SioDecoder *decoder, const char *bytes, size_t size)
{
    SioEncoding encoding = decoder->encoding;
    if (size >= 3 && memcmp(bytes, "\xEF\xBB\xBF", 3) == 0 && encoding <= SIO_ENCODING_UTF8)
        return 3;
    if (size < 2 ||
        (encoding ? encoding < SIO_ENCODING_UTF16 || encoding == SIO_ENCODING_OTHER : decoder->starts_mid_way))
        return 0;
    bool is_big = memcmp(bytes, "\xFE\xFF", 2) == 0, is_marked = is_big || memcmp(bytes, "\xFF\xFE", 2) == 0;
    if (is_marked || encoding == SIO_ENCODING_UTF16)
        decoder->encoding = is_big || !bytes[0] ? SIO_ENCODING_UTF16BE : SIO_ENCODING_UTF16LE;
    return is_marked ? 2 : 0;
}

/* A byte that it cannot convert becomes one that is not UTF-8, so that its row is rejected. */
static void sio_convert(SioDecoder *decoder, SioWriter *text, size_t from, bool is_last)
{
    SioWriter bytes = {0};
    sio_write_literal(&bytes, text->start + from, text->size - from);
    text->size = from;
    char *next = bytes.start;
    size_t left = bytes.size;
    for (int error = 0; left > 0 && (error != EINVAL || is_last);) {
        size_t room = 4 * left + SIO_TELLING_SIZE;
        char *out = sio_writer_reserve(text, room + 1);
        error = iconv(decoder->converter, &next, &left, &out, &room) == (size_t)-1 ? errno : 0;
        if (error == EILSEQ || (error == EINVAL && is_last)) {
            *out++ = '\xFF';
            next++;
            left--;
        }
        sio_writer_commit(text, out);
    }
    sio_write_literal(text, next, decoder->held = left);
    sio_writer_release(&bytes);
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
static void sio_transcode(SioDecoder *decoder, SioWriter *text, size_t from, bool is_last)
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
static void sio_mend_line_ends(SioDecoder *decoder, char *text, size_t size)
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

SIO_API const char *sio_decode(SioDecoder *decoder, SioWriter *text, size_t fresh, bool is_last)
{
    size_t from = text->size - fresh - decoder->held;
    const char *problem = NULL;
    decoder->held = 0;
    if (!decoder->has_started) {
        if (text->size < SIO_TELLING_SIZE && !is_last && !memchr(text->start, '\n', text->size)) {
            decoder->held = text->size;
            return NULL;
        }
        decoder->has_started = true;
        if (decoder->encoding <= SIO_ENCODING_LATIN1 && !decoder->starts_mid_way)
            problem = sio_foreign_start(text->start, text->size);
        sio_writer_drop_front(text, problem ? 0 : sio_read_mark(decoder, text->start, text->size));
    }
    if (SIO_HAS(SPELLINGS) && decoder->encoding > SIO_ENCODING_UTF8)
        (decoder->encoding == SIO_ENCODING_OTHER ? sio_convert : sio_transcode)(decoder, text, from, is_last);
    if (text->size > decoder->held && (!decoder->knows_line_end || decoder->ends_lines_with_cr))
        sio_mend_line_ends(decoder, text->start, text->size - decoder->held);
    return problem;
}
