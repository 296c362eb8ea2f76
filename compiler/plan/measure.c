#include "compiler/plan/measure.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "compiler/plan/quantity.h"
#include "compiler/plan/report.h"

/* With fewer timer samples than this, an operator's time is only known to be small. */
enum { ENOUGH_SAMPLES = 4, ENOUGH_SAMPLES_IN_ALL = 100 };

/* A line of the node's file; see runtime/profile.h. */
typedef struct {
    double seconds, samples, events, items;
    int64_t first, last;
    double sized, bytes;
} Reading;

typedef struct {
    Planner *planner;
    const Graph *graph;
    Reading *readings; /* For each vertex. */
    double sample_seconds;
    Text text;
} Measurer;

/* Whether the node may have to wait for it. A path with a variable in it is not found, and so may be anything. */
static bool is_live(Arena *arena, const char *uri)
{
    const char *path = arena_string(arena, uri, strcspn(uri, "?"));
    struct stat status;
    return (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0 ||
           !S_ISREG(status.st_mode);
}

/* In the same format, which is most of what a sink costs. */
static const char *discarding_uri(Arena *arena, const char *uri)
{
    const char *query = strchrnul(uri, '?'), *dot = memrchr(uri, '.', (size_t)(query - uri));
    const char *extension = dot ? arena_string(arena, dot + 1, (size_t)(query - dot - 1)) : "";
    const char *format = strcmp(extension, "csv") == 0 || strcmp(extension, "tsv") == 0     ? "csv"
                         : strcmp(extension, "lines") == 0 || strcmp(extension, "raw") == 0 ? extension
                                                                                            : "jsonl";
    return arena_format(arena, "/dev/null?format=%s&%s", format, *query ? query + 1 : "");
}

const Deployment *measure_deployment(Planner *planner, const char *path)
{
    Arena *arena = planner->arena;
    Deployment *deployment = arena_copy(arena, plan_single(planner), sizeof *deployment);
    Profiling *profiling = arena_copy(arena, &(Profiling){path, false}, sizeof *profiling);
    deployment->profiling = profiling;
    for (size_t vertex = 0; vertex < deployment->graph->vertices.count; vertex++) {
        const Operator *op = deployment->graph->vertices.items[vertex].op;
        if (op->kind == OPERATOR_SOURCE)
            profiling->is_live |= is_live(arena, deployment->uri_of[vertex]);
        if (op->kind == OPERATOR_SINK && !table_get_pointer(&planner->bindings.arguments, op->origin))
            deployment->uri_of[vertex] = discarding_uri(arena, deployment->uri_of[vertex]);
    }
    return deployment;
}

static bool read_readings(Measurer *measurer, const char *text)
{
    double seconds = 0, samples = 0;
    char *next = (char *)text;
    for (size_t vertex = 0; vertex < measurer->graph->vertices.count; vertex++) {
        Reading *reading = &measurer->readings[vertex];
        seconds += reading->seconds = fmax(strtod(next, &next), 0);
        samples += reading->samples = strtod(next, &next);
        reading->events = strtod(next, &next);
        reading->items = strtod(next, &next);
        reading->first = strtoll(next, &next, 10);
        reading->last = strtoll(next, &next, 10);
        reading->sized = strtod(next, &next);
        reading->bytes = strtod(next, &next);
        if (*next++ != '\n')
            return false;
    }
    measurer->sample_seconds = samples > 0 ? seconds / samples : INFINITY;
    if (samples < ENOUGH_SAMPLES_IN_ALL) {
        Context *context = measurer->planner->program->context;
        report_hint(context,
                    report_warning(context, (Span){0}, "the sample ran too quickly to time the operators well"),
                    "give more input: a tenth of a second's work or more");
    }
    return true;
}

/* Quoted unless YAML is sure to read it as the same text. */
static void write_name(Text *text, const char *name)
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

static bool drops_events(const Operator *op)
{
    if (op->kind == OPERATOR_WINDOW) {
        Primitive maker = op->arguments.items[0]->primitive.operation;
        return maker == PRIMITIVE_TUMBLING || maker == PRIMITIVE_WINDOW_MAKER;
    }
    return op->kind == OPERATOR_FILTER || op->kind == OPERATOR_FILTER_ACC || op->kind == OPERATOR_MAP_MAYBE ||
           op->kind == OPERATOR_FROM_EVENTS || op->kind == OPERATOR_TIMED;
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
    }
    return reading;
}

static StringList fields_of(const Measurer *measurer, size_t vertex)
{
    Arena *arena = measurer->planner->arena;
    const Operator *op = measurer->graph->vertices.items[vertex].op;
    Reading reading = reading_with_parts(measurer, vertex);
    double events = events_in(measurer, vertex), share = reading.events / events;
    StringList fields = {0};
    if (op->kind == OPERATOR_SOURCE && source_rate(measurer, vertex) > 0)
        vector_push(arena, &fields, arena_format(arena, "rate: %.6g/s", source_rate(measurer, vertex)));
    if (drops_events(op) && share <= 1 && (op->kind != OPERATOR_TIMED || share < 1))
        vector_push(arena, &fields, arena_format(arena, "selectivity: %.6g", share));
    if (graph_is_part_of_source(measurer->graph, vertex))
        return fields;
    vector_push(
        arena, &fields,
        arena_format(arena, "service: %s", quantity_show(arena, QUANTITY_TIME, service_of(measurer, vertex, reading))));
    if (reading.sized > 0 && !op->type->has_function)
        vector_push(arena, &fields, arena_format(arena, "size: %.6g B", reading.bytes / reading.sized));
    if (op->kind == OPERATOR_EXPAND || (op->type->kind == TYPE_LIST && reading.events > 0))
        vector_push(
            arena, &fields,
            arena_format(arena, "items: %.6g", op->kind == OPERATOR_EXPAND ? share : reading.items / reading.events));
    return fields;
}

/* OPERATOR_HOLE stands for the operators that are neither sources nor sinks. */
static void write_section(Measurer *measurer, const char *heading, OperatorKind wanted)
{
    Context *context = measurer->planner->program->context;
    Text *text = &measurer->text;
    text_format(text, "%s:\n", heading);
    for (size_t vertex = 0; vertex < measurer->graph->vertices.count; vertex++) {
        const Operator *op = measurer->graph->vertices.items[vertex].op;
        if ((op->kind == OPERATOR_SOURCE || op->kind == OPERATOR_SINK ? op->kind : OPERATOR_HOLE) != wanted)
            continue;
        Symbol name = wanted == OPERATOR_HOLE ? op->origin->name : op->endpoint;
        bool is_idle = events_in(measurer, vertex) == 0;
        if (is_idle)
            report_warning(context, op->origin->span, "no events reached `%s`, so it was not measured", name);
        else if (wanted == OPERATOR_SOURCE && source_rate(measurer, vertex) == 0)
            report_hint(context, report_warning(context, op->origin->span, "the rate of `%s` was not measured", name),
                        "its events span no time; give them times with streamTimed, or give `rate` in the catalog");
        StringList fields = is_idle ? (StringList){0} : fields_of(measurer, vertex);
        if (fields.count == 0)
            continue;
        text_append(text, "  ");
        write_name(text, name);
        text_format(text, ": { %s }\n", strings_join(text->arena, fields, ", "));
    }
}

const char *measure_catalog(Planner *planner, const char *measurements)
{
    Measurer measurer = {planner, planner->written,
                         arena_array(planner->arena, Reading, planner->written->vertices.count),
                         .text = {.arena = planner->arena}};
    if (!read_readings(&measurer, measurements))
        return NULL;
    Bindings *code_alone = arena_copy(planner->arena, &(Bindings){.uris = planner->bindings.uris}, sizeof *code_alone);
    planner->model = model_create(planner->program, code_alone, planner->written);
    text_append(&measurer.text, "# Measured by `sio profile`. The machine that it ran on has speed 1.\n");
    write_section(&measurer, "sources", OPERATOR_SOURCE);
    write_section(&measurer, "operators", OPERATOR_HOLE);
    write_section(&measurer, "sinks", OPERATOR_SINK);
    return text_string(&measurer.text);
}
