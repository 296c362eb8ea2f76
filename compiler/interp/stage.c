#include "compiler/interp/stage.h"

#include <string.h>

/* The fields of an Event, by name. */
enum { FIELD_TIME, FIELD_VALUE };

static const Behaviour *behaviour_of(const Operator *op)
{
    if (op->kind == OPERATOR_WINDOW)
        return behaviour_of_window(op->arguments.items[0]->primitive.operation);
    if (op->kind == OPERATOR_MERGE)
        return &merge_behaviour;
    return op->kind == OPERATOR_JOIN ? &join_behaviour : behaviour_of_operator(op->kind);
}

Stage *stages_create(Arena *arena, const Graph *graph)
{
    Stage *stages = arena_array(arena, Stage, graph->vertices.count);
    for (size_t index = 0; index < graph->vertices.count; index++) {
        const Vertex *vertex = &graph->vertices.items[index];
        Stage *stage = &stages[index];
        stage->op = vertex->op;
        stage->behaviour = behaviour_of(vertex->op);
        stage->inputs = arena_array(arena, Input, vertex->inputs.count);
        for (size_t i = 0; i < vertex->inputs.count; i++)
            vector_push(arena, &stages[vertex->inputs.items[i]].outlets, (Outlet){stage, &stage->inputs[i]});
    }
    return stages;
}

void stages_start(Stage *stages, size_t count, Evaluator *evaluator, SioNode *node)
{
    for (Stage *stage = stages; stage < stages + count; stage++) {
        stage->evaluator = evaluator;
        stage->heap = &evaluator->heap;
        stage->node = node;
        ExprList arguments = stage->op->arguments;
        if (stage->op->kind == OPERATOR_WINDOW)
            arguments = arguments.items[0]->primitive.operands;
        for (size_t i = 0; i < arguments.count; i++)
            stage->arguments[i] = evaluate(evaluator, arguments.items[i]);
    }
    for (Stage *stage = stages; stage < stages + count; stage++)
        if (stage->op->kind == OPERATOR_MERGE && stage->op->inputs.count == 0)
            emit_end(stage, (Moment){0});
}

static void receive(Stage *stage, Input *input, Event event)
{
    if (stage->has_ended)
        drop_event(stage, input, event);
    else if (event.has_value)
        stage->behaviour->value(stage, input, event);
    else if (stage->behaviour->tick)
        stage->behaviour->tick(stage, input, event);
    else
        emit(stage, event);
}

void emit(Stage *stage, Event event)
{
    evaluator_step(stage->evaluator);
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

void emit_mark(Stage *stage, Moment mark)
{
    if (!is_before(stage->mark, mark) || stage->has_ended)
        return;
    stage->mark = mark;
    vector_each (outlet, stage->outlets) {
        outlet->input->mark = mark;
        if (outlet->stage->behaviour->mark)
            outlet->stage->behaviour->mark(outlet->stage, outlet->input);
        else
            emit_mark(outlet->stage, mark);
    }
}

void emit_end(Stage *stage, Moment clock)
{
    if (stage->has_ended)
        return;
    stage->has_ended = true;
    vector_each (outlet, stage->outlets) {
        outlet->input->has_ended = true;
        outlet->input->clock = clock;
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

void drop_mark(Stage *stage, Input *input)
{
    (void)stage;
    (void)input;
}

void hold(Stage *stage, Input *input, Event event)
{
    if (input->first > held_count(input)) {
        input->queue.count = held_count(input);
        memmove(input->queue.items, input->queue.items + input->first, input->queue.count * sizeof(Held));
        input->first = 0;
    }
    if (event.is_timed)
        input->rank = moment_of(event);
    vector_push(stage->heap->arena, &input->queue, (Held){event, input->mark, input->rank, input->turns++});
}

Event take_held(Input *input)
{
    return input->queue.items[input->first++].event;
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
