#include "compiler/graph/graph.h"

#include "compiler/base/text.h"

/* The maker of a window operator; PRIMITIVE_WINDOW_MAKER, of which least is known, if a pattern leaves it open. */
static Primitive maker_of(const Operator *window)
{
    const Expr *maker = window->arguments.items[0];
    return maker->kind == EXPR_PRIMITIVE ? maker->primitive.operation : PRIMITIVE_WINDOW_MAKER;
}

static Facts window_facts(Primitive maker, Facts input)
{
    switch (maker) {
    case PRIMITIVE_CHOP:
    case PRIMITIVE_SLIDING:
        return (Facts){.timing = input.timing, .may_mark = input.may_mark, .is_ordered = input.is_ordered};
    case PRIMITIVE_SLIDING_TIME:
        return (Facts){.timing = TIMING_ALWAYS, .may_mark = input.may_mark, .is_ordered = input.is_ordered};
    case PRIMITIVE_CHOP_TIME: /* Each window's first event is past the end of the one before. */
    case PRIMITIVE_TUMBLING:
        return (Facts){.timing = TIMING_ALWAYS, .may_mark = input.may_mark, .is_ordered = true};
    default: /* An empty window has no time. */
        return (Facts){.timing = TIMING_SOMETIMES};
    }
}

static Facts merge_facts(OperatorList inputs)
{
    if (inputs.count == 0)
        return (Facts){.timing = TIMING_SOMETIMES};
    Facts facts = inputs.items[0]->facts;
    vector_each (input, inputs) {
        Facts other = (*input)->facts;
        facts.timing = facts.timing == other.timing ? facts.timing : TIMING_SOMETIMES;
        facts.may_tick |= other.may_tick;
        facts.may_mark |= other.may_mark;
        facts.is_ordered &= other.is_ordered;
    }
    return facts;
}

static Facts facts_of(const Operator *op)
{
    Facts facts = op->inputs.count > 0 ? op->inputs.items[0]->facts : op->facts;
    switch (op->kind) {
    case OPERATOR_SOURCE:
        return (Facts){.timing = TIMING_SOMETIMES, .may_mark = true};
    case OPERATOR_TIMED:
        return (Facts){.timing = TIMING_ALWAYS, .may_mark = true, .is_ordered = true};
    case OPERATOR_FROM_EVENTS:
        return (Facts){.timing = TIMING_SOMETIMES, .may_tick = true};
    case OPERATOR_WINDOW:
        return window_facts(maker_of(op), facts);
    case OPERATOR_MERGE:
        return merge_facts(op->inputs);
    case OPERATOR_JOIN:
    case OPERATOR_EVENTS:
        facts.may_tick = false;
        return facts;
    case OPERATOR_WITH_TIME:
        facts.timing = TIMING_ALWAYS;
        return facts;
    default:
        return facts;
    }
}

const Operator *operator_make(Program *program, Operator op)
{
    op.facts = facts_of(&op);
    return arena_copy(program->context->arena, &op, sizeof op);
}

const char *operator_kind_name(OperatorKind kind)
{
    static const char *const names[] = {
        [OPERATOR_SOURCE] = "source",  [OPERATOR_SINK] = "sink",
        [OPERATOR_FILTER] = "filter",  [OPERATOR_FILTER_ACC] = "filterAcc",
        [OPERATOR_MAP] = "map",        [OPERATOR_SCAN] = "scan",
        [OPERATOR_WINDOW] = "window",  [OPERATOR_EXPAND] = "expand",
        [OPERATOR_MERGE] = "merge",    [OPERATOR_JOIN] = "join",
        [OPERATOR_TIMED] = "timed",    [OPERATOR_MAP_MAYBE] = "mapMaybe",
        [OPERATOR_MAP_ACC] = "mapAcc", [OPERATOR_WITH_TIME] = "withTime",
        [OPERATOR_EVENTS] = "events",  [OPERATOR_FROM_EVENTS] = "fromEvents",
        [OPERATOR_RELAY] = "relay",    [OPERATOR_HOLE] = "hole",
    };
    return names[kind];
}

static void add_tag_names(Text *names, Table *seen, const Expr *term)
{
    const Origin *origin = term->kind == EXPR_TAG ? term->tag.origin : NULL;
    if (origin && !table_get_pointer(seen, origin)) {
        table_put_pointer(names->arena, seen, origin, origin);
        text_format(names, "%s%s", names->size > 0 ? "+" : "", origin->name);
    }
    for (size_t i = 0; !origin && i < expr_child_count(term); i++)
        add_tag_names(names, seen, expr_child(term, i));
}

const char *operator_name(Program *program, const Operator *op)
{
    if (op->origin)
        return op->origin->name;
    Text names = {.arena = program->context->arena};
    Table seen = {0};
    for (size_t i = 0; i < op->arguments.count; i++)
        add_tag_names(&names, &seen, op->arguments.items[i]);
    return names.size > 0 ? text_string(&names) : operator_kind_name(op->kind);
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

bool graph_is_part_of_source(const Graph *graph, size_t vertex)
{
    const Operator *op = graph->vertices.items[vertex].op;
    return op->kind == OPERATOR_TIMED && op->inputs.items[0]->kind == OPERATOR_SOURCE;
}

static bool is_time_window(const Operator *op)
{
    if (op->kind != OPERATOR_WINDOW)
        return false;
    Primitive maker = maker_of(op);
    return maker == PRIMITIVE_CHOP_TIME || maker == PRIMITIVE_SLIDING_TIME || maker == PRIMITIVE_TUMBLING;
}

/* How many of its inputs, from the first, give their times to its events. */
static size_t count_timing_inputs(const Operator *op)
{
    if (op->kind == OPERATOR_TIMED || op->kind == OPERATOR_FROM_EVENTS)
        return 0;
    if (op->kind == OPERATOR_WINDOW && maker_of(op) == PRIMITIVE_WINDOW_MAKER)
        return 0;
    return op->kind == OPERATOR_JOIN ? 1 : op->inputs.count;
}

const Operator *graph_needs_arrival_times(Program *program, const Graph *graph, size_t source)
{
    bool *has_its_times = arena_array(program->context->arena, bool, graph->vertices.count);
    has_its_times[source] = true;
    for (size_t index = source + 1; index < graph->vertices.count; index++) {
        const Vertex *vertex = &graph->vertices.items[index];
        for (size_t i = 0; i < count_timing_inputs(vertex->op); i++)
            has_its_times[index] |= has_its_times[vertex->inputs.items[i]];
        if (has_its_times[index] && is_time_window(vertex->op))
            return vertex->op;
    }
    return NULL;
}

const char *operator_place(Program *program, const Operator *op)
{
    Span span = op->origin ? op->origin->span : op->arguments.count > 0 ? op->arguments.items[0]->span : (Span){0};
    if (!span.source)
        return operator_name(program, op);
    Position position = span_position(span);
    return arena_format(program->context->arena, "%s:%u:%u", span.source->path, position.line, position.column);
}
