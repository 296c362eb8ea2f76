#include "compiler/laws/trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/base/text.h"
#include "compiler/core/compare.h"
#include "compiler/core/sequence.h"
#include "compiler/core/serialise.h"
#include "compiler/rewrite/identity.h"
#include "compiler/rewrite/pattern.h"
#include "runtime/core/arithmetic.h"

enum { MILLISECOND = 1000000, MOST_STREAMS = 3, VALUES_DRAWN = 150, ROOM = 64 << 20, LONGEST_UNIT_MS = 1000000000 };

Trial *trial_create(Program *program, uint64_t seed)
{
    Arena *arena = program->context->arena;
    Trial *trial = arena_new(arena, Trial);
    *trial = (Trial){.choices = {.arena = arena, .random = seed},
                     .generator = {.program = program, .choices = &trial->choices},
                     .evaluator = evaluator_create(program)};
    return trial;
}

SymbolList trial_parameter_names(Program *program, const Expr *lambda)
{
    SymbolList names = {0};
    vector_each (parameter, lambda->lambda.parameters)
        vector_push(program->context->arena, &names, (*parameter)->name);
    return names;
}

static const Operator *add_hole(Trial *trial, Symbol name, const Type *stream, bool is_ordered)
{
    const Operator *hole = hole_make(trial->generator.program, name, stream->parts.items[0], is_ordered);
    vector_push(trial->choices.arena, &trial->feeds, (Feed){.stream = hole});
    return hole;
}

static WiringArgument draw_argument(Trial *trial, Symbol name, const Type *type, bool is_ordered)
{
    Context *context = trial->generator.program->context;
    WiringArgument argument = {0};
    if (parameter_kind(type) == PARAMETER_TERM)
        return (WiringArgument){.term = generate_term(&trial->generator, type)};
    if (parameter_kind(type) == PARAMETER_STREAM)
        return (WiringArgument){.stream = add_hole(trial, name, type, is_ordered)};
    while (argument.streams.count < MOST_STREAMS && choose_to_go_on(&trial->choices, 6)) {
        Symbol item = symbol(context, arena_format(context->arena, "%s%zu", name, argument.streams.count + 1));
        vector_push(context->arena, &argument.streams, add_hole(trial, item, type->parts.items[0], is_ordered));
    }
    return argument;
}

void trial_draw_arguments(Trial *trial, const Type *function, SymbolList names, const bool *is_ordered)
{
    trial->names = names;
    trial->arguments.count = trial->feeds.count = 0;
    choices_turn_to(&trial->choices, TAPE_PARAMETERS);
    bool all_are_ordered = !is_ordered && choose(&trial->choices, 2);
    for (size_t i = 0; i < names.count; i++, function = function->parts.items[1]) {
        choices_turn_to(&trial->choices, TAPE_PARAMETERS + 1 + i);
        vector_push(trial->choices.arena, &trial->arguments,
                    draw_argument(trial, names.items[i], function->parts.items[0],
                                  is_ordered ? is_ordered[i] : all_are_ordered));
    }
}

const Operator *trial_wire(Trial *trial, const Expr *function)
{
    if (trial->generator.beyond_reach)
        return NULL;
    return elaborate_stream(trial->generator.program, function, trial->arguments.items, trial->arguments.count);
}

/* Events take their values from a stock, simplest first, so that they are cheap to make and often equal. */

typedef struct {
    const Expr *term;
    Value value;
    size_t weight, index;
} Stocked;

typedef VECTOR(Stocked) Stock;

static int compare_stocked(const void *first, const void *second)
{
    const Stocked *a = first, *b = second;
    if (a->weight != b->weight)
        return a->weight < b->weight ? -1 : 1;
    return a->index < b->index ? -1 : a->index > b->index;
}

static Stock draw_terms(Trial *trial, const Type *type)
{
    Choices choices = {.arena = trial->choices.arena, .random = trial->choices.random};
    Stock drawn = {0};
    trial->generator.choices = &choices;
    for (size_t i = 0; i < VALUES_DRAWN; i++) {
        choices_turn_to(&choices, 0);
        Stocked stocked = {.term = generate_term(&trial->generator, type), .index = i};
        vector_each (choice, choices.tapes.items[0])
            stocked.weight += *choice;
        vector_push(choices.arena, &drawn, stocked);
    }
    trial->generator.choices = &trial->choices;
    qsort(drawn.items, drawn.count, sizeof *drawn.items, compare_stocked);
    return drawn;
}

static Stock make_stock(Trial *trial, const Type *type)
{
    Identities identities = {.program = trial->generator.program};
    Stock drawn = draw_terms(trial, type), stock = {0};
    trial->evaluator->fuel = UINT32_MAX;
    vector_each (stocked, drawn)
        if (!trial->generator.beyond_reach && identity_of_term(&identities, stocked->term) == stocked->term &&
            !evaluate_safely(trial->evaluator, stocked->term, &stocked->value))
            vector_push(trial->choices.arena, &stock, *stocked);
    return stock;
}

static const Stock *stock_of(Trial *trial, const Type *type)
{
    Stock *stock = table_get_pointer(&trial->values, type);
    if (!stock) {
        stock = arena_new(trial->choices.arena, Stock);
        *stock = make_stock(trial, type);
        table_put_pointer(trial->choices.arena, &trial->values, type, stock);
    }
    return stock;
}

/* Times are a few of these apart: a millisecond, or half of a duration that the rule names. */
static int64_t draw_time_unit(Trial *trial)
{
    ExprList literals = trial->generator.literals;
    size_t choice = choose(&trial->choices, literals.count + 1);
    const Expr *literal = choice ? literals.items[choice - 1] : NULL;
    bool is_duration = literal && literal->kind == EXPR_FLOAT && literal->real > 0 && literal->real < LONGEST_UNIT_MS;
    return is_duration ? sio_nanoseconds(literal->real / 2) : MILLISECOND;
}

static void draw_feed(Trial *trial, Feed *feed, size_t length, int64_t unit)
{
    enum { TICK = 4, UNTIMED, UNTIMED_AGAIN, UNTIMED_TICK };
    static const int64_t steps[] = {0, 1, 2, 0, 1, 3, 7, -1, -2, -5};
    Choices *choices = &trial->choices;
    const Stock *stock = stock_of(trial, feed->stream->type);
    bool is_ordered = feed->stream->facts.is_monotone;
    size_t variety = choose(choices, 3) ? stock->count : 3; /* Few values make many repeats. */
    int64_t time = 0, silence = is_ordered ? unit * (int64_t)choose(choices, 4) : 0;
    for (feed->events.count = 0; stock->count && choose_to_go_on(choices, length + 1);) {
        size_t form = choose(choices, is_ordered ? 1 : UNTIMED_TICK + 1);
        time += unit * steps[choose(choices, COUNT_OF(steps) - (is_ordered ? 3 : 0))];
        Value value = stock->items[choose_mostly(choices, stock->count, variety)].value;
        Event event = {.is_timed = form <= TICK, .has_value = form != TICK && form != UNTIMED_TICK};
        event.time = event.is_timed ? time : 0;
        event.value = event.has_value ? value : (Value){0};
        vector_push(choices->arena, &feed->events, event);
    }
    if (is_ordered && feed->events.count)
        vector_push(choices->arena, &feed->events,
                    (Event){.is_timed = true, .time = time + silence, .is_watermark = true});
}

void trial_draw_events(Trial *trial, size_t length)
{
    size_t tape = TAPE_PARAMETERS + 1 + trial->names.count;
    choices_turn_to(&trial->choices, tape++);
    int64_t unit = draw_time_unit(trial);
    vector_each (feed, trial->feeds) {
        choices_turn_to(&trial->choices, tape++);
        draw_feed(trial, feed, length, unit);
    }
}

Failure trial_run(Trial *trial, const Operator *stream, uint64_t fuel, EventList *result)
{
    vector_each (event, *result)
        value_release(&trial->evaluator->heap, event->value);
    result->count = 0;
    trial->evaluator->fuel = fuel;
    trial->evaluator->heap.room = ROOM;
    return interpret_events(trial->evaluator, stream, trial->feeds.items, trial->feeds.count, result);
}

/* Work on a result. */
typedef struct {
    Evaluator *evaluator;
    const Type *type;
    EventList events;
    RuleClass rule_class;
    bool is_rough;
    uint64_t digest;
    Text text;
} Reading;

static uint64_t digest_float(const Reading *reading, uint64_t seed, double real)
{
    /* The grid is one that no short decimal lies halfway along. */
    real = isnan(real) ? NAN : reading->is_rough ? round(real * M_PI * 1e5) + 0.0 : real;
    return hash_bytes(seed, &real, sizeof real);
}

static uint64_t digest_value(const Reading *reading, uint64_t seed, const Type *type, Value value)
{
    evaluator_step(reading->evaluator);
    if (type->kind == TYPE_FLOAT)
        return digest_float(reading, seed, value.real);
    if (type->kind == TYPE_INT || type->kind == TYPE_TIME)
        return hash_number(seed, (uint64_t)value.integer);
    if (type->kind == TYPE_STRING || type->kind == TYPE_BYTES)
        return hash_bytes(seed, sequence_bytes(value), value.length);
    if (type_has_role(type, DATA_MAP) || type_has_role(type, DATA_SET))
        return digest_value(reading, seed, collection_list_type(reading->evaluator->program, type),
                            collection_to_list(reading->evaluator, type, value));
    if (type->kind == TYPE_LIST) {
        for (size_t i = 0; i < value.length; i++)
            seed = digest_value(reading, seed, type->parts.items[0], sequence_item(value, i));
        return hash_number(seed, value.length);
    }
    TypeList fields = type->kind == TYPE_FUNCTION ? (TypeList){0} : value_field_types(type, value);
    for (size_t i = 0; i < fields.count; i++)
        seed = digest_value(reading, seed, fields.items[i], value_field(value, i));
    return hash_number(seed, type->kind == TYPE_DATA ? value.tag : 0);
}

/* The values end to end: of windows, their items. */
static uint64_t digest_reshaped(const Reading *reading, uint64_t seed, Value value)
{
    if (reading->type->kind != TYPE_LIST)
        return digest_value(reading, seed, reading->type, value);
    for (size_t i = 0; i < value.length; i++)
        seed = digest_value(reading, seed, reading->type->parts.items[0], sequence_item(value, i));
    return seed;
}

static void digest_events(void *data)
{
    Reading *reading = data;
    vector_each (event, reading->events) {
        if (reading->rule_class == RULE_RESHAPE) {
            reading->digest =
                event->has_value ? digest_reshaped(reading, reading->digest, event->value) : reading->digest;
            continue;
        }
        uint64_t digest = hash_number(1 + event->is_timed, event->is_timed ? (uint64_t)event->time : 0);
        digest = event->has_value ? digest_value(reading, digest, reading->type, event->value) : digest;
        reading->digest =
            reading->rule_class == RULE_REORDER ? reading->digest + digest : hash_number(reading->digest, digest);
    }
}

static void read_result(Reading *reading, void (*work)(void *data))
{
    reading->evaluator->fuel = UINT32_MAX;
    reading->evaluator->heap.room = ROOM;
    evaluator_try(reading->evaluator, work, reading);
}

uint64_t trial_digest(Trial *trial, const Type *type, EventList events, RuleClass rule_class, bool is_rough)
{
    Reading reading = {trial->evaluator, type, events, rule_class, is_rough, .digest = 0};
    read_result(&reading, digest_events);
    return reading.digest;
}

static void show_value(Reading *reading, Value value)
{
    if (reading->type->has_function) {
        text_append(&reading->text, "<function>");
    } else if (reading->type->kind == TYPE_FLOAT && !isfinite(value.real)) {
        text_append(&reading->text, isnan(value.real) ? "NaN" : value.real > 0 ? "infinity" : "-infinity");
    } else {
        const char *quote = reading->type->kind == TYPE_STRING ? "\"" : "";
        Value shown = value_show(reading->evaluator, reading->type, value);
        text_format(&reading->text, "%s%.*s%s", quote, (int)shown.length, sequence_bytes(shown), quote);
    }
}

static void show_events(void *data)
{
    Reading *reading = data;
    vector_each (event, reading->events) {
        if (event->is_watermark && event->time == event[-1].time)
            continue;
        text_append(&reading->text, event == reading->events.items ? "" : ", ");
        if (event->has_value)
            show_value(reading, event->value);
        else
            text_append(&reading->text, event->is_watermark ? "the end" : "tick");
        if (event->is_timed)
            text_format(&reading->text, " at %.15gms", (double)event->time / MILLISECOND);
    }
}

const char *trial_show_events(Trial *trial, const Type *type, EventList events)
{
    Reading reading = {trial->evaluator, type, events, .text.arena = trial->choices.arena};
    read_result(&reading, show_events);
    return events.count ? text_string(&reading.text) : "no events";
}
