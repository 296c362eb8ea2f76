/* Folds enough arithmetic that `-1` or `60 * 5` is a literal, and the comparisons that let whole branches go unwritten.
 * The C compiler does the rest. */
#include "codegen/flat/known.h"
#include "runtime/core/arithmetic.h"

static bool fold_integers(Primitive operation, uint64_t a, uint64_t b, int64_t *result)
{
    switch (operation) {
    case PRIMITIVE_ADD:
        *result = (int64_t)(a + b);
        return true;
    case PRIMITIVE_SUBTRACT:
        *result = (int64_t)(a - b);
        return true;
    case PRIMITIVE_MULTIPLY:
        *result = (int64_t)(a * b);
        return true;
    case PRIMITIVE_NEGATE:
        *result = (int64_t)-a;
        return true;
    case PRIMITIVE_SATURATING_ADD:
        *result = sio_saturating_add((int64_t)a, (int64_t)b);
        return true;
    case PRIMITIVE_COERCE:
        *result = (int64_t)a;
        return true;
    default:
        return false;
    }
}

static bool fold_floats(Primitive operation, double a, double b, double *result)
{
    switch (operation) {
    case PRIMITIVE_ADD:
        *result = a + b;
        return true;
    case PRIMITIVE_SUBTRACT:
        *result = a - b;
        return true;
    case PRIMITIVE_MULTIPLY:
        *result = a * b;
        return true;
    case PRIMITIVE_DIVIDE:
        *result = a / b;
        return true;
    case PRIMITIVE_NEGATE:
        *result = -a;
        return true;
    default:
        return false;
    }
}

static const Expr *literal_of(const Known *known)
{
    return known->kind == KNOWN_VARIABLE ? known->variable->literal : NULL;
}

/* Sets `*order` to -1, 0 or 1 if the two are Ints that are known, or are told apart by their constructors. */
static bool compare_known(const Known *left, const Known *right, int64_t *order)
{
    const Expr *a = literal_of(left), *b = literal_of(right);
    if (a && b && a->kind == EXPR_INT) {
        *order = sio_int_order(a->integer, b->integer);
        return true;
    }
    *order = sio_int_order((int64_t)left->tag, (int64_t)right->tag);
    return left->kind == KNOWN_DATA && right->kind == KNOWN_DATA && (*order || !left->parts.count);
}

static Known *fold_comparison(Specialiser *specialiser, const Expr *primitive, KnownList operands)
{
    Primitive test = primitive->primitive.operation;
    int64_t order;
    if (!compare_known(operands.items[0], operands.items[1], &order))
        return NULL;
    bool holds = order == 0 ? test != PRIMITIVE_LESS : order < 0 && test != PRIMITIVE_EQUAL;
    return known_make(specialiser,
                      (Known){.kind = KNOWN_DATA, .type = primitive->type, .tag = holds ? TAG_TRUE : TAG_FALSE});
}

Known *known_fold(Specialiser *specialiser, const Expr *primitive, KnownList operands)
{
    if (operands.count != 1 && operands.count != 2)
        return NULL;
    const Expr *a = literal_of(operands.items[0]), *b = literal_of(vector_last(operands));
    Primitive operation = primitive->primitive.operation;
    if (operation == PRIMITIVE_EQUAL || operation == PRIMITIVE_LESS || operation == PRIMITIVE_LESS_EQUAL)
        return fold_comparison(specialiser, primitive, operands);
    if (operation == PRIMITIVE_SATURATING_ADD && b && b->integer == 0)
        return operands.items[0];
    if (!a || !b || a->kind != b->kind)
        return NULL;

    Expr result = {.kind = a->kind, .type = primitive->type, .span = primitive->span};
    bool folded = (a->kind == EXPR_INT &&
                   fold_integers(operation, (uint64_t)a->integer, (uint64_t)b->integer, &result.integer)) ||
                  (a->kind == EXPR_FLOAT && fold_floats(operation, a->real, b->real, &result.real));
    return folded ? known_literal(specialiser, expr_make(specialiser->program, result)) : NULL;
}
