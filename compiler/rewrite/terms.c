#include "compiler/rewrite/terms.h"

#include <string.h>

bool term_is_strict_in(const Expr *term, size_t child)
{
    return term->kind != EXPR_LAMBDA && (term->kind != EXPR_CASE || child == 0);
}

/* How often a local is written; a use inside a lambda counts as `in_lambda`. */
static size_t count_uses(const Expr *term, const Local *local, size_t in_lambda)
{
    if (term->kind == EXPR_LOCAL)
        return term->local == local;
    size_t uses = 0;
    for (size_t i = 0; term->kind != EXPR_TAG && i < expr_child_count(term); i++)
        uses += count_uses(expr_child(term, i), local, in_lambda);
    return term->kind == EXPR_LAMBDA && uses == 1 ? in_lambda : uses;
}

bool term_mentions(const Expr *term, const Local *local)
{
    return count_uses(term, local, 1) > 0;
}

bool term_is_closed(Program *program, const Expr *term)
{
    return expr_free_locals(program, term).count == 0;
}

bool term_is_library(const Expr *term, const char *module, const char *name)
{
    if (term->kind != EXPR_GLOBAL || !term->global->is_library || !term->global->is_top_level)
        return false;
    return strcmp(term->global->name, name) == 0 && strcmp(term->global->module, module) == 0;
}

static bool global_must_end(Program *program, Table *known, Global *global)
{
    const bool *answer = table_get_pointer(known, global);
    if (!answer) {
        bool ends = !global->is_recursive && term_must_end(program, known, global_body(program, global));
        answer = arena_copy(program->context->arena, &ends, sizeof ends);
        table_put_pointer(program->context->arena, known, global, answer);
    }
    return *answer;
}

bool term_must_end(Program *program, Table *known, const Expr *term)
{
    if (term->kind == EXPR_GLOBAL)
        return term_is_library(term, "Lists", "foldl") || global_must_end(program, known, term->global);
    if (term->kind == EXPR_CASE && term->match.subject->type->has_function)
        return false; /* A function that is kept in data could be any, even one that is applied to itself. */
    for (size_t i = 0; i < expr_child_count(term); i++)
        if (!term_must_end(program, known, expr_child(term, i)))
            return false;
    return true;
}

const Local *term_local(Program *program, const char *name, const Type *type)
{
    return local_new(program, symbol(program->context, name), type);
}

const Expr *term_variable(Program *program, const Local *local)
{
    return expr_local(program, (Span){0}, local);
}

const Expr *term_function(Program *program, const Local *parameter, const Expr *body)
{
    LocalList parameters = {0};
    vector_push(program->context->arena, &parameters, parameter);
    return expr_lambda(program, body->span, parameters, body);
}

const Expr *term_call(Program *program, const Expr *function, const Expr *argument)
{
    return expr_apply(program, function->span, function, EXPRS(program, argument));
}

const Expr *term_callee(Program *program, const Expr *call)
{
    ExprList others = expr_list_of(program, call->apply.arguments.items, call->apply.arguments.count - 1);
    return expr_apply(program, call->span, call->apply.function, others);
}

const Expr *term_call_library(Program *program, const char *module, const char *name, ExprList arguments)
{
    TypeList types = {0};
    vector_each (argument, arguments)
        vector_push(program->context->arena, &types, (*argument)->type);
    Global *global = program_library(program, module, name, types);
    return expr_apply(program, global->span, expr_global(program, global->span, global), arguments);
}

static const Expr *blank_of_fields(Program *program, const Type *type, size_t tag, TypeList types)
{
    ExprList fields = {0};
    vector_each (field, types) {
        vector_push(program->context->arena, &fields, term_blank(program, *field));
        if (!vector_last(fields))
            return NULL;
    }
    return expr_construct(program, (Span){0}, type, tag, fields);
}

static const Expr *blank_data(Program *program, const Type *type)
{
    for (size_t tag = 0; tag < type->constructors.count; tag++)
        if (!type->constructors.items[tag].fields.count)
            return blank_of_fields(program, type, tag, (TypeList){0});
    return type->is_recursive ? NULL : blank_of_fields(program, type, 0, type->constructors.items[0].fields);
}

const Expr *term_blank(Program *program, const Type *type)
{
    switch (type->kind) {
    case TYPE_INT:
    case TYPE_TIME:
        return expr_make(program, (Expr){.kind = EXPR_INT, .type = type});
    case TYPE_FLOAT:
        return expr_float(program, (Span){0}, 0);
    case TYPE_STRING:
    case TYPE_BYTES:
        return expr_make(program, (Expr){.kind = EXPR_TEXT, .type = type, .text = {"", 0}});
    case TYPE_LIST:
        return expr_make(program, (Expr){.kind = EXPR_LIST, .type = type});
    case TYPE_TUPLE:
    case TYPE_RECORD:
        return blank_of_fields(program, type, 0, type->parts);
    case TYPE_DATA:
        return blank_data(program, type);
    default:
        return NULL;
    }
}

bool may_hold_float(const Type *type)
{
    if (type->kind == TYPE_FLOAT || type->is_recursive)
        return true;
    vector_each (part, type->parts)
        if (may_hold_float(*part))
            return true;
    vector_each (constructor, type->constructors)
        vector_each (field, constructor->fields)
            if (may_hold_float(*field))
                return true;
    return false;
}

/* Renaming gives every binder a local of its own, after which no substitution can capture one. */

typedef struct {
    Program *program;
    LocalList old, fresh;
} Renamer;

static const Expr *rename_term(void *data, const Expr *term);

static const Expr *rename_under(Renamer *renamer, LocalList *binders, const Expr *body)
{
    Arena *arena = renamer->program->context->arena;
    size_t depth = renamer->old.count;
    const Local **fresh = arena_array(arena, const Local *, binders->count);
    for (size_t i = 0; i < binders->count; i++) {
        fresh[i] = local_new(renamer->program, binders->items[i]->name, binders->items[i]->type);
        vector_push(arena, &renamer->old, binders->items[i]);
        vector_push(arena, &renamer->fresh, fresh[i]);
    }
    *binders = (LocalList){fresh, binders->count, binders->count};
    body = rename_term(renamer, body);
    renamer->old.count = renamer->fresh.count = depth;
    return body;
}

static const Expr *rename_case(Renamer *renamer, const Expr *term)
{
    Expr copy = *term;
    copy.match.subject = rename_term(renamer, term->match.subject);
    copy.match.otherwise = term->match.otherwise ? rename_term(renamer, term->match.otherwise) : NULL;
    copy.match.arms = (ArmList){0};
    vector_each (old, term->match.arms) {
        Arm arm = *old;
        arm.body = rename_under(renamer, &arm.fields, arm.body);
        vector_push(renamer->program->context->arena, &copy.match.arms, arm);
    }
    return expr_make(renamer->program, copy);
}

static const Expr *rename_term(void *data, const Expr *term)
{
    Renamer *renamer = data;
    switch (term->kind) {
    case EXPR_LOCAL:
        for (size_t i = renamer->old.count; i-- > 0;)
            if (renamer->old.items[i] == term->local)
                return expr_local(renamer->program, term->span, renamer->fresh.items[i]);
        return term;
    case EXPR_LAMBDA: {
        LocalList parameters = term->lambda.parameters;
        const Expr *body = rename_under(renamer, &parameters, term->lambda.body);
        return expr_lambda(renamer->program, term->span, parameters, body);
    }
    case EXPR_LET: {
        LocalList bound = expr_binders(term, 1);
        const Expr *body = rename_under(renamer, &bound, term->let.body);
        return expr_let(renamer->program, bound.items[0], rename_term(renamer, term->let.value), body);
    }
    case EXPR_CASE:
        return rename_case(renamer, term);
    case EXPR_TAG:
        return term;
    default:
        return expr_map(renamer->program, term, rename_term, renamer);
    }
}

/* Reduction. Each of these takes reduced parts, and gives a reduced term. */

typedef struct {
    Program *program;
    const Local *local;
    const Expr *value;
} Substitution;

static const Expr *reduce_node(Program *program, const Expr *term);

static const Expr *substitute(void *data, const Expr *term)
{
    const Substitution *substitution = data;
    if (term->kind == EXPR_LOCAL && term->local == substitution->local)
        return substitution->value;
    const Expr *changed = term->kind == EXPR_TAG ? term : expr_map(substitution->program, term, substitute, data);
    return changed == term ? term : reduce_node(substitution->program, changed);
}

static bool is_atom(const Expr *term)
{
    return term->kind == EXPR_TAG || expr_child_count(term) == 0;
}

/* Whether evaluating it is no work: it is an atom, a lambda, or a function that still lacks arguments. */
static bool is_value(Program *program, const Expr *term)
{
    if (term->kind == EXPR_TAG)
        return is_value(program, term->tag.term);
    if (term->kind != EXPR_APPLY || term->apply.function->kind != EXPR_GLOBAL)
        return is_atom(term) || term->kind == EXPR_LAMBDA;
    vector_each (argument, term->apply.arguments)
        if (!is_value(program, *argument))
            return false;
    const Expr *body = global_body(program, term->apply.function->global);
    return body->kind == EXPR_LAMBDA && body->lambda.parameters.count > term->apply.arguments.count;
}

static const Expr *reduce_let(Program *program, const Local *local, const Expr *value, const Expr *body)
{
    if (!is_atom(value) && count_uses(body, local, is_value(program, value) ? 1 : 2) > 1)
        return expr_let(program, local, value, body);
    return substitute(&(Substitution){program, local, value}, body);
}

static const Expr *reduce_call(Program *program, const Expr *function, const Expr *argument)
{
    if (function->kind == EXPR_LET) {
        const Expr *body = reduce_call(program, function->let.body, argument);
        return reduce_let(program, function->let.local, function->let.value, body);
    }
    if (function->kind == EXPR_LAMBDA) {
        LocalList all = function->lambda.parameters, rest = {.items = all.items + 1, .count = all.count - 1};
        const Expr *body = function->lambda.body;
        return reduce_let(program, all.items[0], argument, expr_lambda(program, function->span, rest, body));
    }
    return expr_call(program, function->span, function, EXPRS(program, argument));
}

/* `\x -> f x` is `f`. */
static const Expr *reduce_lambda(const Expr *lambda)
{
    const Expr *body = lambda->lambda.body;
    if (lambda->lambda.parameters.count != 1 || body->kind != EXPR_APPLY || body->apply.arguments.count != 1)
        return lambda;
    const Expr *function = body->apply.function, *argument = body->apply.arguments.items[0];
    bool is_name = function->kind == EXPR_TAG || function->kind == EXPR_GLOBAL || function->kind == EXPR_LOCAL;
    bool is_passed = argument->kind == EXPR_LOCAL && argument->local == lambda->lambda.parameters.items[0];
    return is_name && is_passed ? function : lambda;
}

static const Expr *reduce_node(Program *program, const Expr *term)
{
    if (term->kind == EXPR_LET)
        return reduce_let(program, term->let.local, term->let.value, term->let.body);
    if (term->kind == EXPR_LAMBDA)
        return reduce_lambda(term);
    if (term->kind != EXPR_APPLY)
        return term;
    const Expr *result = term->apply.function;
    vector_each (argument, term->apply.arguments)
        result = reduce_call(program, result, *argument);
    return result;
}

static const Expr *reduce(void *program, const Expr *term)
{
    return term->kind == EXPR_TAG ? term : reduce_node(program, expr_map(program, term, reduce, program));
}

const Expr *term_simplify(Program *program, const Expr *term)
{
    return reduce(program, rename_term(&(Renamer){.program = program}, term));
}

typedef struct {
    Program *program;
    LocalList locals;
    ExprList tags;
} Hoister;

static const Expr *hoist(void *data, const Expr *term)
{
    Hoister *hoister = data;
    if (term->kind != EXPR_TAG)
        return expr_map(hoister->program, term, hoist, hoister);
    if (is_value(hoister->program, term))
        return term;
    vector_push(hoister->program->context->arena, &hoister->tags, term);
    vector_push(hoister->program->context->arena, &hoister->locals, term_local(hoister->program, "f", term->type));
    return term_variable(hoister->program, vector_last(hoister->locals));
}

const Expr *term_hoist(Program *program, const Expr *function)
{
    Hoister hoister = {.program = program};
    if (function->kind != EXPR_TAG)
        function = hoist(&hoister, function);
    for (size_t i = hoister.tags.count; i-- > 0;)
        function = expr_let(program, hoister.locals.items[i], hoister.tags.items[i], function);
    return function;
}

Opened term_open(Program *program, const Expr *function, const Expr *tag_around)
{
    if (function->kind == EXPR_TAG)
        return (Opened){function->tag.term, function, function};
    if (function->kind == EXPR_APPLY) {
        Opened opened = term_open(program, function->apply.function, tag_around);
        if (opened.inside)
            opened.inside =
                term_simplify(program, expr_apply(program, function->span, opened.inside, function->apply.arguments));
        return opened;
    }
    if (term_is_library(function, "Basics", "compose"))
        return (Opened){global_body(program, function->global), NULL, tag_around};
    if (function->kind != EXPR_GLOBAL || function->type->kind != TYPE_FUNCTION || function->global->is_recursive ||
        function->global->is_library)
        return (Opened){0};
    return (Opened){global_body(program, function->global), function, tag_around};
}

static size_t common_divisor(size_t a, size_t b)
{
    return b ? common_divisor(b, a % b) : a;
}

const Expr *term_piece(Program *program, Opened opened, const Expr *function, size_t index, size_t count)
{
    if (!opened.whole || !opened.tag)
        return function;
    Piece outer = {opened.whole, 0, 1, 1};
    if (opened.whole->kind == EXPR_TAG && opened.whole->tag.piece)
        outer = *opened.whole->tag.piece;
    size_t width = outer.to - outer.from, from = outer.from * count + index * width;
    size_t divisor = common_divisor(common_divisor(outer.count * count, width), from);
    Piece piece = {outer.whole, from / divisor, (from + width) / divisor, outer.count * count / divisor};

    Expr tag = *opened.tag;
    tag.type = function->type;
    tag.tag.term = function;
    tag.tag.piece = arena_copy(program->context->arena, &piece, sizeof piece);
    return expr_make(program, tag);
}
