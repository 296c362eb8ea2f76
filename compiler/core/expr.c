#include "compiler/core/expr.h"

#include <assert.h>

#include "compiler/core/program.h"

ExprList expr_list_of(Program *program, const Expr *const *terms, size_t count)
{
    return (ExprList){count > 0 ? arena_copy(program->context->arena, terms, count * sizeof *terms) : NULL, count,
                      count};
}

const Local *local_new(Program *program, Symbol name, const Type *type)
{
    Local local = {name, type, program->local_count++};
    vector_push(program->context->arena, &program->notes, (struct LocalNote){0});
    return arena_copy(program->context->arena, &local, sizeof local);
}

bool locals_contain(LocalList locals, const Local *local)
{
    vector_each (item, locals)
        if (*item == local)
            return true;
    return false;
}

/* Parts */

size_t expr_child_count(const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_LAMBDA:
    case EXPR_FIELD:
    case EXPR_TAG:
        return 1;
    case EXPR_LET:
        return 2;
    case EXPR_APPLY:
        return 1 + expr->apply.arguments.count;
    case EXPR_CONSTRUCT:
        return expr->construct.fields.count;
    case EXPR_CASE:
        return 1 + expr->match.arms.count + (expr->match.otherwise != NULL);
    case EXPR_LIST:
        return expr->items.count;
    case EXPR_PRIMITIVE:
        return expr->primitive.operands.count;
    default:
        return 0;
    }
}

static const Expr **child_slot(Expr *expr, size_t index)
{
    switch (expr->kind) {
    case EXPR_LAMBDA:
        return &expr->lambda.body;
    case EXPR_FIELD:
        return &expr->field.of;
    case EXPR_TAG:
        return &expr->tag.term;
    case EXPR_LET:
        return index == 0 ? &expr->let.value : &expr->let.body;
    case EXPR_APPLY:
        return index == 0 ? &expr->apply.function : &expr->apply.arguments.items[index - 1];
    case EXPR_CONSTRUCT:
        return &expr->construct.fields.items[index];
    case EXPR_CASE:
        if (index > expr->match.arms.count)
            return &expr->match.otherwise;
        return index == 0 ? &expr->match.subject : &expr->match.arms.items[index - 1].body;
    case EXPR_LIST:
        return &expr->items.items[index];
    default:
        assert(expr->kind == EXPR_PRIMITIVE);
        return &expr->primitive.operands.items[index];
    }
}

const Expr *expr_child(const Expr *expr, size_t index)
{
    return *child_slot((Expr *)expr, index);
}

LocalList expr_binders(const Expr *expr, size_t index)
{
    if (expr->kind == EXPR_LAMBDA)
        return expr->lambda.parameters;
    if (expr->kind == EXPR_LET && index == 1)
        return (LocalList){(const Local **)&expr->let.local, 1, 1};
    if (expr->kind == EXPR_CASE && index > 0 && index <= expr->match.arms.count)
        return expr->match.arms.items[index - 1].fields;
    return (LocalList){0};
}

/* Free locals */

static void note_use(Program *program, const Local *local, LocalList *found)
{
    struct LocalNote *note = &program->notes.items[local->id];
    if (note->binders == 0 && !note->is_listed) {
        note->is_listed = true;
        vector_push(program->context->arena, found, local);
    }
}

static void find_in_children(Program *program, const Expr *expr, LocalList *found);

static void find_free(Program *program, const Expr *expr, LocalList *found)
{
    if (expr->kind == EXPR_LOCAL) {
        note_use(program, expr->local, found);
    } else if (expr->kind == EXPR_LAMBDA) {
        vector_each (capture, expr->lambda.captures)
            note_use(program, *capture, found);
    } else {
        find_in_children(program, expr, found);
    }
}

static void find_in_children(Program *program, const Expr *expr, LocalList *found)
{
    for (size_t i = 0, count = expr_child_count(expr); i < count; i++) {
        LocalList binders = expr_binders(expr, i);
        vector_each (local, binders)
            program->notes.items[(*local)->id].binders++;
        find_free(program, expr_child(expr, i), found);
        vector_each (local, binders)
            program->notes.items[(*local)->id].binders--;
    }
}

static LocalList collect(Program *program, const Expr *expr, void (*find)(Program *, const Expr *, LocalList *))
{
    LocalList found = {0};
    find(program, expr, &found);
    vector_each (local, found)
        program->notes.items[(*local)->id].is_listed = false;
    found.capacity = found.count; /* So that pushing onto a copy of the list cannot write into this one. */
    return found;
}

LocalList expr_free_locals(Program *program, const Expr *expr)
{
    return collect(program, expr, find_free);
}

/* Making terms */

static const Type *infer_type(Program *program, const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_INT:
        return type_simple(program, TYPE_INT);
    case EXPR_FLOAT:
        return type_simple(program, TYPE_FLOAT);
    case EXPR_TEXT:
        return type_simple(program, TYPE_STRING);
    case EXPR_LOCAL:
        return expr->local->type;
    case EXPR_GLOBAL:
        return expr->global->type;
    case EXPR_LAMBDA:
        return type_taking(program, expr->lambda.parameters, expr->lambda.body->type);
    case EXPR_APPLY:
        return type_result(expr->apply.function->type, expr->apply.arguments.count);
    case EXPR_FIELD:
        assert(expr->field.index < expr->field.of->type->parts.count);
        return expr->field.of->type->parts.items[expr->field.index];
    case EXPR_LET:
    case EXPR_CASE:
        return expr_child(expr, 1)->type;
    case EXPR_LIST:
        assert(expr->items.count > 0);
        return type_wrap(program, TYPE_LIST, expr->items.items[0]->type);
    default:
        assert(expr->kind == EXPR_TAG);
        return expr->tag.term->type;
    }
}

const Type *type_taking(Program *program, LocalList parameters, const Type *result)
{
    for (size_t i = parameters.count; i-- > 0;)
        result = type_function(program, parameters.items[i]->type, result);
    return result;
}

const Expr *expr_make(Program *program, Expr node)
{
    uint64_t size = 1;
    for (size_t i = 0, count = expr_child_count(&node); i < count; i++)
        size += expr_child(&node, i)->size;
    node.size = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
    if (!node.type)
        node.type = infer_type(program, &node);
    if (node.kind == EXPR_LAMBDA)
        node.lambda.captures = collect(program, &node, find_in_children);
    return arena_copy(program->context->arena, &node, sizeof node);
}

const Expr *expr_int(Program *program, Span span, int64_t value)
{
    return expr_make(program, (Expr){EXPR_INT, .span = span, .integer = value});
}

const Expr *expr_float(Program *program, Span span, double value)
{
    return expr_make(program, (Expr){EXPR_FLOAT, .span = span, .real = value});
}

const Expr *expr_text(Program *program, Span span, const char *bytes, size_t size)
{
    return expr_make(program, (Expr){EXPR_TEXT, .span = span, .text = {bytes, size}});
}

const Expr *expr_bool(Program *program, Span span, bool value)
{
    return expr_construct(program, span, type_bool(program), value ? TAG_TRUE : TAG_FALSE, (ExprList){0});
}

const Expr *expr_unit(Program *program, Span span)
{
    return expr_construct(program, span, type_simple(program, TYPE_TUPLE), 0, (ExprList){0});
}

const Expr *expr_unreachable(Program *program, Span span, const Type *type)
{
    return expr_primitive(program, span, type, PRIMITIVE_UNREACHABLE, (ExprList){0});
}

const Expr *expr_local(Program *program, Span span, const Local *local)
{
    return expr_make(program, (Expr){EXPR_LOCAL, .span = span, .local = local});
}

const Expr *expr_global(Program *program, Span span, Global *global)
{
    return expr_make(program, (Expr){EXPR_GLOBAL, .span = span, .global = global});
}

const Expr *expr_lambda(Program *program, Span span, LocalList parameters, const Expr *body)
{
    if (parameters.count == 0)
        return body;
    return expr_make(program, (Expr){EXPR_LAMBDA, .span = span, .lambda = {parameters, .body = body}});
}

const Expr *expr_apply(Program *program, Span span, const Expr *function, ExprList arguments)
{
    if (arguments.count == 0)
        return function;
    return expr_make(program, (Expr){EXPR_APPLY, .span = span, .apply = {function, arguments}});
}

const Expr *expr_call(Program *program, Span span, const Expr *function, ExprList arguments)
{
    if (function->kind != EXPR_APPLY || arguments.count == 0)
        return expr_apply(program, span, function, arguments);
    ExprList all = expr_list_of(program, function->apply.arguments.items, function->apply.arguments.count);
    vector_each (argument, arguments)
        vector_push(program->context->arena, &all, *argument);
    return expr_apply(program, span, function->apply.function, all);
}

const Expr *expr_let(Program *program, const Local *local, const Expr *value, const Expr *body)
{
    return expr_make(program, (Expr){EXPR_LET, .span = body->span, .let = {local, value, body}});
}

const Expr *expr_construct(Program *program, Span span, const Type *type, size_t tag, ExprList fields)
{
    return expr_make(program, (Expr){EXPR_CONSTRUCT, type, span, .construct = {tag, fields}});
}

const Expr *expr_field(Program *program, Span span, const Expr *of, size_t index)
{
    return expr_make(program, (Expr){EXPR_FIELD, .span = span, .field = {of, index}});
}

const Expr *expr_if(Program *program, Span span, const Expr *condition, const Expr *then, const Expr *otherwise)
{
    Arm arms[] = {{TAG_FALSE, .body = otherwise}, {TAG_TRUE, .body = then}};
    ArmList list = {arena_copy(program->context->arena, arms, sizeof arms), 2, 2};
    return expr_make(program, (Expr){EXPR_CASE, then->type, span, .match = {condition, list, NULL}});
}

const Expr *expr_primitive(Program *program, Span span, const Type *type, Primitive operation, ExprList operands)
{
    return expr_make(program, (Expr){EXPR_PRIMITIVE, type, span, .primitive = {operation, operands, 0, NULL}});
}

/* Changing terms */

const Expr *expr_retype(Program *program, const Expr *expr, const Type *type)
{
    if (expr->type == type || !type_same(expr->type, type))
        return expr;
    Expr *copy = arena_copy(program->context->arena, expr, sizeof *expr);
    copy->type = type;
    return copy;
}

/* Gives a copy of a node a list of parts of its own. */
static void unshare(Program *program, Expr *node)
{
    ExprList *list = node->kind == EXPR_APPLY       ? &node->apply.arguments
                     : node->kind == EXPR_CONSTRUCT ? &node->construct.fields
                     : node->kind == EXPR_LIST      ? &node->items
                     : node->kind == EXPR_PRIMITIVE ? &node->primitive.operands
                                                    : NULL;
    if (list) {
        *list = expr_list_of(program, list->items, list->count);
    } else if (node->kind == EXPR_CASE && node->match.arms.count > 0) {
        ArmList *arms = &node->match.arms;
        *arms = (ArmList){arena_copy(program->context->arena, arms->items, arms->count * sizeof(Arm)), arms->count,
                          arms->count};
    }
}

/* Sets a part of a copy of a node, which shares its lists with the original until it has changed. */
static void set_child(Program *program, Expr *node, bool *has_changed, size_t index, const Expr *child)
{
    const Expr *old = expr_child(node, index);
    if (child == old)
        return;
    if (!*has_changed)
        unshare(program, node);
    *has_changed = true;
    *child_slot(node, index) = expr_retype(program, child, old->type);
}

const Expr *expr_map(Program *program, const Expr *expr, const Expr *(*change)(void *data, const Expr *child),
                     void *data)
{
    Expr node = *expr;
    bool has_changed = false;
    for (size_t i = 0, count = expr_child_count(expr); i < count; i++)
        set_child(program, &node, &has_changed, i, change(data, expr_child(expr, i)));
    return has_changed ? expr_make(program, node) : expr;
}

typedef struct {
    Program *program;
    LocalList locals;
    ExprList terms;
} Substitution;

static const Expr *replacement(const Substitution *substitution, const Local *local)
{
    if (substitution->program->notes.items[local->id].shadows > 0)
        return NULL;
    for (size_t i = 0; i < substitution->locals.count; i++)
        if (substitution->locals.items[i] == local)
            return substitution->terms.items[i];
    return NULL;
}

static bool captures_any(const Substitution *substitution, const Expr *lambda)
{
    vector_each (capture, lambda->lambda.captures)
        if (replacement(substitution, *capture))
            return true;
    return false;
}

static const Expr *substitute(const Substitution *substitution, const Expr *expr)
{
    Program *program = substitution->program;
    if (expr->kind == EXPR_LOCAL) {
        const Expr *term = replacement(substitution, expr->local);
        return term ? expr_retype(program, term, expr->type) : expr;
    }
    if (expr->kind == EXPR_LAMBDA && !captures_any(substitution, expr))
        return expr;
    Expr node = *expr;
    bool has_changed = false;
    for (size_t i = 0, count = expr_child_count(expr); i < count; i++) {
        LocalList binders = expr_binders(expr, i);
        vector_each (local, binders)
            program->notes.items[(*local)->id].shadows++;
        set_child(program, &node, &has_changed, i, substitute(substitution, expr_child(expr, i)));
        vector_each (local, binders)
            program->notes.items[(*local)->id].shadows--;
    }
    return has_changed ? expr_make(program, node) : expr;
}

const Expr *expr_substitute(Program *program, const Expr *expr, LocalList locals, ExprList terms)
{
    assert(locals.count == terms.count);
    return locals.count > 0 ? substitute(&(Substitution){program, locals, terms}, expr) : expr;
}
