#include "compiler/interp/stage.h"

#include <assert.h>

/* The fields of an Event, by name. */
enum { FIELD_TIME, FIELD_VALUE };

static const Behaviour *find_behaviour(Runner *runner, const Operator *op)
{
    Behaviour behaviour = behaviour_of(op);
    return behaviour.value ? arena_copy(runner->arena, &behaviour, sizeof behaviour) : NULL;
}

Stage *stages_create(Runner *runner, const Graph *graph, const Stage *owner)
{
    Stage *stages = arena_array(runner->arena, Stage, graph->vertices.count);
    for (size_t index = 0; index < graph->vertices.count; index++) {
        const Vertex *vertex = &graph->vertices.items[index];
        Stage *stage = &stages[index];
        *stage = (Stage){
            .op = vertex->op, .behaviour = find_behaviour(runner, vertex->op), .runner = runner, .owner = owner};
        stage->inputs = arena_array(runner->arena, Input, vertex->inputs.count);
        for (size_t i = 0; i < vertex->inputs.count; i++) {
            stage->inputs[i].is_monotone = vertex->op->inputs.items[i]->facts.is_monotone;
            vector_push(runner->arena, &stages[vertex->inputs.items[i]].outlets, (Outlet){stage, &stage->inputs[i]});
        }
    }
    return stages;
}

static const Value *arguments_of(Runner *runner, const Operator *op)
{
    Value *values = table_get_pointer(&runner->arguments, op);
    if (values)
        return values;
    ExprList terms =
        operator_has(op, TRAIT_IS_TIMER) ? timer_operands(runner->evaluator->program, op) : operator_operands(op);
    values = arena_array(runner->arena, Value, MOST_ARGUMENTS);
    for (size_t i = 0; i < terms.count; i++) {
        values[i] = evaluate(runner->evaluator, terms.items[i]);
        vector_push(runner->arena, &runner->owned, values[i]);
    }
    table_put_pointer(runner->arena, &runner->arguments, op, values);
    return values;
}

void stages_start(Stage *stages, size_t count)
{
    for (Stage *stage = stages; stage < stages + count; stage++) {
        stage->evaluator = stage->runner->evaluator;
        stage->heap = &stage->evaluator->heap;
        const Value *arguments = arguments_of(stage->runner, stage->op);
        for (size_t i = 0; i < MOST_ARGUMENTS; i++)
            stage->arguments[i] = value_retain(arguments[i]);
    }
    for (Stage *stage = stages; stage < stages + count; stage++)
        if (operator_takes_list(stage->op) && stage->op->inputs.count == 0)
            emit_end(stage, (Moment){0});
}

void stages_stop(Stage *stages, size_t count)
{
    for (Stage *stage = stages; stage < stages + count; stage++) {
        for (size_t i = 0; i < MOST_ARGUMENTS; i++)
            value_release(stage->heap, stage->arguments[i]);
        for (Input *input = stage->inputs; input < stage->inputs + stage->op->inputs.count; input++) {
            drop_held(stage, input, held_count(input));
            input->watermark = input->rank = input->clock = (Moment){0};
            input->has_ended = false;
        }
        stage->watermark = stage->last = stage->edge = (Moment){0};
        stage->has_ended = false;
        stage->start = 0;
    }
}

int64_t span_of(const Stage *stage, size_t argument)
{
    return sio_nanoseconds(stage->arguments[argument].real);
}

bool has_come(const Stage *stage, Moment deadline, Moment now)
{
    for (; stage; stage = stage->owner)
        if (stage->phase == PHASE_FROZEN && is_before(stage->inputs[0].clock, deadline))
            return false;
    return deadline.time != NEVER && !is_before(now, deadline);
}

/* Releases the sorted values that no later input can precede, given the input's watermark or its end. */
static void release_sorted(Stage *stage, Input *input)
{
    if (operator_needs_order(stage->op))
        sorter_release(stage, input, input->has_ended ? moment_at(INT64_MAX) : input->watermark,
                       stage->behaviour->value);
}

static void receive(Stage *stage, Input *input, Event event)
{
    bool needs_order = operator_needs_order(stage->op);
    input->event_count++;
    input->last_time = event.is_timed ? event.time : input->last_time;
    if (event.is_timed && input->is_monotone && is_before(moment_of(event), input->watermark))
        input->watermark = moment_of(event);
    if (stage->has_ended || (needs_order && !(event.is_timed && event.has_value))) {
        drop_event(stage, input, event);
    } else if (needs_order && !input->is_monotone) {
        sorter_add(stage, event);
        release_sorted(stage, input);
    } else if (event.has_value) {
        stage->behaviour->value(stage, input, event);
    } else if (stage->behaviour->tick) {
        stage->behaviour->tick(stage, input, event);
    } else {
        emit(stage, event);
    }
}

/* Generated code relies on what is known of each stream, and on its watermarks. */
static void check_promises(Stage *stage, Event event)
{
    Facts facts = stage->op->facts;
    assert(facts.timing != (event.is_timed ? TIMING_NEVER : TIMING_ALWAYS));
    assert(facts.may_tick || event.has_value);
    assert(stage->runner->may_break_watermarks || !is_before(moment_of(event), stage->watermark));
    assert(stage->runner->may_break_watermarks || !facts.is_monotone || !is_before(moment_of(event), stage->last));
    stage->watermark = is_before(moment_of(event), stage->watermark) ? moment_of(event) : stage->watermark;
    stage->last = moment_of(event);
}

void emit(Stage *stage, Event event)
{
    evaluator_step(stage->evaluator);
    check_promises(stage, event);
    if (stage->runner->taps && event.has_value)
        stage_tap(stage, event);
    vector_each (outlet, stage->outlets) {
        value_retain(event.value);
        receive(outlet->stage, outlet->input, event);
    }
    value_release(stage->heap, event.value);
}

void emit_value(Stage *stage, Moment time, Value value)
{
    emit(stage, (Event){.is_timed = time.is_known, .has_value = true, .time = time.time, .value = value});
}

void emit_watermark(Stage *stage, Moment watermark)
{
    if (!is_before(stage->watermark, watermark) || stage->has_ended || !stage->op->facts.may_watermark)
        return;
    if (stage->owner && stage->owner->phase == PHASE_ENDING)
        return;
    stage->watermark = watermark;
    vector_each (outlet, stage->outlets) {
        outlet->input->watermark = watermark;
        outlet->input->last_time = watermark.time;
        release_sorted(outlet->stage, outlet->input);
        if (outlet->stage->behaviour->watermark)
            outlet->stage->behaviour->watermark(outlet->stage, outlet->input);
        else
            emit_watermark(outlet->stage, watermark);
    }
}

void emit_end(Stage *stage, Moment clock)
{
    if (stage->has_ended)
        return;
    assert(stage->owner || stage->runner->may_break_watermarks || !is_before(clock, stage->watermark));
    stage->has_ended = true;
    vector_each (outlet, stage->outlets) {
        outlet->input->has_ended = true;
        outlet->input->clock = clock;
        release_sorted(outlet->stage, outlet->input);
        if (outlet->stage->behaviour->end)
            outlet->stage->behaviour->end(outlet->stage, outlet->input);
        else
            emit_end(outlet->stage, clock);
    }
}

void drop_event(Stage *stage, Input *input, Event event)
{
    (void)input;
    value_release(stage->heap, event.value);
}

void drop_watermark(Stage *stage, Input *input)
{
    (void)stage;
    (void)input;
}

Value event_to_record(Heap *heap, Event event)
{
    Value record = value_blank(heap, 0, 2);
    if (event.is_timed)
        record.cell->items[FIELD_TIME] = value_just(heap, value_int(event.time));
    if (event.has_value)
        record.cell->items[FIELD_VALUE] = value_just(heap, event.value);
    return record;
}

Event event_from_record(Heap *heap, Value record)
{
    Value time = value_field(record, FIELD_TIME), value = value_field(record, FIELD_VALUE);
    Event event = {.is_timed = time.tag == TAG_JUST, .has_value = value.tag == TAG_JUST};
    if (event.is_timed)
        event.time = value_field(time, 0).integer;
    if (event.has_value)
        event.value = value_retain(value_field(value, 0));
    value_release(heap, record);
    return event;
}
