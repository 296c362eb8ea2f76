/* Turns a source's bytes into UTF-8 whose lines end with LF or CRLF, working out their encoding if need be. */
#pragma once

#include "runtime/writer.h"

typedef enum {
    SIO_ENCODING_UNKNOWN, /* It has all been ASCII so far. */
    SIO_ENCODING_UTF8,
    SIO_ENCODING_LATIN1, /* Read as Windows-1252, which gives letters to its control codes. */
    SIO_ENCODING_UTF16,  /* In a byte order that is not yet known. */
    SIO_ENCODING_UTF16LE,
    SIO_ENCODING_UTF16BE,
} SioEncoding;

/* Zeroed, it detects everything. */
typedef struct {
    SioEncoding encoding;
    bool never_guesses_latin1, never_guesses_utf16;
    bool has_started, knows_line_end, ends_lines_with_cr;
    size_t held; /* The last bytes of the text, which cannot be decoded until more come. */
} SioDecoder;

/* Decodes, in place, the held bytes and the `fresh` ones after them at the end of the text. */
SIO_API void sio_decode(SioDecoder *decoder, SioWriter *text, size_t fresh, bool is_last);
