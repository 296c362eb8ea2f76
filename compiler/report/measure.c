#include "compiler/report/measure.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compiler/catalog/quantity.h"
#include "compiler/graph/outside.h"
#include "compiler/graph/uri.h"
#include "compiler/report/report.h"
#include "runtime/core/text.h"

/* With fewer timer samples than this, an operator's time is only known to be small. */
enum { ENOUGH_SAMPLES = 4, ENOUGH_SAMPLES_IN_ALL = 100 };

/* What the node's trial of coding takes on the machine for which the model's costs of links are given. */
static const double USUAL_CODING_SECONDS = 15e-9;

/* A line of the node's file; see runtime/observe/profile.h. */
typedef struct {
    double seconds, samples, events, items;
    int64_t first, last;
    double sized, bytes, unit;
} Reading;

typedef struct {
    Planner *planner;
    const Graph *graph;
    const Profiling *profiling;
    Reading *readings; /* For each probe. */
    double sample_seconds, all_seconds;
    Text text;
} Measurer;

/* Whether the node may have to wait for it. A path with a variable in it is not found, and so may be anything. */
static bool is_live(Arena *arena, const char *uri)
{
    const char *path = arena_string(arena, uri, (size_t)(sio_uri_split(uri).query - uri));
    struct stat status;
    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0 ||
           !S_ISREG(status.st_mode) || strstr(uri, "follow=true");
}

static bool can_be_read_again(Arena *arena, const char *uri)
{
    return !is_live(arena, uri) && !sio_uri_is_standard(sio_uri_split(uri));
}

static bool is_bound_sink(const Planner *planner, const Operator *op)
{
    return op->kind == OPERATOR_SINK && table_get_pointer(&planner->bindings.arguments, op->origin);
}

/* In the same format, which is most of what a sink costs. */
static const char *discarding_uri(Arena *arena, const char *uri)
{
    return arena_format(arena, "/dev/null?format=%s", sio_format_traits(uri_format(uri))->name);
}

const Deployment *measure_counting(Planner *planner)
{
    Arena *arena = planner->arena;
    Deployment *deployment = arena_copy(arena, plan_single(planner), sizeof *deployment);
    size_t count = deployment->graph->vertices.count, *first_field = arena_array(arena, size_t, count);
    Profiling *profiling =
        arena_copy(arena, &(Profiling){count, first_field, .probes = PROBES_COUNTING}, sizeof *profiling);
    deployment->profiling = profiling;
    for (size_t vertex = 0; vertex < count; vertex++) {
        const Operator *op = deployment->graph->vertices.items[vertex].op;
        first_field[vertex] = profiling->probe_count;
        profiling->probe_count += op->type->kind == TYPE_RECORD ? op->type->parts.count : 0;
        if (op->kind == OPERATOR_SOURCE)
            profiling->is_live |= is_live(arena, deployment->uri_of[vertex]);
        if (op->kind == OPERATOR_SINK && !is_bound_sink(planner, op))
            deployment->uri_of[vertex] = discarding_uri(arena, deployment->uri_of[vertex]);
    }
    return deployment;
}

const Deployment *measure_again(Planner *planner, const Deployment *counting, Probes probes)
{
    Arena *arena = planner->arena;
    vector_each (outside, planner->program->outsides)
        if ((*outside)->source && !can_be_read_again(arena, (*outside)->text))
            return NULL;
    size_t count = counting->graph->vertices.count;
    Deployment *timing = arena_copy(arena, counting, sizeof *timing);
    Profiling *profiling = arena_copy(arena, counting->profiling, sizeof *profiling);
    profiling->probes = probes;
    timing->profiling = profiling;
    timing->uri_of = arena_copy(arena, counting->uri_of, count * sizeof *timing->uri_of);
    for (size_t vertex = 0; vertex < count; vertex++) {
        const Operator *op = timing->graph->vertices.items[vertex].op;
        if (op->kind == OPERATOR_SOURCE && !can_be_read_again(arena, timing->uri_of[vertex]))
            return NULL;
        if (is_bound_sink(planner, op))
            timing->uri_of[vertex] = discarding_uri(arena, timing->uri_of[vertex]);
    }
    return timing;
}

double measure_seconds(const char *text)
{
    return strtod(text, NULL);
}

/* One for each probe, or NULL. */
static Reading *read_readings(const Measurer *measurer, const char *text)
{
    Reading *readings = arena_array(measurer->planner->arena, Reading, measurer->profiling->probe_count);
    char *next = strchrnul(text, '\n');
    for (Reading *reading = readings; reading < readings + measurer->profiling->probe_count; reading++) {
        reading->seconds = fmax(strtod(next, &next), 0);
        reading->samples = strtod(next, &next);
        reading->events = strtod(next, &next);
        reading->items = strtod(next, &next);
        reading->first = strtoll(next, &next, 10);
        reading->last = strtoll(next, &next, 10);
        reading->sized = strtod(next, &next);
        reading->bytes = strtod(next, &next);
        reading->unit = strtod(next, &next);
        if (*next++ != '\n')
            return NULL;
    }
    return readings;
}

/* Only the counting node wrote to the sinks that are bound, so their times stay as they are. */
static void take_times(Measurer *measurer, const Reading *times, double scale)
{
    double seconds = 0, samples = 0;
    for (size_t vertex = 0; vertex < measurer->graph->vertices.count; vertex++) {
        Reading *reading = &measurer->readings[vertex];
        if (!is_bound_sink(measurer->planner, measurer->graph->vertices.items[vertex].op)) {
            reading->seconds = times[vertex].seconds * scale;
            reading->samples = times[vertex].samples;
        }
        seconds += reading->seconds;
        samples += reading->samples;
    }
    measurer->sample_seconds = samples > 0 ? seconds / samples : INFINITY;
    if (samples < ENOUGH_SAMPLES_IN_ALL) {
        Context *context = measurer->planner->program->context;
        report_hint(context,
                    report_warning(context, (Span){0}, "the sample ran too quickly to time the operators well"),
                    "give more input: a tenth of a second's work or more");
    }
}

void measure_write_name(Text *text, const char *name)
{
    size_t plain = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
    if (plain > 0 && !name[plain]) {
        text_append(text, name);
        return;
    }
    text_append(text, "\"");
    for (const unsigned char *byte = (const unsigned char *)name; *byte;) {
        size_t size = *byte < 0x80 ? 1 : *byte < 0xE0 ? 2 : *byte < 0xF0 ? 3 : 4;
        unsigned code = size == 1 ? *byte : *byte & (0x7FU >> size);
        for (byte++; --size > 0 && *byte; byte++)
            code = code << 6 | (*byte & 0x3FU);
        if (code >= ' ' && code < 0x7F && code != '"' && code != '\\')
            text_format(text, "%c", code);
        else
            text_format(text, code > 0xFFFF ? "\\U%08X" : "\\u%04X", code);
    }
    text_append(text, "\"");
}

static double events_in(const Measurer *measurer, size_t vertex)
{
    const Vertex *own = &measurer->graph->vertices.items[vertex];
    double events = own->op->kind == OPERATOR_SOURCE ? measurer->readings[vertex].events : 0;
    vector_each (input, own->inputs)
        events += measurer->readings[*input].events;
    return events;
}

static double span_seconds(const Reading *reading)
{
    return ((double)reading->last - (double)reading->first) * 1e-9;
}

/* The nearest streamTimed that is fed by this vertex alone; SIZE_MAX if there is none. */
static size_t find_clock(const Measurer *measurer, size_t vertex)
{
    const Vertex *own = &measurer->graph->vertices.items[vertex];
    if (own->op->kind == OPERATOR_TIMED)
        return span_seconds(&measurer->readings[vertex]) > 0 ? vertex : SIZE_MAX;
    vector_each (consumer, own->consumers) {
        bool is_alone = measurer->graph->vertices.items[*consumer].inputs.count == 1;
        size_t clock = is_alone ? find_clock(measurer, *consumer) : SIZE_MAX;
        if (clock != SIZE_MAX)
            return clock;
    }
    return SIZE_MAX;
}

/* By the times in its events if it has any, else by when they arrived; 0 if there are neither. */
static double source_rate(const Measurer *measurer, size_t source)
{
    size_t clock = find_clock(measurer, source);
    const Reading *timed = &measurer->readings[clock == SIZE_MAX ? source : clock];
    if (span_seconds(timed) <= 0)
        return 0;
    return measurer->readings[source].events / timed->events * (timed->events - 1) / span_seconds(timed);
}

/* What was too quick for the timer gets the model's guess, if that is not more than the timer would have seen. */
static double service_of(const Measurer *measurer, size_t vertex, Reading reading)
{
    double events = events_in(measurer, vertex);
    if (reading.samples >= ENOUGH_SAMPLES)
        return reading.seconds / events;
    double guess = model_load(measurer->planner->model, measurer->graph->vertices.items[vertex].op)->work.mean;
    return fmax(fmin(guess, (reading.samples + 1) * measurer->sample_seconds / events), 1e-10);
}

/* A node that mostly waits is seldom at work when the timer looks. What it did spend went on waking up to read. */
static void charge_waking(Measurer *measurer)
{
    double left = measurer->all_seconds, events = 0;
    for (size_t vertex = 0; vertex < measurer->graph->vertices.count; vertex++) {
        if (measurer->graph->vertices.items[vertex].op->kind == OPERATOR_SOURCE)
            events += measurer->readings[vertex].events;
        else if (events_in(measurer, vertex) > 0)
            left -= events_in(measurer, vertex) * service_of(measurer, vertex, measurer->readings[vertex]);
    }
    for (size_t vertex = 0; left > 0 && events > 0 && vertex < measurer->graph->vertices.count; vertex++)
        if (measurer->graph->vertices.items[vertex].op->kind == OPERATOR_SOURCE) {
            measurer->readings[vertex].seconds = left * measurer->readings[vertex].events / events;
            measurer->readings[vertex].samples = ENOUGH_SAMPLES;
        }
}

/* A source answers for the time and size of its streamTimed too. */
static Reading reading_with_parts(const Measurer *measurer, size_t vertex)
{
    Reading reading = measurer->readings[vertex];
    vector_each (consumer, measurer->graph->vertices.items[vertex].consumers) {
        const Reading *part = &measurer->readings[*consumer];
        if (!graph_is_part_of_source(measurer->graph, *consumer))
            continue;
        reading.seconds += part->seconds;
        reading.samples += part->samples;
        reading.sized = part->sized;
        reading.bytes = part->bytes;
        reading.unit = part->unit;
    }
    return reading;
}

/* A rule may drop some of a record's fields, so the model needs the size of each. */
static const char *field_sizes(const Measurer *measurer, size_t vertex)
{
    const Type *type = measurer->graph->vertices.items[vertex].op->type;
    const Reading *fields = &measurer->readings[measurer->profiling->first_field[vertex]];
    Text text = {.arena = measurer->planner->arena};
    for (size_t place = 0; place < type->parts.count; place++) {
        size_t index = type->written[place];
        text_append(&text, place == 0 ? "fields: { " : ", ");
        measure_write_name(&text, type->field_names[index]);
        text_format(&text, ": %.2f B", fields[index].bytes / fields[index].sized);
    }
    text_append(&text, " }");
    return text_string(&text);
}

static void add_sizes(const Measurer *measurer, size_t vertex, Reading reading, StringList *keys)
{
    Arena *arena = measurer->planner->arena;
    const Operator *op = measurer->graph->vertices.items[vertex].op;
    bool has_own_times =
        op->kind == OPERATOR_TIMED || (op->kind == OPERATOR_SOURCE && find_clock(measurer, vertex) != SIZE_MAX);
    if (has_own_times && reading.unit < 1e6)
        vector_push(arena, keys,
                    arena_format(arena, "resolution: %s", quantity_show(arena, QUANTITY_TIME, reading.unit * 1e-9)));
    vector_push(arena, keys, arena_format(arena, "size: %.2f B", reading.bytes / reading.sized));
    bool is_new = op->inputs.count == 0 || !type_same(op->type, op->inputs.items[0]->type);
    if (is_new && op->type->kind == TYPE_RECORD && op->type->parts.count > 0)
        vector_push(arena, keys, field_sizes(measurer, vertex));
}

static StringList keys_of(const Measurer *measurer, size_t vertex)
{
    Arena *arena = measurer->planner->arena;
    const Operator *op = measurer->graph->vertices.items[vertex].op;
    Reading reading = reading_with_parts(measurer, vertex);
    double events = events_in(measurer, vertex), share = reading.events / events;
    StringList keys = {0};
    if (op->kind == OPERATOR_SOURCE && source_rate(measurer, vertex) > 0)
        vector_push(arena, &keys, arena_format(arena, "rate: %.6g/s", source_rate(measurer, vertex)));
    if (operator_may_drop(op) && share <= 1 && (op->kind != OPERATOR_TIMED || share < 1))
        vector_push(arena, &keys, arena_format(arena, "selectivity: %.6g", share));
    if (graph_is_part_of_source(measurer->graph, vertex))
        return keys;
    vector_push(
        arena, &keys,
        arena_format(arena, "service: %s", quantity_show(arena, QUANTITY_TIME, service_of(measurer, vertex, reading))));
    if (reading.sized > 0 && !op->type->has_function)
        add_sizes(measurer, vertex, reading, &keys);
    if (op->inner && reading.items > 0)
        vector_push(arena, &keys, arena_format(arena, "keys: %.0f", reading.items));
    if (op->kind == OPERATOR_EXPAND || (op->type->kind == TYPE_LIST && reading.events > 0))
        vector_push(
            arena, &keys,
            arena_format(arena, "items: %.6g", op->kind == OPERATOR_EXPAND ? share : reading.items / reading.events));
    return keys;
}

/* OPERATOR_HOLE stands for the operators that are neither sources nor sinks. */
static void write_section(Measurer *measurer, const char *heading, OperatorKind wanted)
{
    Context *context = measurer->planner->program->context;
    Text *text = &measurer->text;
    text_format(text, "%s:\n", heading);
    for (size_t vertex = 0; vertex < measurer->graph->vertices.count; vertex++) {
        const Operator *op = measurer->graph->vertices.items[vertex].op;
        if ((operator_is_endpoint(op) ? op->kind : OPERATOR_HOLE) != wanted)
            continue;
        Symbol name = wanted == OPERATOR_HOLE ? op->origin->name : op->endpoint;
        bool is_idle = events_in(measurer, vertex) == 0;
        if (is_idle)
            report_warning(context, op->origin->span, "no events reached `%s`, so it was not measured", name);
        else if (wanted == OPERATOR_SOURCE && source_rate(measurer, vertex) == 0)
            report_hint(context, report_warning(context, op->origin->span, "the rate of `%s` was not measured", name),
                        "its events span no time; give them times with streamTimed, or give `rate` in the catalog");
        StringList keys = is_idle ? (StringList){0} : keys_of(measurer, vertex);
        if (keys.count == 0)
            continue;
        text_append(text, "  ");
        measure_write_name(text, name);
        text_format(text, ": { %s }\n", strings_join(text->arena, keys, ", "));
    }
}

static void write_effort(Text *text, const char *file)
{
    double effort = strtod(strchrnul(file, ' '), NULL) / USUAL_CODING_SECONDS;
    if (effort > 0)
        text_format(text, "link_defaults: { effort: %.3g }\n", effort);
}

const char *measure_catalog(Planner *planner, const Profiling *profiling, Measurements measurements)
{
    Measurer measurer = {planner, planner->written, profiling, .all_seconds = measure_seconds(measurements.counts),
                         .text = {.arena = planner->arena}};
    measurer.readings = read_readings(&measurer, measurements.counts);
    const Reading *times = measurements.shares ? read_readings(&measurer, measurements.shares) : measurer.readings;
    if (!measurer.readings || !times)
        return NULL;
    double probed = measurements.shares && measurements.total ? measure_seconds(measurements.shares) : 0;
    take_times(&measurer, times, probed > 0 ? measure_seconds(measurements.total) / probed : 1);
    Bindings *code_alone = arena_copy(planner->arena, &(Bindings){.uris = planner->bindings.uris}, sizeof *code_alone);
    planner->model = model_create(planner->program, code_alone, planner->written);
    if (profiling->is_live)
        charge_waking(&measurer);
    text_append(&measurer.text, "# Measured by `sio profile`. The machine that it ran on has speed 1.\n");
    text_append(&measurer.text, "version: " CATALOG_VERSION "\n");
    write_effort(&measurer.text, measurements.total ? measurements.total : measurements.counts);
    write_section(&measurer, "sources", OPERATOR_SOURCE);
    write_section(&measurer, "operators", OPERATOR_HOLE);
    write_section(&measurer, "sinks", OPERATOR_SINK);
    return text_string(&measurer.text);
}
