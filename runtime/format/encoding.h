/* Turns a source's bytes into UTF-8 whose lines end with LF or CRLF. They are UTF-8 already, unless a byte-order mark
 * or an option says otherwise. The source owns its decoder and the text. */
#pragma once

#include "runtime/core/writer.h"

#include <iconv.h>

#define SIO_TEXT_IS_NOT_UTF8 "the text is not UTF-8; set encoding="

/* The ones with names here need no library, so that static nodes have them too. */
typedef enum {
    SIO_ENCODING_UNSET,
    SIO_ENCODING_UTF8,
    SIO_ENCODING_LATIN1, /* Read as Windows-1252, which gives letters to its control codes. */
    SIO_ENCODING_UTF16,  /* In a byte order that is not yet known. */
    SIO_ENCODING_UTF16LE,
    SIO_ENCODING_UTF16BE,
    SIO_ENCODING_OTHER,
} SioEncoding;

/* Zeroed, it has no option. Copies of it share its converter. */
typedef struct {
    SioEncoding encoding;
    iconv_t converter;   /* For SIO_ENCODING_OTHER. */
    bool starts_mid_way; /* As a device does, whose first bytes may be noise. */
    bool has_started, knows_line_end, ends_lines_with_cr;
    size_t held; /* The last bytes of the text, which cannot be decoded until more come. */
} SioDecoder;

/* Takes the value of encoding=. Returns NULL, or what is wrong with it. After that, the decoder must be released. */
SIO_API const char *sio_decoder_set_encoding(SioDecoder *decoder, const char *name);
SIO_API void sio_decoder_release(SioDecoder *decoder);

/* Decodes, in place, the held bytes and the `fresh` ones after them at the end of the text. Returns NULL; or, if the
 * first bytes show that it is no such text at all, what it is. */
SIO_API const char *sio_decode(SioDecoder *decoder, SioWriter *text, size_t fresh, bool is_last);
