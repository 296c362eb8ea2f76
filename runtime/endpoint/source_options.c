#include "runtime/endpoint/source_options.h"

#include "runtime/core/feature.h"
#include "runtime/core/text.h"
#include "runtime/format/time_survey.h"
#include "runtime/node/missing_feature.h"

#include <strings.h>

enum { SIO_LONGEST_ROW = 4 << 20, SIO_LEAST_ROW_LIMIT = 1 << 16, SIO_LONGEST_ROW_LIMIT = 1 << 28 };

/* 0 stands for none, so a limit of 0 becomes a nanosecond. */
static int64_t sio_source_limit(const SioEndpoint *endpoint, const char *name)
{
    int64_t duration = sio_option_duration(endpoint, name);
    return duration > 0 ? duration : duration + 1;
}

static void sio_read_spelling_options(SioSource *source)
{
    static const int64_t units[] = {0, SIO_SECOND, SIO_MILLISECOND, 1000, 1, 0};
    const SioEndpoint *endpoint = &source->endpoint;
    SioSpelling *spelling = &source->spelling;
    int unit = 1 + sio_option_choice(endpoint, "time_unit");
    spelling->has_given_unit = unit > 0;
    spelling->counts_spreadsheet_days = unit > 0 && !units[unit] && SIO_REQUIRE(endpoint->node, SPELLINGS);
    sio_spelling_set_unit(spelling, units[unit]);
    spelling->path = source->input.path;
    spelling->node = endpoint->node;
    spelling->survey = SIO_IF(SPELLINGS, sio_survey_file);
    spelling->source = source;
    const char *value;
    if ((value = sio_option(endpoint, "time_format")) && SIO_REQUIRE(endpoint->node, SPELLINGS))
        spelling->time_format = value;
    for (const char *name = NULL; (name = sio_option_after(endpoint, name));)
        if (strcasecmp(name, "null") == 0 && !sio_nulls_add(&spelling->nulls, name + sizeof "null"))
            sio_option_refuse(endpoint, "null", "it can be given 16 times at most");
    if ((value = sio_option(endpoint, "zone")) && SIO_REQUIRE(endpoint->node, SPELLINGS) &&
        !sio_zone_set(&spelling->zone, value))
        sio_option_refuse(endpoint, "zone",
                          "give an offset such as +01:00, or a zone that this machine knows, such as Europe/Rome");
}

static void sio_read_text_options(SioSource *source)
{
    const SioEndpoint *endpoint = &source->endpoint;
    const char *value = sio_option(endpoint, "encoding");
    const char *problem = value ? sio_decoder_set_encoding(&source->decoder, value) : NULL;
    if (problem)
        sio_option_refuse(endpoint, "encoding", problem);
    source->decoder.knows_line_end = !sio_endpoint_format(endpoint)->has_lines; /* It has none to mend. */
    source->first_decoder = source->decoder;
    source->comment = sio_option(endpoint, "comment");
    if ((value = sio_option(endpoint, "skip")) &&
        (!sio_text_to_int(sio_text_of(value), &source->skipped_lines) || source->skipped_lines < 0))
        sio_option_refuse(endpoint, "skip", "give a number of lines");
    if (source->skipped_lines && !sio_endpoint_format(endpoint)->has_lines)
        sio_option_refuse(endpoint, "skip", "this format has no lines to skip");
    if (source->skipped_lines && sio_endpoint_has_messages(endpoint))
        sio_option_refuse(endpoint, "skip", "only a file, a pipe, a socket or a device has first lines to skip");
    int64_t longest = SIO_LONGEST_ROW;
    if ((value = sio_option(endpoint, "max_row")) && (!sio_text_to_int(sio_text_of(value), &longest) ||
                                                      longest < SIO_LEAST_ROW_LIMIT || longest > SIO_LONGEST_ROW_LIMIT))
        sio_option_refuse(endpoint, "max_row", "give a number of bytes from 65536 to 268435456");
    source->longest_row = (size_t)longest;
}

SIO_API void sio_source_read_options(SioSource *source)
{
    const SioEndpoint *endpoint = &source->endpoint;
    sio_read_text_options(source);
    sio_read_spelling_options(source);
    source->stops_on_error = sio_option_choice(endpoint, "on_error") == 1;
    source->input.origin.idle = sio_source_limit(endpoint, "idle");
    source->input.origin.max_ahead = sio_source_limit(endpoint, "max_ahead");
}
