/* The graph as one node sees it: the vertices of the plan, then those inside each streamByKey, in one list. Windows
 * here that are only aggregated are changed to aggregate incrementally (summary.h). */
#include "codegen/node/placed.h"
#include "compiler/rewrite/summary.h"

enum { LARGEST_FIXED_WINDOW = 1 << 16 };

static IndexList shifted(Arena *arena, IndexList indexes, size_t by)
{
    IndexList result = {0};
    vector_each (index, indexes)
        vector_push(arena, &result, *index + by);
    return result;
}

static void add_graph(Node *node, const Graph *graph, size_t owner)
{
    Arena *arena = node->lowering->arena;
    size_t first = node->operators.count;
    bool is_direct = owner != NO_OWNER && placed_at(node, vertex_at(node, owner)->inputs.items[0])->clock.is_direct;
    const ClockFacts *clocks = clock_facts(arena, graph, is_direct);
    for (size_t i = 0; i < graph->vertices.count; i++) {
        const Vertex *vertex = &graph->vertices.items[i];
        PlacedOperator placed = {
            .vertex = {vertex->op, shifted(arena, vertex->inputs, first), shifted(arena, vertex->consumers, first)},
            .name = operator_name(node->lowering->program, vertex->op),
            .owner = owner,
            .clock = clocks[i],
            .traits = operator_reads_times(vertex->op) ? clock_traits(graph, clocks, i) : 0,
            .node = owner == NO_OWNER ? node->deployment->node_of[i] : node->index};
        vector_push(arena, &node->operators, placed);
    }
}

static Operator *change(Node *node, size_t vertex)
{
    Operator *copy = arena_copy(node->lowering->arena, vertex_at(node, vertex)->op, sizeof *copy);
    placed_at(node, vertex)->vertex.op = copy;
    return copy;
}

static IndexList prefixed(Arena *arena, size_t first, IndexList path)
{
    IndexList longer = {0};
    vector_push(arena, &longer, first);
    vector_each (index, path)
        vector_push(arena, &longer, *index);
    return longer;
}

/* Follows a list at `path` in this vertex's values to a map that only aggregates it, and changes all on the way. */
static bool summarise(Node *node, size_t vertex, IndexList path, SummaryKind kind, Summarised *found)
{
    Program *program = node->lowering->program;
    IndexList consumers = vertex_at(node, vertex)->consumers;
    if (is_key_result(node, vertex)) {
        if (!summarise(node, placed_at(node, vertex)->owner, prefixed(node->lowering->arena, 1, path), kind, found))
            return false;
    } else {
        const Operator *next = consumers.count == 1 && runs_here(node, consumers.items[0])
                                   ? vertex_at(node, consumers.items[0])->op
                                   : NULL;
        if (!next || !operator_is_map(next) || !summary_find(program, next->arguments.items[0], path, kind, found))
            return false;
        change(node, consumers.items[0])->arguments = EXPRS(program, found->function);
    }
    Operator *op = change(node, vertex);
    placed_at(node, vertex)->is_summarised = true;
    op->type = type_with_part(program, op->type, path, found->type);
    return true;
}

/* A library keeps a window by count in memory of a fixed size, if its totals are plain values. */
static size_t fixed_size(Node *node, size_t vertex, const Type *total)
{
    const Operator *op = vertex_at(node, vertex)->op;
    Primitive maker = operator_maker(op);
    bool has_machine =
        maker == PRIMITIVE_TRAILING_COUNT || (maker == PRIMITIVE_SLIDING && op->inputs.items[0]->facts.is_monotone);
    if (!node->embedding || !has_machine || placed_at(node, vertex)->owner != NO_OWNER ||
        type_is_counted(node->lowering->arena, &node->lowering->counted, total))
        return 0;
    int64_t size = operator_operands(op).items[0]->integer;
    return size <= LARGEST_FIXED_WINDOW ? (size_t)size : 0;
}

static void aggregate_incrementally(Node *node, size_t vertex)
{
    const Operator *op = vertex_at(node, vertex)->op;
    Gathering gathering = operator_is_window(op) ? window_gathering(op) : GATHERS_LIST;
    if (gathering == GATHERS_LIST)
        return;
    IndexList path = {0};
    if (operator_info(op)->values == VALUES_SPANS)
        vector_push(node->lowering->arena, &path,
                    type_field_index(op->type, symbol(node->lowering->program->context, "values")));
    Summarised found;
    if (summarise(node, vertex, path, gathering == GATHERS_QUEUE ? SUMMARY_COMBINED : SUMMARY_FOLDED, &found)) {
        placed_at(node, vertex)->summary = found.summary;
        placed_at(node, vertex)->window_size = fixed_size(node, vertex, found.type);
    } else if (window_may_roll(op) && summarise(node, vertex, path, SUMMARY_ROLLING, &found)) {
        placed_at(node, vertex)->rolling = found.summary;
    }
}

void place_operators(Node *node)
{
    add_graph(node, node->deployment->graph, NO_OWNER);
    for (size_t vertex = 0; vertex < node->operators.count; vertex++) {
        const Graph *inner = vertex_at(node, vertex)->op->inner;
        if (!inner || !runs_here(node, vertex))
            continue;
        placed_at(node, vertex)->first_inner = node->operators.count;
        add_graph(node, inner, vertex);
    }
    /* A profile gives the sizes of windows, and a printed tap may show them, so there they are kept. */
    bool keeps_lists = deployment_counts_values(node->deployment) || node->deployment->taps.count > 0;
    for (size_t vertex = 0; vertex < node->operators.count && !keeps_lists; vertex++)
        if (runs_here(node, vertex))
            aggregate_incrementally(node, vertex);
}

bool is_key_result(const Node *node, size_t vertex)
{
    return placed_at(node, vertex)->owner != NO_OWNER && !vertex_at(node, vertex)->consumers.count;
}
