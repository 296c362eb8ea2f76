/* streamByKey: a set of stages for each key.
 *
 * A key receives a watermark only with its own values and at its own deadlines, in the order (deadline, key). So the
 * output does not depend on which watermarks arrive. If the input is not monotone, keys receive no watermarks at all.
 *
 * A key is kept until it is ended, even if its state is back to the initial one. Compiled nodes free such keys, and
 * comparing the two shows that doing so changes nothing. */
#include <stdlib.h>

#include "compiler/core/sequence.h"
#include "compiler/interp/index.h"

/* Each key may have a time on each agenda: the next watermark that it needs, and the limit that it puts on the output's
 * watermark. */
typedef enum { DEADLINES, HOLDS, AGENDA_COUNT } Agenda;

typedef struct Key {
    Value value;
    Stage *stages;
    Stage exit; /* Takes the inner pipeline's results. */
    Input result;
    Moment expiry;
    Moment times[AGENDA_COUNT];
    struct Key *next_unused;
} Key;

typedef struct {
    KeyIndex by_value;
    KeyIndex agendas[AGENDA_COUNT]; /* By (time, key). */
    Key *first[AGENDA_COUNT];
    Key *unused;
} Keys;

static const Type *key_type(const Stage *stage)
{
    return stage->op->type->parts.items[0];
}

static size_t inner_count(const Stage *stage)
{
    return stage->op->inner->vertices.count;
}

static Keys *keys_of(Stage *stage)
{
    if (!stage->data) {
        Program *program = stage->evaluator->program;
        const Type *pair = type_tuple(program, TYPES(program, type_simple(program, TYPE_TIME), key_type(stage)));
        Keys keys = {.by_value = index_create(stage->runner, key_type(stage)),
                     .agendas = {index_create(stage->runner, pair), index_create(stage->runner, pair)}};
        stage->data = arena_copy(stage->runner->arena, &keys, sizeof keys);
    }
    return stage->data;
}

/* -0.0 and 0.0 are one key, which is written the same whichever came first. */
static Value canonical(Stage *stage, const Type *type, Value value)
{
    evaluator_step(stage->evaluator);
    if (type->kind == TYPE_FLOAT)
        return value_float(value.real == 0 ? 0 : value.real);
    if (!value.cell || value.cell->kind == CELL_BYTES)
        return value_retain(value);
    if (type->kind == TYPE_LIST) {
        Value list = {0};
        for (size_t i = 0; i < value.length; i++)
            list = sequence_push_back(stage->heap, ITEMS_PLAIN, list,
                                      canonical(stage, type->parts.items[0], sequence_item(value, i)));
        return list;
    }
    TypeList fields = value_field_types(type, value);
    Value copy = value_blank(stage->heap, value.tag, fields.count);
    for (size_t i = 0; i < fields.count; i++)
        copy.cell->items[i] = canonical(stage, fields.items[i], value_field(value, i));
    return copy;
}

static void emit_result(Stage *exit, Input *input, Event event)
{
    (void)input;
    const Key *key = exit->data;
    emit_value((Stage *)exit->owner, moment_of(event), value_pair(exit->heap, value_retain(key->value), event.value));
}

static Key *key_create(Stage *stage)
{
    static const Behaviour exit = {emit_result, drop_event, drop_watermark, drop_watermark, NULL};
    Key *key = arena_new(stage->runner->arena, Key);
    key->stages = stages_create(stage->runner, stage->op->inner, stage);
    key->exit = (Stage){.op = stage->op, .behaviour = &exit, .heap = stage->heap, .owner = stage, .data = key};
    vector_push(stage->runner->arena, &key->stages[inner_count(stage) - 1].outlets, (Outlet){&key->exit, &key->result});
    return key;
}

static Key *find_key(Stage *stage, Value value)
{
    Keys *keys = keys_of(stage);
    Key *key = index_get(&keys->by_value, value);
    if (key)
        return key;
    key = keys->unused ? keys->unused : key_create(stage);
    keys->unused = key->next_unused;
    key->value = canonical(stage, key_type(stage), value);
    index_put(&keys->by_value, key->value, key);
    stages_start(key->stages, inner_count(stage));
    return key;
}

/* The stage's edge is the first deadline, which is how a streamByKey around it learns of it. */
static void schedule(Stage *stage, Key *key, Agenda agenda, Moment time)
{
    Keys *keys = stage->data;
    if (!is_before(time, key->times[agenda]) && !is_before(key->times[agenda], time))
        return;
    Value entry = value_pair(stage->heap, value_int(key->times[agenda].time), value_retain(key->value));
    if (key->times[agenda].is_known)
        index_remove(&keys->agendas[agenda], entry);
    value_release(stage->heap, entry);
    key->times[agenda] = time;
    entry = value_pair(stage->heap, value_int(time.time), value_retain(key->value));
    if (time.is_known)
        index_put(&keys->agendas[agenda], entry, key);
    value_release(stage->heap, entry);
    keys->first[agenda] = index_first(&keys->agendas[agenda]);
    stage->edge = keys->first[DEADLINES] ? keys->first[DEADLINES]->times[DEADLINES] : (Moment){0};
}

static void end_key(Stage *stage, Key *key, Moment clock)
{
    Keys *keys = stage->data;
    emit_end(&key->stages[0], clock);
    stages_stop(key->stages, inner_count(stage));
    schedule(stage, key, DEADLINES, (Moment){0});
    schedule(stage, key, HOLDS, (Moment){0});
    index_remove(&keys->by_value, key->value);
    value_release(stage->heap, key->value);
    key->result = (Input){0};
    key->expiry = (Moment){0};
    key->next_unused = keys->unused;
    keys->unused = key;
}

/* Takes a time, or the nanosecond after it, as the deadline if it is the earliest yet that is later than `given`. */
static void consider(Moment *deadline, Moment given, Moment time)
{
    if (time.is_known && !is_before(given, time))
        time.time = sio_saturating_add(time.time, 1);
    if (is_before(given, time) && time.time != NEVER && (!deadline->is_known || is_before(time, *deadline)))
        *deadline = time;
}

/* A watermark can make a stage act only at one of these times, or just after. An extra deadline is harmless. */
static Moment next_deadline(const Stage *stage, const Key *key, Moment given)
{
    Moment deadline = {0};
    consider(&deadline, given, key->expiry);
    for (const Stage *inner = key->stages; inner < key->stages + inner_count(stage); inner++) {
        consider(&deadline, given, inner->edge);
        if (inner->sorter.heap.count > 0)
            consider(&deadline, given, moment_of(inner->sorter.heap.items[0].event));
        for (size_t i = 0; inner->op->inputs.count > 1 && i < inner->op->inputs.count; i++)
            if (held_count(&inner->inputs[i]) > 0)
                consider(&deadline, given, held_at(&inner->inputs[i], 0)->rank);
    }
    return deadline;
}

/* A key that has emitted no watermark blocks the output's watermark altogether. */
static Moment hold_of(const Stage *stage, const Key *key)
{
    for (const Stage *inner = key->stages + 1; inner < key->stages + inner_count(stage); inner++)
        if (inner->behaviour->is_holding && inner->behaviour->is_holding(inner))
            return key->result.watermark.is_known ? key->result.watermark : moment_at(INT64_MIN);
    return (Moment){0};
}

/* While a streamByKey around this one is ending its keys, only a key's own next value shows that it was silent. */
static bool is_being_ended(const Stage *stage)
{
    return stage->owner && (stage->owner->phase == PHASE_ENDING || is_being_ended(stage->owner));
}

/* Gives a key a watermark, if there is one, and sees what it needs next. */
static void review(Stage *stage, Key *key, Moment watermark)
{
    emit_watermark(&key->stages[0], watermark);
    if (key->expiry.is_known && has_come(stage, key->expiry, watermark) && !is_being_ended(stage)) {
        end_key(stage, key, key->expiry);
        return;
    }
    schedule(stage, key, DEADLINES, watermark.is_known ? next_deadline(stage, key, watermark) : watermark);
    schedule(stage, key, HOLDS, hold_of(stage, key));
}

static void pass_deadlines(Stage *stage, Moment time)
{
    while (stage->edge.is_known && !is_before(time, stage->edge))
        review(stage, keys_of(stage)->first[DEADLINES], stage->edge);
}

static bool holds_keys_back(const Stage *stage)
{
    const Keys *keys = stage->data;
    return keys && keys->first[HOLDS];
}

static void by_key_watermark(Stage *stage, Input *input)
{
    pass_deadlines(stage, input->watermark);
    Moment hold = holds_keys_back(stage) ? keys_of(stage)->first[HOLDS]->times[HOLDS] : input->watermark;
    if (hold.time > INT64_MIN)
        emit_watermark(stage, is_before(hold, input->watermark) ? hold : input->watermark);
}

static void by_key_value(Stage *stage, Input *input, Event event)
{
    Moment now = input->is_monotone ? moment_of(event) : (Moment){0};
    pass_deadlines(stage, now);
    size_t last = stage->op->arguments.count - 1;
    Value value = evaluate_call(stage->evaluator, stage->arguments[last], (Value[]){value_retain(event.value)}, 1);
    Key *key = find_key(stage, value);
    if (key->expiry.is_known && key->expiry.time != NEVER && !is_before(now, key->expiry)) {
        end_key(stage, key, key->expiry); /* No watermark ends a key while an outer streamByKey is ending. */
        key = find_key(stage, value);
    }
    value_release(stage->heap, value);
    emit(&key->stages[0], event);
    Moment expiry = last > 0 && now.is_known ? moment_at(sio_saturating_add(now.time, span_of(stage, 0))) : (Moment){0};
    key->expiry = is_before(key->expiry, expiry) ? expiry : key->expiry;
    review(stage, key, now);
    by_key_watermark(stage, input);
}

void keys_visit_stages(Stage *stage, void (*visit)(Stage *inner, const void *data), const void *data)
{
    size_t count;
    void **keys = index_all(&keys_of(stage)->by_value, &count);
    for (size_t i = 0; i < count * inner_count(stage); i++)
        visit(&((Key *)keys[i / inner_count(stage)])->stages[i % inner_count(stage)], data);
    free(keys);
}

void keys_heed(Stage *stage, ClockEvent clock_event)
{
    size_t count;
    void **keys = index_all(&keys_of(stage)->by_value, &count);
    for (size_t i = 0; i < count; i++) {
        Key *key = keys[i];
        emit_clock_event(key->stages, clock_event);
        if (clock_event.is_jump && key->expiry.is_known) {
            int64_t last = sio_after_jump(clock_event.from, clock_event.to,
                                          sio_saturating_add(key->expiry.time, -span_of(stage, 0)));
            key->expiry.time = sio_saturating_add(last, span_of(stage, 0));
        }
        if (clock_event.is_jump)
            key->result.watermark.time = sio_after_jump(clock_event.from, clock_event.to, key->result.watermark.time);
        if (stage->inputs->is_monotone)
            schedule(stage, key, DEADLINES, next_deadline(stage, key, moment_at(INT64_MIN)));
        schedule(stage, key, HOLDS, hold_of(stage, key));
    }
    free(keys);
}

/* The windows that are left close in the order of their deadlines too, though time does not really pass. */
static void by_key_end(Stage *stage, Input *input)
{
    pass_deadlines(stage, input->clock);
    stage->phase = PHASE_FROZEN;
    pass_deadlines(stage, moment_at(INT64_MAX));
    stage->phase = PHASE_ENDING;
    for (Key *key; (key = index_first(&keys_of(stage)->by_value));)
        end_key(stage, key, input->clock);
    stage->phase = PHASE_RUNNING;
    emit_end(stage, input->clock);
}

const Behaviour by_key_behaviour = {by_key_value, drop_event, by_key_watermark, by_key_end, holds_keys_back};
