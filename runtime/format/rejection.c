#include "runtime/format/rejection.h"

#include "runtime/format/source_reader.h"
#include "runtime/node/log.h"

#include <stdio.h>

SIO_API void sio_source_fail(SioSource *source, int64_t line, const char *problem)
{
    if (!sio_source_has_failed(source))
        sio_log(source->endpoint.node, "%s:%lld: error: %s", source->input.path, (long long)line, problem);
    source->input.component.node->failure = SIO_STATUS_ERROR;
}

/* For a first row that is read as JSON and seems to be something else. */
static void sio_source_suggest_format(const SioSource *source, SioSlice row)
{
    const SioConnectorTraits *traits = sio_connector_traits(source->endpoint.scheme);
    char mark = traits->is_url ? '#' : '?';
    bool has_columns = false, is_number = true;
    for (size_t index = 0; index < (size_t)row.length; index++) {
        char byte = row.start[index];
        has_columns |= byte == ',' || byte == ';' || byte == '\t';
        is_number &= (byte >= '0' && byte <= '9') || byte == '.' || byte == '-';
    }
    const char *plain = traits->has_messages ? "text" : "lines";
    if (has_columns)
        sio_log(source->endpoint.node,
                "  hint: this is read as JSON lines; for columns, add %cformat=csv, or for plain text %cformat=%s",
                mark, mark, plain);
    else if (!is_number)
        sio_log(source->endpoint.node,
                "  hint: this is read as JSON; for plain text, add %cformat=%s and read a `Stream String`", mark,
                plain);
}

static void sio_source_report(const SioSource *source, SioInputRow row, const char *problem, bool stops)
{
    char text[SIO_QUOTE_SIZE], topic[SIO_QUOTE_SIZE];
    bool has_topic = *sio_quote(topic, row.topic);
    sio_log(source->endpoint.node, "%s:%lld: error: %s; %s `%s`%s%s%s", source->input.path, (long long)row.line,
            problem, stops ? "stopped at the row" : "skipped the row", sio_quote(text, row.text),
            has_topic ? " of the topic `" : "", topic, has_topic ? "`" : "");
    if (SIO_HAS(JSONL) && source->endpoint.format == SIO_FORMAT_JSONL && row.line == 1 && row.text.length > 0 &&
        !strchr("{[\"", *row.text.start))
        sio_source_suggest_format(source, row.text);
}

SIO_API void sio_source_reject_row(SioInput *input, SioInputRow row, const char *problem)
{
    SioSource *source = (SioSource *)input;
    SioNode *node = input->component.node;
    bool stops = source->stops_on_error || (source->spelling.needs_option && !sio_source_is_live(source));
    source->spelling.needs_option = false;
    input->rejected++;
    node->has_changed = true;
    if (stops ? !node->failure : sio_tally(node, &node->rejected, "bad rows"))
        sio_source_report(source, row, problem, stops);
    if (stops)
        node->failure = SIO_STATUS_ERROR;
    if (source->rejects.owner) {
        sio_write_text(&source->rejects.buffer, row.text);
        sio_write_literal(&source->rejects.buffer, "\n", !source->is_discarding);
    }
}

SIO_API void sio_source_reject(SioSource *source, int64_t line, SioSlice row, const char *problem)
{
    sio_source_reject_row(&source->input, (SioInputRow){line, source->topic, .text = row}, problem);
}

static SioInputRow sio_source_row_at(const SioSource *source, size_t place)
{
    const SioFormatKind *kind = source->formats[source->endpoint.format].kind;
    return place == SIO_ABSENT ? (SioInputRow){.line = source->line, .text = source->row}
                               : kind->row(source->formats[source->endpoint.format].reader, place);
}

SIO_API SioInputRow sio_source_row_in_hand(const SioInput *input)
{
    const SioSource *source = (const SioSource *)input;
    SioInputRow row = sio_source_row_at(source, source->row_in_hand);
    row.topic = source->topic;
    row.whole = source->rows_span_lines && source->payload.start ? source->payload : row.text;
    return row;
}

SIO_API int64_t sio_source_clock_line(const SioInput *input)
{
    const SioSource *source = (const SioSource *)input;
    return source->clock_row == SIO_ABSENT ? source->clock_line : sio_source_row_at(source, source->clock_row).line;
}
