/* A format that the URI names, by an option or an extension, is believed. Otherwise each is tried, strictest first. */
#include "compiler/infer/inference.h"

#include "compiler/graph/uri.h"
#include "compiler/infer/columns.h"
#include "compiler/infer/documents.h"
#include "compiler/infer/replay.h"
#include "compiler/infer/typing.h"
#include "runtime/format/influx/influx_line.h"
#include "runtime/main/loop.h"

void inference_add_option(Inference *inference, const char *name, const char *value)
{
    if (sio_option(inference->endpoint, name) && strcmp(name, "null") != 0)
        return;
    text_format(&inference->options, "&%s=", name);
    uri_append_encoded(&inference->options, value);
}

void inference_note(Inference *inference, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vector_push(inference->arena, &inference->notes, arena_vformat(inference->arena, format, arguments));
    va_end(arguments);
}

/* Bytes and text */

static SioSlice text_of(const Sample *sample)
{
    return sio_slice_literal(text_string(&sample->text), (int64_t)sample->text.size);
}

static bool is_binary(const Sample *sample)
{
    enum { MOST_NOISE = 50 }; /* One byte in this many. */
    size_t controls = 0, others = 0;
    for (size_t index = 0; index < sample->text.size; index++) {
        unsigned char byte = (unsigned char)sample->text.bytes[index];
        controls += byte < ' ' && !sio_is_space((char)byte) && byte != '\033';
        others += byte > '~';
    }
    return controls * MOST_NOISE > sample->text.size ||
           (others * 3 > sample->text.size && sample->messages.count > 0 && !sio_utf8_is_valid(text_of(sample)));
}

static SioSlice from_latin1(Arena *arena, SioSlice text)
{
    SioDecoder decoder = {.encoding = SIO_ENCODING_LATIN1, .knows_line_end = true};
    SioWriter writer = {0};
    sio_writer_reserve(&writer, SIO_TEXT_PADDING);
    sio_write_text(&writer, text);
    sio_decode(&decoder, &writer, writer.size, true);
    SioSlice result = sio_slice_literal(arena_string(arena, writer.start, writer.size), (int64_t)writer.size);
    sio_writer_release(&writer);
    return result;
}

/* Text in which more characters are good UTF-8 than bad is UTF-8 with some damage. */
static bool has_other_encoding(SioSlice text)
{
    int64_t balance = 0;
    for (const char *next = text.start, *end = next + text.length; next < end;) {
        size_t length = *next & 0x80 ? sio_utf8_length(next, end) : 1;
        balance += (length == 0) - (length > 1);
        next += length ? length : 1;
    }
    return balance > 0;
}

static void choose_encoding(Inference *inference)
{
    Sample *sample = inference->sample;
    if (sio_option(inference->endpoint, "encoding") || !has_other_encoding(text_of(sample)))
        return;
    SioSlice text = from_latin1(sample->arena, text_of(sample));
    sample->text = (Text){.arena = sample->arena};
    text_append_bytes(&sample->text, text.start, (size_t)text.length);
    vector_each (message, sample->messages)
        message->payload = from_latin1(sample->arena, message->payload);
    inference_add_option(inference, "encoding", "latin-1");
    inference_note(inference,
                   "The text is not UTF-8, and latin-1 is a guess. If letters look wrong, change encoding=.");
}

/* The line protocol */

static void observe_point(Inference *inference, const SioInfluxLine *line)
{
    Arena *arena = inference->arena;
    Shape *row = inference->row;
    row->objects++;
    if (line->timestamp.length > 0)
        shape_add_text(arena, shape_field(arena, row, sio_text_of("time")), line->timestamp);
    shape_add_text(arena, shape_field(arena, row, sio_text_of("measurement")), line->measurement);
    for (const SioInfluxPair *pair = line->pairs; pair < line->pairs + line->count; pair++)
        shape_add_text(arena, shape_field(arena, row, pair->key), pair->value);
}

/* Counts its good and bad lines, and with `observes` adds the good ones to the row's shape. */
static void read_points(Inference *inference, bool observes)
{
    const char *wanted = sio_option(inference->endpoint, "measurement");
    SioInfluxLine line = {0};
    SioSlice whole = text_of(inference->sample), text;
    int64_t time;
    inference->rows = inference->rejected = 0;
    for (const char *next = whole.start, *end = next + whole.length;
         next < end && (next = sio_next_line(next, end, !inference->sample->ends_mid_row, &text));) {
        if ((text = sio_text_trim(text)).length == 0 || *text.start == '#')
            continue;
        bool is_bad =
            sio_influx_split(&line, text) || (line.timestamp.length && !sio_text_to_int(line.timestamp, &time));
        if (!is_bad && wanted && !sio_text_equal(line.measurement, sio_text_of(wanted)))
            continue;
        ++*(is_bad ? &inference->rejected : &inference->rows);
        if (observes && !is_bad)
            observe_point(inference, &line);
    }
    sio_influx_line_release(&line);
}

/* Formats */

/* A file may have some damaged lines. But a broker's messages that differ are of different topics, and all count. */
static bool mostly_reads(const Inference *inference)
{
    return inference->rows > inference->rejected &&
           (inference->rejected == 0 || !sio_endpoint_has_messages(inference->endpoint));
}

static SioFormat guess_binary_format(Inference *inference)
{
    if (inference->sample->messages.count == 0)
        return SIO_FORMAT_RAW;
    documents_count(inference, SIO_FORMAT_CBOR);
    return mostly_reads(inference) && inference->rows == inference->sample->messages.count ? SIO_FORMAT_CBOR
                                                                                           : SIO_FORMAT_RAW;
}

static SioFormat guess_text_format(Inference *inference)
{
    bool has_messages = inference->sample->messages.count > 0;
    const char *topic = documents_count(inference, SIO_FORMAT_JSONL);
    if (mostly_reads(inference) || inference->rows + inference->rejected == 0 ||
        sio_endpoint_has_extension(inference->endpoint, "json jsonl ndjson "))
        return SIO_FORMAT_JSONL;
    if (topic) {
        inference_note(inference, "Only some messages are JSON. For their type, sample a topic such as %s alone.",
                       topic);
        return SIO_FORMAT_TEXT;
    }
    read_points(inference, false);
    if (mostly_reads(inference))
        return SIO_FORMAT_INFLUX;
    return columns_are_likely(inference) ? SIO_FORMAT_CSV : has_messages ? SIO_FORMAT_TEXT : SIO_FORMAT_LINES;
}

static void choose_format(Inference *inference)
{
    const SioEndpoint *endpoint = inference->endpoint;
    bool is_named = endpoint->format != SIO_FORMAT_JSONL || sio_option(endpoint, "format");
    bool has_bytes = is_named ? sio_endpoint_format(endpoint)->is_binary : is_binary(inference->sample);
    if (!has_bytes)
        choose_encoding(inference);
    inference->format = is_named    ? endpoint->format
                        : has_bytes ? guess_binary_format(inference)
                                    : guess_text_format(inference);
    if (inference->format != endpoint->format)
        inference_add_option(inference, "format", sio_format_traits(inference->format)->name);
}

static void take_whole(Inference *inference)
{
    const Sample *sample = inference->sample;
    SioSlice text = text_of(sample);
    size_t lines = (size_t)sio_count_lines(text.start, text.start + text.length - 1) + 1;
    inference->row->kind = inference->format == SIO_FORMAT_RAW ? SHAPE_BYTES : SHAPE_STRING;
    inference->rows = sample->messages.count                  ? sample->messages.count
                      : inference->format == SIO_FORMAT_LINES ? lines
                                                              : 1;
    inference->rejected = 0;
}

static void infer_rows(Inference *inference)
{
    if (inference->format == SIO_FORMAT_CSV) {
        columns_infer(inference);
    } else if (inference->format == SIO_FORMAT_INFLUX) {
        read_points(inference, true);
        typing_choose(inference);
    } else if (inference->format == SIO_FORMAT_JSONL || inference->format == SIO_FORMAT_CBOR) {
        documents_infer(inference);
    } else {
        take_whole(inference);
    }
}

Inference infer_source(Sample *sample, const char *name)
{
    static const SioFormatKind no_reader = {0};
    Arena *arena = sample->arena;
    SioSource *source = replay_open(sample, "", NULL, false); /* Only for its options. */
    for (SioFormat format = 0; format < SIO_FORMAT_COUNT; format++)
        sio_source_add_reader(source, format, &no_reader, NULL);
    sio_take_step(source->input.component.node, SIO_STEP_CONFIGURE);
    source->spelling.survey = NULL;
    Inference inference = {arena, sample, &source->endpoint, .row = shape_create(arena, name), .options.arena = arena};
    /* Only CSV has decimal commas and groups of thousands. */
    inference.dialect = (SioDialect){&source->spelling, ',', '.', '.', .thousands = "\n"};
    choose_format(&inference);
    infer_rows(&inference);
    replay_close(source);
    inference.endpoint = NULL;
    inference.dialect.spelling = NULL;
    return inference;
}
