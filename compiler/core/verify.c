#include "compiler/core/verify.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if defined(SIO_VERIFY) || defined(SIO_SANITIZE) || !defined(__OPTIMIZE__)
enum { VERIFIES_BY_DEFAULT = true };
#else
enum { VERIFIES_BY_DEFAULT = false };
#endif

bool verifiers_are_on(void)
{
    const char *setting = getenv("SIO_VERIFY");
    return setting && *setting ? strcmp(setting, "0") != 0 : VERIFIES_BY_DEFAULT;
}

void verify_or_abort(const char *stage, const char *fault)
{
    if (!fault)
        return;
    fprintf(stderr, "sio: internal error in the stage `%s`: %s\n", stage, fault);
    abort();
}

const char *fault_at(Arena *arena, Span span, const char *fault)
{
    if (!span.source)
        return fault;
    Position position = span_position(span);
    return arena_format(arena, "%s:%u:%u: %s", span.source->path, position.line, position.column, fault);
}

static bool all_have_types(ExprList terms, TypeList types)
{
    for (size_t i = 0; i < terms.count && i < types.count; i++)
        if (!type_same(terms.items[i]->type, types.items[i]))
            return false;
    return terms.count == types.count;
}

static bool is_sound_apply(const Expr *expr)
{
    const Type *type = expr->apply.function->type;
    vector_each (argument, expr->apply.arguments) {
        if (type->kind != TYPE_FUNCTION || !type_same(type->parts.items[0], (*argument)->type))
            return false;
        type = type->parts.items[1];
    }
    return expr->apply.arguments.count > 0 && type_same(type, expr->type);
}

static bool has_fields(const Type *type)
{
    return type->kind == TYPE_TUPLE || type->kind == TYPE_RECORD || type->kind == TYPE_VARIABLE;
}

static bool is_sound_construct(const Expr *expr)
{
    const Type *type = expr->type;
    size_t tag = expr->construct.tag;
    if (has_fields(type))
        return tag == 0 && all_have_types(expr->construct.fields, type->parts);
    return tag < type->constructors.count &&
           all_have_types(expr->construct.fields, type->constructors.items[tag].fields);
}

static bool is_sound_arm(const Arm *arm, const Type *data)
{
    if (arm->tag >= data->constructors.count)
        return false;
    TypeList fields = data->constructors.items[arm->tag].fields;
    for (size_t i = 0; i < fields.count && i < arm->fields.count; i++)
        if (!type_same(fields.items[i], arm->fields.items[i]->type))
            return false;
    return fields.count == arm->fields.count;
}

static bool parts_have_type(const Expr *expr, size_t first, const Type *type)
{
    for (size_t i = first, count = expr_child_count(expr); i < count; i++)
        if (!type_same(expr_child(expr, i)->type, type))
            return false;
    return true;
}

static bool is_sound_case(const Expr *expr)
{
    const Type *data = expr->match.subject->type;
    ArmList arms = expr->match.arms;
    vector_each (arm, arms)
        if (!is_sound_arm(arm, data) || (arm > arms.items && arm[-1].tag >= arm->tag))
            return false;
    return data->kind == TYPE_DATA && (arms.count == data->constructors.count) == !expr->match.otherwise &&
           parts_have_type(expr, 1, expr->type);
}

/* The library may declare a primitive at any type, so only those that operators stand for have theirs checked. */
static bool is_sound_primitive(const Expr *expr)
{
    ExprList operands = expr->primitive.operands;
    if (expr->primitive.operation == PRIMITIVE_OPERATOR)
        return expr->primitive.name && expr->type->is_wiring;
    if (operands.count != primitive_info(expr->primitive.operation)->arity)
        return false;
    switch (expr->primitive.operation) {
    case PRIMITIVE_ADD:
    case PRIMITIVE_SUBTRACT:
    case PRIMITIVE_MULTIPLY:
    case PRIMITIVE_DIVIDE:
    case PRIMITIVE_NEGATE:
    case PRIMITIVE_APPEND:
        return parts_have_type(expr, 0, expr->type);
    case PRIMITIVE_EQUAL:
    case PRIMITIVE_LESS:
    case PRIMITIVE_LESS_EQUAL:
        return parts_have_type(expr, 1, operands.items[0]->type) && type_has_role(expr->type, DATA_BOOL);
    case PRIMITIVE_FORCE:
        return operands.items[0]->type->kind == TYPE_LAZY &&
               type_same(operands.items[0]->type->parts.items[0], expr->type);
    default:
        return true;
    }
}

static bool is_sound_node(Program *program, const Expr *expr)
{
    const Type *type = expr->type;
    switch (expr->kind) {
    case EXPR_INT:
        return type->kind == TYPE_INT || type->kind == TYPE_TIME || type->kind == TYPE_VARIABLE;
    case EXPR_FLOAT:
        return type->kind == TYPE_FLOAT;
    case EXPR_TEXT:
        return type->kind == TYPE_STRING || type->kind == TYPE_BYTES;
    case EXPR_LOCAL:
        return type_same(type, expr->local->type);
    case EXPR_GLOBAL:
        return type_same(type, expr->global->type);
    case EXPR_LAMBDA:
        return expr->lambda.parameters.count > 0 &&
               type_same(type, type_taking(program, expr->lambda.parameters, expr->lambda.body->type));
    case EXPR_APPLY:
        return is_sound_apply(expr);
    case EXPR_LET:
        return type_same(expr->let.local->type, expr->let.value->type) && parts_have_type(expr, 1, type);
    case EXPR_CONSTRUCT:
        return is_sound_construct(expr);
    case EXPR_FIELD: {
        const Type *of = expr->field.of->type;
        return has_fields(of) && expr->field.index < of->parts.count &&
               type_same(type, of->parts.items[expr->field.index]);
    }
    case EXPR_CASE:
        return is_sound_case(expr);
    case EXPR_LIST:
        return type->kind == TYPE_LIST && parts_have_type(expr, 0, type->parts.items[0]);
    case EXPR_PRIMITIVE:
        return is_sound_primitive(expr);
    default:
        return parts_have_type(expr, 0, type);
    }
}

static const Expr *find_unsound(Program *program, const Expr *expr)
{
    for (size_t i = 0, count = expr_child_count(expr); i < count; i++) {
        const Expr *unsound = find_unsound(program, expr_child(expr, i));
        if (unsound)
            return unsound;
    }
    return is_sound_node(program, expr) ? NULL : expr;
}

const char *verify_expr(Program *program, const Expr *expr)
{
    Arena *arena = program->context->arena;
    LocalList unbound = expr_free_locals(program, expr);
    if (unbound.count > 0)
        return arena_format(arena, "`%s` is not in scope", unbound.items[0]->name);
    const Expr *unsound = find_unsound(program, expr);
    if (!unsound)
        return NULL;
    return fault_at(
        arena, unsound->span,
        arena_format(arena, "a term of type `%s` does not fit its parts", type_show(program, unsound->type)));
}
