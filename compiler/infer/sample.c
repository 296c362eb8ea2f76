/* The sampler is a node with one source. In place of each format's reader it has one that only keeps the text. */
#include "compiler/infer/sample.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "compiler/catalog/quantity.h"
#include "compiler/graph/uri.h"
#include "compiler/infer/replay.h"
#include "runtime/main/loop.h"
#include "runtime/main/run.h"
#include "runtime/posix/host.h"
#include "runtime/posix/system.h"

enum { DEFAULT_COUNT = 1000, DEFAULT_SECONDS = 10, DEFAULT_SIZE = 4 << 20, GREATEST_SIZE = 256 << 20 };

typedef struct {
    Sample *sample;
    SioSource *source;
    SioComponent *timer;
    SampleLimits limits;
    size_t size_limit, taken;
    size_t line_start;  /* In the sample's text. */
    bool needs_message; /* So the time may run over. */
    bool is_overdue, has_ended_whole;
} Sampler;

typedef struct {
    SioComponent component;
    Sampler *sampler;
} Timer;

/* Keeping what comes */

static bool has_enough(const Sampler *sampler)
{
    return sampler->taken >= sampler->limits.count || sampler->sample->text.size >= sampler->size_limit;
}

static SioSlice copy_slice(Arena *arena, SioSlice slice)
{
    return sio_slice_literal(arena_string(arena, slice.length ? slice.start : "", (size_t)slice.length), slice.length);
}

static void keep_message(Sampler *sampler, SioSlice payload)
{
    Sample *sample = sampler->sample;
    vector_push(
        sample->arena, &sample->messages,
        (SampledMessage){copy_slice(sample->arena, sampler->source->topic), copy_slice(sample->arena, payload)});
    text_append_bytes(&sample->text, payload.start, (size_t)payload.length);
    text_append(&sample->text, "\n");
    sampler->taken++;
}

/* A header is no row, and JSON that is laid out over several lines counts where it closes. */
static bool ends_row(const char *text, const char *line)
{
    if (*text == '{' || *text == '[')
        return !sio_is_space(line[0]) && (line[0] == '}' || !sio_is_space(line[1]));
    return line > text || strpbrk(line, "0123456789");
}

static void keep_lines(Sampler *sampler, const char *next, const char *end)
{
    Text *text = &sampler->sample->text;
    bool has_lines = !sio_endpoint_format(&sampler->source->endpoint)->is_binary;
    while (next < end && !has_enough(sampler)) {
        const char *newline = has_lines ? memchr(next, '\n', (size_t)(end - next)) : NULL;
        const char *after = newline ? newline + 1 : end;
        text_append_bytes(text, next, (size_t)(after - next));
        next = after;
        sampler->taken += !has_lines || (newline && ends_row(text_string(text), text->bytes + sampler->line_start));
        sampler->line_start = newline ? text->size : sampler->line_start;
    }
    sampler->sample->is_cut |= next < end;
}

static const char *keep(SioSource *source, void *reader, const char *next, const char *end, bool is_last)
{
    (void)reader;
    Sampler *sampler = source->input.context;
    if (!sio_source_has_messages(source))
        keep_lines(sampler, next, end);
    else if (!has_enough(sampler))
        keep_message(sampler, sio_text_between(next, end));
    sampler->has_ended_whole = is_last;
    if (has_enough(sampler) || (sampler->is_overdue && sampler->taken > 0))
        sampler->timer->deadline = 0;
    return end;
}

/* The next connection or file must not continue the last line of this one. */
static void restart(void *reader)
{
    Sampler *sampler = reader;
    Text *text = &sampler->sample->text;
    if (sio_source_has_messages(sampler->source) || text->size == sampler->line_start || has_enough(sampler) ||
        sio_endpoint_format(&sampler->source->endpoint)->is_binary)
        return;
    if (sampler->has_ended_whole) {
        text_append(text, "\n");
        sampler->taken++;
    } else {
        text->bytes[text->size = sampler->line_start] = '\0';
    }
    sampler->line_start = text->size;
}

/* A broker's messages may turn out to be binary, so they are not decoded as text unless an option asks for that. */
static void configure(SioSource *source, void *reader)
{
    (void)reader;
    sio_option_delimiter(&source->endpoint); /* These three refuse a bad value now, before the wait. */
    sio_option_decimal(&source->endpoint);
    sio_option_switch(&source->endpoint, "header");
    if (sio_endpoint_has_messages(&source->endpoint) && !sio_option(&source->endpoint, "encoding"))
        source->endpoint.format = SIO_FORMAT_RAW;
}

static void release_nothing(void *reader)
{
    (void)reader;
}

/* Starting and stopping */

static void announce(const Sampler *sampler)
{
    fprintf(stderr, "sampling %s: up to %zu %s or %s%s; Ctrl-C stops sooner\n", sampler->source->endpoint.label,
            sampler->limits.count, sio_source_has_messages(sampler->source) ? "messages" : "lines",
            quantity_show(sampler->sample->arena, QUANTITY_TIME, (double)sampler->limits.duration / SIO_SECOND),
            sampler->needs_message ? ", but at least one" : "");
}

static void start(SioComponent *timer)
{
    Sampler *sampler = ((Timer *)timer)->sampler;
    SioSource *source = sampler->source;
    SampleLimits *limits = &sampler->limits;
    bool is_live = sio_source_is_live(source) || source->endpoint.is_standard || source->input.origin.cannot_end;
    sampler->sample->origin = source->input.origin;
    sampler->sample->is_file = !source->is_timed;
    sampler->size_limit = limits->count ? GREATEST_SIZE : DEFAULT_SIZE;
    sampler->needs_message = !limits->duration;
    limits->count = limits->count ? limits->count : is_live ? DEFAULT_COUNT : SIZE_MAX;
    limits->duration = limits->duration ? limits->duration : is_live ? DEFAULT_SECONDS * SIO_SECOND : 0;
    timer->deadline = limits->duration ? sio_saturating_add(sio_steady_time(), limits->duration) : SIO_NEVER;
    /* A connection that is held commits only at a checkpoint, and there never is one. */
    if (source->endpoint.scheme == SIO_CONNECTOR_kafka)
        source->connection->is_held = true;
    if (is_live)
        announce(sampler);
    else if (source->connection)
        fprintf(stderr, "reading %s\n", source->endpoint.label);
}

static void on_deadline(SioComponent *timer, bool is_ready)
{
    (void)is_ready;
    Sampler *sampler = ((Timer *)timer)->sampler;
    timer->deadline = SIO_NEVER;
    sampler->is_overdue = true;
    if (sampler->taken == 0 && sampler->needs_message && !has_enough(sampler))
        fputs("nothing has come yet; still waiting\n", stderr);
    else
        sio_take_step(timer->node, SIO_STEP_INTERRUPT);
}

static void on_interrupt(SioComponent *timer)
{
    Sampler *sampler = ((Timer *)timer)->sampler;
    sampler->sample->is_cut |= !sampler->source->input.has_ended;
}

int sample_take(Sample *sample, const char *uri, SampleLimits limits)
{
    static const SioComponentKind timer_kind = {
        .steps = {[SIO_STEP_START] = start, [SIO_STEP_INTERRUPT] = on_interrupt}, .act = on_deadline};
    static const SioFormatKind keeper = {
        .read = keep, .configure = configure, .restart = restart, .destroy = release_nothing};
    sample->uri = uri_dropping(sample->arena, uri_for_onlooker(sample->arena, uri), "on_error idle max_ahead ");
    sample->text.arena = sample->arena;
    Sampler sampler = {.sample = sample, .limits = limits};
    SioNode *node = replay_create_node(sio_process_instance());
    sampler.timer = sio_node_add_component(node, sizeof(Timer), &timer_kind, NULL, NULL);
    ((Timer *)sampler.timer)->sampler = &sampler;
    sampler.source = sio_source_create(node, "sample", sample->uri, &sampler);
    for (SioFormat format = 0; format < SIO_FORMAT_COUNT; format++)
        sio_source_add_reader(sampler.source, format, &keeper, &sampler);
    int status = (int)sio_node_run(node, 1, (char *[]){"sio", NULL});
    sample->ends_mid_row = sample->is_cut && sample->messages.count == 0;
    return status == SIO_STATUS_REJECTED ? 0 : status;
}
