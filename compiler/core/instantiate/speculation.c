/* Says what may be evaluated on a path that does not use it, because nobody could tell. */
#include <string.h>

#include "compiler/core/instantiate/lets.h"

enum { CHEAP_STEPS = 48 };

typedef struct {
    Instantiator *instantiator;
    bool is_unchecked; /* In the library's own code, an index may be out of range on the paths that do not use it. */
    size_t *steps;     /* How many remain. */
} Speculation;

static bool is_promised(const Instantiator *instantiator, const Local *local)
{
    LetKind kind = kind_of(instantiator, local);
    return kind == LET_PROMISE || kind == LET_PART;
}

static bool is_harmless(const Expr *expr, bool is_unchecked)
{
    return expr->type->kind != TYPE_WORLD &&
           !(is_unchecked && expr->kind == EXPR_PRIMITIVE && primitive_has(expr->primitive.operation, IS_UNCHECKED));
}

/* Cheap terms */

static bool is_quick_primitive(const Expr *expr)
{
    if (!primitive_has(expr->primitive.operation, IS_CHEAP_ON_SCALARS))
        return primitive_has(expr->primitive.operation, IS_CHEAP);
    const Type *type = expr->primitive.operands.items[0]->type;
    return type->kind == TYPE_INT || type->kind == TYPE_FLOAT || type->kind == TYPE_TIME ||
           type_has_role(type, DATA_BOOL);
}

static bool cheap(Speculation speculation, const Expr *expr);

/* A global, called with that many arguments. */
static bool is_cheap_global(Speculation speculation, Global *global, size_t argument_count)
{
    if (global->is_recursive)
        return false;
    const Expr *body = global_body(speculation.instantiator->program, global);
    size_t arity = body->kind == EXPR_LAMBDA ? body->lambda.parameters.count : 0;
    speculation.is_unchecked &= !global->is_public;
    return argument_count == arity ? cheap(speculation, arity > 0 ? body->lambda.body : body) : argument_count == 0;
}

static bool is_cheap_node(Speculation speculation, const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_LOCAL:
        return !is_promised(speculation.instantiator, expr->local);
    case EXPR_GLOBAL:
        return is_cheap_global(speculation, expr->global, 0);
    case EXPR_APPLY:
        return expr->apply.function->kind == EXPR_GLOBAL &&
               is_cheap_global(speculation, expr->apply.function->global, expr->apply.arguments.count);
    case EXPR_CONSTRUCT:
        return !expr->type->is_recursive || expr->construct.fields.count == 0;
    case EXPR_LIST:
        return expr->items.count == 0;
    case EXPR_PRIMITIVE:
        return is_quick_primitive(expr);
    default:
        return expr->kind != EXPR_LAMBDA;
    }
}

static bool cheap(Speculation speculation, const Expr *expr)
{
    if (*speculation.steps == 0)
        return false;
    --*speculation.steps;
    if (!is_harmless(expr, speculation.is_unchecked) || !is_cheap_node(speculation, expr))
        return false;
    for (size_t i = 0, count = expr_child_count(expr); i < count; i++)
        if (!cheap(speculation, expr_child(expr, i)))
            return false;
    return true;
}

bool is_cheap(Instantiator *instantiator, const Expr *expr, bool is_library)
{
    size_t steps = CHEAP_STEPS;
    return cheap((Speculation){instantiator, is_library, &steps}, expr);
}

/* Finite terms */

static bool ends(Instantiator *instantiator, const Expr *expr, bool is_unchecked);

static bool global_ends(Instantiator *instantiator, Global *global)
{
    static const bool answers[] = {false, true};
    /* All else that the library offers takes a time that the size of its arguments bounds. */
    if (global->is_library && (strcmp(global->name, "range") == 0 || strcmp(global->name, "replicate") == 0))
        return false;
    if (global->is_public || global->is_recursive)
        return global->is_public;
    const bool *known = table_get_pointer(&instantiator->finite, global);
    if (!known) {
        known = &answers[ends(instantiator, global_body(instantiator->program, global), global->is_library)];
        table_put_pointer(instantiator->arena, &instantiator->finite, global, known);
    }
    return *known;
}

/* Given that the functions in its free locals do. */
static bool ends(Instantiator *instantiator, const Expr *expr, bool is_unchecked)
{
    /* Data that holds functions of its own type can loop with no recursive definition. */
    if (!is_harmless(expr, is_unchecked) || (expr->type->is_recursive && expr->type->has_function))
        return false;
    if (expr->kind == EXPR_GLOBAL)
        return global_ends(instantiator, expr->global);
    if (expr->kind == EXPR_LOCAL)
        return kind_of(instantiator, expr->local) != LET_GROUP;
    for (size_t i = 0, count = expr_child_count(expr); i < count; i++)
        if (!ends(instantiator, expr_child(expr, i), is_unchecked))
            return false;
    return true;
}

bool is_finite(Instantiator *instantiator, const Expr *expr, bool is_library)
{
    LocalList locals = expr_free_locals(instantiator->program, expr);
    vector_each (local, locals)
        if (((*local)->type->has_function || is_promised(instantiator, *local)) &&
            !note_of(instantiator, *local)->is_finite)
            return false;
    return ends(instantiator, expr, is_library);
}
