#include "compiler/graph/graph.h"

#include "compiler/base/text.h"
#include "compiler/graph/clocks.h"
#include "compiler/graph/replicas.h"

ArgumentRole operator_role(const Operator *op, size_t argument)
{
    return operator_info(op)->roles[operator_kind_role_count(op->kind) - op->arguments.count + argument];
}

const Expr *operator_argument(const Operator *op, ArgumentRole role)
{
    for (size_t i = 0; i < op->arguments.count; i++)
        if (operator_role(op, i) == role)
            return op->arguments.items[i];
    return NULL;
}

ExprList operator_operands(const Operator *op)
{
    return operator_is_window(op) ? op->arguments.items[0]->primitive.operands : op->arguments;
}

const char *operator_state_name(const Operator *op)
{
    return operator_kind_name(operator_is_window(op) ? OPERATOR_WINDOW : op->kind);
}

const char *operator_variety(const Operator *op)
{
    if (op->kind == OPERATOR_TIMED && (op->arguments.items[0]->kind != EXPR_FLOAT || op->arguments.items[0]->real > 0))
        return "timedWithin";
    return operator_forgets_keys(op) ? "byKeyFor" : operator_kind_name(op->kind);
}

/* A piece of a split function that is itself a named function goes by that name. */
static Symbol tag_name(const Expr *tag)
{
    const Expr *term = tag;
    while (term->kind == EXPR_TAG)
        term = term->tag.term;
    if (tag->tag.piece && term->kind == EXPR_GLOBAL && term->global->is_top_level)
        return term->global->name;
    return tag->tag.origin ? tag->tag.origin->name : NULL;
}

static void add_tag_names(Text *names, Table *seen, const Expr *term)
{
    Symbol name = term->kind == EXPR_TAG ? tag_name(term) : NULL;
    if (name && !table_get_pointer(seen, name)) {
        table_put_pointer(names->arena, seen, name, name);
        text_format(names, "%s%s", names->size > 0 ? "+" : "", name);
    }
    for (size_t i = 0; !name && i < expr_child_count(term); i++)
        add_tag_names(names, seen, expr_child(term, i));
}

const char *operator_name(Program *program, const Operator *op)
{
    if (op->origin)
        return op->origin->name;
    if (operator_serves_replicas(op))
        return arena_format(program->context->arena, "%s.%s", operator_name(program, op->replication->first),
                            operator_kind_name(op->kind));
    Text names = {.arena = program->context->arena};
    Table seen = {0};
    for (size_t i = 0; i < op->arguments.count; i++)
        add_tag_names(&names, &seen, op->arguments.items[i]);
    return names.size > 0 ? text_string(&names) : operator_variety(op);
}

/* `places` maps each operator added so far to its index. */
static size_t add_vertex(Arena *arena, Graph *graph, Table *places, const Operator *op)
{
    const size_t *known = table_get_pointer(places, op);
    if (known)
        return *known;
    Vertex vertex = {.op = op};
    for (size_t i = 0; i < op->inputs.count; i++)
        vector_push(arena, &vertex.inputs, add_vertex(arena, graph, places, op->inputs.items[i]));
    size_t index = graph->vertices.count;
    vector_push(arena, &graph->vertices, vertex);
    vector_each (input, vertex.inputs)
        vector_push(arena, &graph->vertices.items[*input].consumers, index);
    table_put_pointer(arena, places, op, arena_copy(arena, &index, sizeof index));
    return index;
}

const Graph *graph_from_sinks(Program *program, OperatorList sinks)
{
    Arena *arena = program->context->arena;
    Graph *graph = arena_new(arena, Graph);
    graph->sinks = sinks;
    Table places = {0};
    vector_each (sink, sinks)
        add_vertex(arena, graph, &places, *sink);
    return graph;
}

const Graph *graph_from_stream(Arena *arena, const Operator *first, const Operator *stream)
{
    Graph *graph = arena_new(arena, Graph);
    Table places = {0};
    if (first)
        add_vertex(arena, graph, &places, first);
    add_vertex(arena, graph, &places, stream);
    return graph;
}

OperatorList graph_operators(Program *program, const Graph *graph)
{
    OperatorList all = {0};
    for (size_t i = 0; i < graph->vertices.count; i++)
        vector_push(program->context->arena, &all, graph->vertices.items[i].op);
    for (size_t next = 0; next < all.count; next++) {
        const Graph *inner = all.items[next]->inner;
        for (size_t i = 1; inner && i < inner->vertices.count; i++)
            vector_push(program->context->arena, &all, inner->vertices.items[i].op);
    }
    return all;
}

bool graph_is_part_of_source(const Graph *graph, size_t vertex)
{
    const Operator *op = graph->vertices.items[vertex].op;
    return op->kind == OPERATOR_TIMED && op->inputs.items[0]->kind == OPERATOR_SOURCE;
}

/* How many of its inputs, from the first, give their times to its events. */
static size_t count_timing_inputs(const Operator *op)
{
    if (operator_assigns_times(op) || (op->kind == OPERATOR_WINDOW && operator_maker(op) == PRIMITIVE_WINDOW_MAKER))
        return 0;
    return operator_info(op)->inputs == INPUTS_TWO ? 1 : op->inputs.count;
}

size_t graph_merge_of_join(const Graph *graph, size_t vertex)
{
    const Graph *inner = graph->vertices.items[vertex].op->inner;
    if (!inner || !operator_joins_sides(vector_last(inner->vertices).op))
        return SIZE_MAX;
    while (graph->vertices.items[vertex].op->kind != OPERATOR_MERGE)
        vertex = graph->vertices.items[vertex].inputs.items[0];
    return vertex;
}

/* Follows a vertex's times as far as the first operator that needs them. Says whether the last vertex has them. */
static bool follow_times(Arena *arena, const Graph *graph, size_t from, const Operator **in_need)
{
    bool *has_them = arena_array(arena, bool, graph->vertices.count);
    has_them[from] = true;
    for (size_t index = from + 1; index < graph->vertices.count && !*in_need; index++) {
        const Vertex *vertex = &graph->vertices.items[index];
        for (size_t i = 0; i < count_timing_inputs(vertex->op); i++)
            has_them[index] |= has_them[vertex->inputs.items[i]];
        /* A lookup emits at the times of its left side. Without any, that would all come before a timed right side. */
        bool is_lookup = vertex->op->inner && vector_last(vertex->op->inner->vertices).op->kind == OPERATOR_LOOKUP;
        const Vertex *sides = is_lookup ? &graph->vertices.items[graph_merge_of_join(graph, index)] : NULL;
        if (sides)
            has_them[index] = has_them[vector_last(sides->inputs)];
        bool is_right_timed = sides && sides->op->inputs.items[0]->facts.timing == TIMING_ALWAYS;
        if (has_them[index] && (operator_needs_times(vertex->op) || is_right_timed))
            *in_need = vertex->op;
        else if (has_them[index] && vertex->op->inner)
            has_them[index] = follow_times(arena, vertex->op->inner, 0, in_need);
    }
    return has_them[graph->vertices.count - 1];
}

const Operator *graph_needs_arrival_times(Program *program, const Graph *graph, size_t source)
{
    const Operator *in_need = NULL;
    follow_times(program->context->arena, graph, source, &in_need);
    return in_need;
}

const char *operator_place(Program *program, const Operator *op)
{
    Span span = op->origin ? op->origin->span : op->arguments.count > 0 ? op->arguments.items[0]->span : (Span){0};
    if (!span.source)
        return operator_name(program, op);
    Position position = span_position(span);
    return arena_format(program->context->arena, "%s:%u:%u", span.source->path, position.line, position.column);
}
