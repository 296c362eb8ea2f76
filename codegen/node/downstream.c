/* Analyses what happens to a source's rows on their own node, so that its reader can avoid needless work. */
#include "codegen/node/placed.h"
#include "compiler/rewrite/terms.h"

static bool may_hold_text(Arena *arena, Table *seen, const Type *type)
{
    if (type->kind == TYPE_STRING || type->kind == TYPE_BYTES || type->kind == TYPE_LAZY || type->has_function)
        return true;
    if (table_get_pointer(seen, type))
        return false;
    table_put_pointer(arena, seen, type, type);
    bool may = false;
    vector_each (part, type->parts)
        may = may || may_hold_text(arena, seen, *part);
    vector_each (constructor, type->constructors)
        vector_each (field, constructor->fields)
            may = may || may_hold_text(arena, seen, *field);
    return may;
}

/* Only a state can keep a value: sinks, links and key tables copy what they need. `seen` holds types and operators. */
static bool keeps_text(Node *node, Table *seen, size_t vertex)
{
    Arena *arena = node->lowering->arena;
    const PlacedOperator *placed = placed_at(node, vertex);
    if (!runs_here(node, vertex) || table_get_pointer(seen, placed))
        return false;
    table_put_pointer(arena, seen, placed, placed);
    bool keeps = placed->keyed ? keeps_text(node, seen, placed->first_inner)
                               : has_state(node, vertex) && may_hold_text(arena, seen, state_type(node, vertex));
    vector_each (consumer, placed->vertex.consumers)
        keeps = keeps || keeps_text(node, seen, *consumer);
    return keeps;
}

bool downstream_may_keep_text(Node *node, size_t vertex)
{
    return keeps_text(node, &(Table){0}, vertex);
}

static bool only_picks(const Expr *expr)
{
    bool picks = expr->kind == EXPR_TAG || expr->kind == EXPR_LAMBDA || expr->kind == EXPR_LOCAL ||
                 expr->kind == EXPR_FIELD || expr->kind == EXPR_CONSTRUCT;
    for (size_t i = 0; picks && i < expr_child_count(expr); i++)
        picks = only_picks(expr_child(expr, i));
    return picks;
}

static const Expr *key_of(const Node *node, size_t keyed)
{
    return vector_last(vertex_at(node, keyed)->op->arguments);
}

/* A key that takes some work is worked out twice only if that spares more than one cache miss. */
static bool is_worth_foreseeing(Node *node, size_t keyed)
{
    return only_picks(key_of(node, keyed)) ||
           (keyed_has_pointers(node, keyed) &&
            term_must_end(node->lowering->program, &(Table){0}, key_of(node, keyed)));
}

KeyedPath downstream_keyed(Node *node, size_t vertex)
{
    vector_each (consumer, vertex_at(node, vertex)->consumers) {
        const Operator *op = vertex_at(node, *consumer)->op;
        if (!runs_here(node, *consumer))
            continue;
        if (placed_at(node, *consumer)->keyed)
            return (KeyedPath){*consumer, is_worth_foreseeing(node, *consumer)};
        KeyedPath path = downstream_keyed(node, *consumer);
        path.foresees_key =
            path.foresees_key &&
            (op->kind == OPERATOR_TIMED || (op->kind == OPERATOR_FILTER && only_picks(key_of(node, path.keyed))));
        return path;
    }
    return (KeyedPath){NO_OWNER, false};
}
