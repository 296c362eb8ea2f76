#include "compiler/graph/replicas.h"

/* Whether any replica could take any of its events. */
static bool is_eventwise(const Operator *op)
{
    return operator_kind_is_stateless(op->kind) && operator_info(op)->times == TIMES_KEPT;
}

bool operator_is_in_replica(const Operator *op)
{
    return op->replication && !operator_has(op, TRAIT_SEES_ALL_REPLICAS) && op->kind != OPERATOR_SHARE;
}

bool graph_can_replicate(const Graph *graph, size_t vertex)
{
    const Operator *op = graph->vertices.items[vertex].op;
    return (op->kind == OPERATOR_BY_KEY || is_eventwise(op)) && !op->inputs.items[0]->type->has_function &&
           !graph->vertices.items[graph_stage_end(graph, vertex, NULL)].op->type->has_function;
}

size_t graph_stage_end(const Graph *graph, size_t first, const bool *may_join)
{
    size_t last = first;
    for (size_t next = first; graph->vertices.items[next].consumers.count == 1;) {
        next = graph->vertices.items[next].consumers.items[0];
        const Operator *op = graph->vertices.items[next].op;
        if (!is_eventwise(op) || (may_join && !may_join[next]))
            break;
        last = op->type->has_function ? last : next;
    }
    return last;
}

static bool ignores_watermarks(const Operator *op)
{
    return operator_has(op, TRAIT_IGNORES_WATERMARKS) || operator_maker_has(op, IS_BY_COUNT);
}

static bool has_deadlines(const Operator *op)
{
    if (op->kind != OPERATOR_BY_KEY || !op->inputs.items[0]->facts.is_monotone)
        return false;
    vector_each (inner, op->inner->vertices)
        if (!ignores_watermarks(inner->op))
            return true;
    return operator_needs_times(op);
}

static bool are_watermarks_used_after(Arena *arena, const Graph *graph, size_t vertex)
{
    bool *is_reached = arena_array(arena, bool, graph->vertices.count);
    is_reached[vertex] = true;
    for (; vertex < graph->vertices.count; vertex++)
        vector_each (consumer, graph->vertices.items[vertex].consumers) {
            is_reached[*consumer] |= is_reached[vertex];
            if (is_reached[vertex] && !ignores_watermarks(graph->vertices.items[*consumer].op))
                return true;
        }
    return false;
}

/* Whether its watermarks lag behind those that it is given. */
static bool lags(const Operator *op)
{
    return op->kind == OPERATOR_BY_KEY && op->facts.may_watermark && !op->facts.is_monotone;
}

static const Operator *fed_by(Program *program, Operator op, const Operator *first, const Operator *second)
{
    op.inputs = (OperatorList){0};
    vector_push(program->context->arena, &op.inputs, first);
    if (second)
        vector_push(program->context->arena, &op.inputs, second);
    return operator_make(program, op);
}

static const Type *step_type(Program *program, const Type *value)
{
    const Type *number = type_simple(program, TYPE_INT);
    const Type *result = type_tuple(program, TYPES(program, type_maybe(program, number), type_maybe(program, value)));
    return type_tuple(program,
                      TYPES(program, number, type_simple(program, TYPE_BYTES), type_wrap(program, TYPE_LIST, result)));
}

static const Operator *make_split(Program *program, const Replication *stage, const Operator *input)
{
    const Type *number = type_simple(program, TYPE_INT);
    const Type *turn = type_tuple(program, TYPES(program, number, type_maybe(program, input->type)));
    Operator split = {OPERATOR_SPLIT, .type = type_tuple(program, TYPES(program, number, turn)), .facts = input->facts,
                      .replication = stage};
    split.facts.may_tick = false;
    if (replication_is_keyed(stage))
        split.arguments = EXPRS(program, vector_last(stage->first->arguments));
    return fed_by(program, split, input, NULL);
}

/* The stage up to `op`, on the stream from `enter`. */
static const Operator *copy_stage(Program *program, const Operator *op, const Operator *enter)
{
    Operator copy = *op;
    copy.replication = enter->replication;
    copy.replica = enter->replica;
    bool is_first = op == enter->replication->first;
    return fed_by(program, copy, is_first ? enter : copy_stage(program, op->inputs.items[0], enter), NULL);
}

static const Operator *make_replica(Program *program, const Operator *split, size_t index)
{
    const Replication *stage = split->replication;
    const Operator *input = split->inputs.items[0];
    Operator share = {OPERATOR_SHARE, .type = split->type->parts.items[1], .facts = split->facts, .replication = stage,
                      .replica = index};
    Operator enter = {OPERATOR_ENTER, .type = input->type, .facts = input->facts, .replication = stage,
                      .replica = index};
    Operator leave = {OPERATOR_LEAVE, .type = step_type(program, stage->last->type),
                      .facts = {TIMING_SOMETIMES, .may_watermark = true}, .replication = stage, .replica = index};
    enter.facts.may_watermark |= stage->has_deadlines;
    const Operator *turns = fed_by(program, share, split, NULL);
    return fed_by(program, leave, copy_stage(program, stage->last, fed_by(program, enter, turns, NULL)), turns);
}

static const Operator *make_stage(Program *program, const Replication *stage, const Operator *input)
{
    const Operator *split = make_split(program, stage, input);
    Operator collect = {OPERATOR_COLLECT, .type = stage->last->type, .facts = stage->last->facts, .replication = stage};
    collect.facts.may_watermark &= stage->holds_watermarks || !lags(stage->first);
    for (size_t index = 0; index < stage->count; index++)
        vector_push(program->context->arena, &collect.inputs, make_replica(program, split, index));
    return operator_make(program, collect);
}

const Graph *graph_replicate(Program *program, const Graph *graph, ReplicationList stages)
{
    Arena *arena = program->context->arena;
    Table copies = {0};
    for (size_t vertex = 0; vertex < graph->vertices.count; vertex++) {
        const Operator *op = graph->vertices.items[vertex].op;
        Operator copy = *op;
        copy.inputs = (OperatorList){0};
        vector_each (input, op->inputs)
            vector_push(arena, &copy.inputs, table_get_pointer(&copies, *input));
        table_put_pointer(arena, &copies, op, operator_make(program, copy));
        vector_each (wanted, stages) {
            if (wanted->last != op)
                continue;
            Replication *stage = arena_copy(arena, wanted, sizeof *wanted);
            stage->has_deadlines = has_deadlines(stage->first);
            stage->holds_watermarks = lags(stage->first) && are_watermarks_used_after(arena, graph, vertex);
            table_put_pointer(arena, &copies, op,
                              make_stage(program, stage, table_get_pointer(&copies, stage->first->inputs.items[0])));
        }
    }
    OperatorList sinks = {0};
    vector_each (sink, graph->sinks)
        vector_push(arena, &sinks, table_get_pointer(&copies, *sink));
    return graph_from_sinks(program, sinks);
}

const Graph *graph_replicate_all(Program *program, const Graph *graph, size_t count)
{
    Arena *arena = program->context->arena;
    const Vertex *vertices = graph->vertices.items;
    ReplicationList stages = {0};
    bool *is_taken = arena_array(arena, bool, graph->vertices.count);
    for (size_t first = 0; first < graph->vertices.count; first++) {
        if (is_taken[first] || !graph_can_replicate(graph, first))
            continue;
        size_t last = graph_stage_end(graph, first, NULL);
        vector_push(arena, &stages, (Replication){vertices[first].op, vertices[last].op, .count = count});
        for (; last != first; last = vertices[last].inputs.items[0])
            is_taken[last] = true;
    }
    return graph_replicate(program, graph, stages);
}
