#include "runtime/source_options.h"

#include "runtime/feature.h"
#include "runtime/text.h"

enum { SIO_LONGEST_ROW = 4 << 20, SIO_LEAST_ROW_LIMIT = 1 << 16, SIO_LONGEST_ROW_LIMIT = 1 << 28 };

/* 0 stands for none, so a limit of 0 becomes a nanosecond. */
static SIO_COLD int64_t sio_source_limit(const SioEndpoint *endpoint, const char *name)
{
    int64_t duration = sio_option_duration(endpoint, name);
    return duration > 0 ? duration : duration + 1;
}

SIO_API SIO_COLD void sio_source_read_options(SioSource *source)
{
    static const int64_t units[] = {0, SIO_SECOND, SIO_MILLISECOND, 1000, 1};
    static const unsigned char encodings[] = {SIO_ENCODING_UNKNOWN, SIO_ENCODING_UTF8,   SIO_ENCODING_UTF8,
                                              SIO_ENCODING_LATIN1,  SIO_ENCODING_LATIN1, SIO_ENCODING_LATIN1,
                                              SIO_ENCODING_LATIN1,  SIO_ENCODING_LATIN1, SIO_ENCODING_UTF16,
                                              SIO_ENCODING_UTF16LE, SIO_ENCODING_UTF16BE};
    const SioEndpoint *endpoint = &source->endpoint;
    source->decoder.encoding = encodings[1 + sio_option_choice(endpoint, "encoding",
                                                               "utf-8 utf8 latin-1 latin1 iso-8859-1 windows-1252 "
                                                               "cp1252 utf-16 utf-16le utf-16be ")];
    source->decoder.never_guesses_latin1 = endpoint->format == SIO_FORMAT_JSONL;
    source->first_decoder = source->decoder;
    source->stops_on_error = sio_option_choice(endpoint, "on_error", "skip stop ") == 1;
    source->given_time_unit = source->spelling.time_unit =
        units[1 + sio_option_choice(endpoint, "time_unit", "s ms us ns ")];
    const char *value;
    if ((value = sio_option(endpoint, "time_format")) && SIO_REQUIRE(endpoint->node, SPELLINGS))
        source->spelling.time_format = value;
    if ((value = sio_option(endpoint, "null")))
        sio_spelling_set_null(&source->spelling, value);
    if ((value = sio_option(endpoint, "zone")) && SIO_REQUIRE(endpoint->node, SPELLINGS) &&
        !sio_spelling_set_zone(&source->spelling, value))
        sio_option_refuse(endpoint, "zone",
                          "give an offset such as +01:00, or a zone that this machine knows, such as Europe/Rome");
    int64_t longest = SIO_LONGEST_ROW;
    if ((value = sio_option(endpoint, "max_row")) && (!sio_text_to_int(sio_text_of(value), &longest) ||
                                                      longest < SIO_LEAST_ROW_LIMIT || longest > SIO_LONGEST_ROW_LIMIT))
        sio_option_refuse(endpoint, "max_row", "give a number of bytes from 65536 to 268435456");
    source->longest_row = (size_t)longest;
    source->input.origin.idle = sio_source_limit(endpoint, "idle");
    source->input.origin.max_ahead = sio_source_limit(endpoint, "max_ahead");
}
