/* Common subexpression elimination for streams. */
#include "compiler/rewrite/builtin.h"
#include "compiler/rewrite/match.h"

/* A name or a pin says that the user means this very operator. */
static bool is_anonymous(const Operator *op)
{
    return !op->origin || !(op->origin->is_pinned || op->origin->is_named);
}

static uint64_t estimates_of(const Operator *op)
{
    return op->origin ? op->origin->estimates : 0;
}

static bool same_indexes(IndexList first, IndexList second)
{
    for (size_t i = 0; i < first.count && i < second.count; i++)
        if (first.items[i] != second.items[i])
            return false;
    return first.count == second.count;
}

static bool does_the_same(Program *program, const Vertex *first, const Vertex *second)
{
    const Operator *a = first->op, *b = second->op;
    if (a->kind != b->kind || a->type != b->type || a->arguments.count != b->arguments.count ||
        !same_indexes(first->inputs, second->inputs) || !is_anonymous(a) || !is_anonymous(b) ||
        estimates_of(a) != estimates_of(b) || a->hides_fields != b->hides_fields ||
        (a->inner && a->inner->vertices.count != b->inner->vertices.count))
        return false;
    for (size_t i = 0; i < a->arguments.count; i++)
        if (!match_same_term(program, a->arguments.items[i], b->arguments.items[i]))
            return false;
    for (size_t v = 0; a->inner && v < a->inner->vertices.count; v++)
        if (!does_the_same(program, &a->inner->vertices.items[v], &b->inner->vertices.items[v]))
            return false;
    return true;
}

static void share_stream(Site site, OperatorList *replacements)
{
    Program *program = site.rewriter->program;
    const Vertex *vertices = site.graph->vertices.items, *own = &vertices[site.vertex];
    if (own->inputs.count == 0)
        return;
    vector_each (sibling, vertices[own->inputs.items[0]].consumers)
        if (*sibling < site.vertex && does_the_same(program, &vertices[*sibling], own)) {
            vector_push(program->context->arena, replacements, vertices[*sibling].op);
            return;
        }
}

const BuiltinRule share_stream_rule = {
    .name = "shareStream",
    .doc = "Two operators that do the same to the same stream give the same events, so one serves the readers of both.",
    .sketch = "(streamMap f s, streamMap f s) ==> let shared = streamMap f s in (shared, shared)",
    .samples = "repeatedStreams",
    .restructures = true,
    .apply = share_stream,
};
