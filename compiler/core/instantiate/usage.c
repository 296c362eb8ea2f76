/* Notes on lets, and the question of whether a term is sure to use a local. */
#include "compiler/core/instantiate/lets.h"

/* Smaller terms are quicker to look through than to look up. */
enum { WORTH_REMEMBERING = 16 };

LetNote *note_of(Instantiator *instantiator, const Local *local)
{
    while (instantiator->notes.count <= local->id)
        vector_push(instantiator->arena, &instantiator->notes, NULL);
    LetNote **note = &instantiator->notes.items[local->id];
    if (!*note)
        *note = arena_new(instantiator->arena, LetNote);
    return *note;
}

LetNote *find_note(const Instantiator *instantiator, const Local *local)
{
    return local->id < instantiator->notes.count ? instantiator->notes.items[local->id] : NULL;
}

LetKind kind_of(const Instantiator *instantiator, const Local *local)
{
    const LetNote *note = find_note(instantiator, local);
    return note ? note->kind : LET_PLAIN;
}

const Expr *make_thunk(Program *program, const Expr *body)
{
    LocalList parameters = {0};
    vector_push(program->context->arena, &parameters,
                local_new(program, symbol(program->context, "_"), type_simple(program, TYPE_TUPLE)));
    return expr_lambda(program, body->span, parameters, body);
}

const Local *new_jump(Instantiator *instantiator, Symbol name, const Type *result)
{
    Program *program = instantiator->program;
    const Local *jump = local_new(program, name, type_function(program, type_simple(program, TYPE_TUPLE), result));
    note_of(instantiator, jump)->kind = LET_JUMP;
    return jump;
}

const Expr *jump_to(Program *program, Span span, const Local *jump)
{
    return expr_apply(program, span, expr_local(program, span, jump), EXPRS(program, expr_unit(program, span)));
}

/* Usage */

static unsigned usage_in_lambda(const UsageQuery *query, const Expr *lambda)
{
    vector_each (local, query->locals)
        if (locals_contain(lambda->lambda.captures, *local))
            return USED_IN_LAMBDA;
    return 0;
}

static unsigned usage_in_let(UsageQuery *query, const Expr *let)
{
    const Expr *value = let->let.value;
    LetKind kind = kind_of(query->instantiator, let->let.local);
    unsigned usage = usage_in(query, value);
    if (usage && value->kind == EXPR_LAMBDA) {
        unsigned when_called = usage_in(query, value->lambda.body);
        if (when_called & USED_ALWAYS)
            vector_push(query->instantiator->arena, &query->callees,
                        (Callee){let->let.local, value->lambda.parameters.count});
        if (kind == LET_JUMP)
            usage = when_called & ~USED_ALWAYS;
    } else if (kind == LET_PROMISE) {
        usage &= ~USED_ALWAYS;
    }
    return usage & USED_ALWAYS ? usage : usage | usage_in(query, let->let.body);
}

static unsigned usage_in_case(UsageQuery *query, const Expr *match)
{
    unsigned usage = usage_in(query, match->match.subject), in_all = USED_ALWAYS, in_any = 0;
    for (size_t i = 1, count = expr_child_count(match); i < count && !(usage & USED_ALWAYS); i++) {
        const Expr *arm = expr_child(match, i);
        unsigned in_arm = usage_in(query, arm);
        in_any |= in_arm;
        if (arm->kind != EXPR_PRIMITIVE || arm->primitive.operation != PRIMITIVE_UNREACHABLE)
            in_all &= in_arm;
    }
    return usage | (in_any & (in_all | ~USED_ALWAYS));
}

static bool calls_user(const UsageQuery *query, const Expr *apply)
{
    const Expr *function = apply->apply.function;
    for (size_t i = 0; function->kind == EXPR_LOCAL && i < query->callees.count; i++)
        if (query->callees.items[i].local == function->local)
            return query->callees.items[i].arity <= apply->apply.arguments.count;
    return false;
}

static unsigned find_usage(UsageQuery *query, const Expr *expr)
{
    switch (expr->kind) {
    case EXPR_LOCAL:
        return locals_contain(query->locals, expr->local) ? USED_DIRECTLY | USED_ALWAYS : 0;
    case EXPR_LAMBDA:
        return usage_in_lambda(query, expr);
    case EXPR_LET:
        return usage_in_let(query, expr);
    case EXPR_CASE:
        return usage_in_case(query, expr);
    default: {
        unsigned usage = expr->kind == EXPR_APPLY && calls_user(query, expr) ? USED_ALWAYS : 0;
        for (size_t i = 0, count = expr_child_count(expr); i < count && !(usage & USED_ALWAYS); i++)
            usage |= usage_in(query, expr_child(expr, i));
        return usage;
    }
    }
}

unsigned usage_in(UsageQuery *query, const Expr *expr)
{
    if (!query->scratch || expr->size < WORTH_REMEMBERING)
        return find_usage(query, expr);
    const unsigned *known = table_get_pointer(&query->known, expr);
    if (known)
        return *known;
    unsigned usage = find_usage(query, expr);
    table_put_pointer(query->scratch, &query->known, expr, arena_copy(query->scratch, &usage, sizeof usage));
    return usage;
}

LocalList promised_locals(Arena *arena, Let whole, LetList parts)
{
    LocalList locals = {0};
    vector_push(arena, &locals, whole.local);
    vector_each (part, parts)
        vector_push(arena, &locals, part->local);
    return locals;
}

const Expr *bind_with_parts(Program *program, Let whole, LetList parts, const Expr *body)
{
    for (size_t i = parts.count; i-- > 0;)
        body = expr_let(program, parts.items[i].local, parts.items[i].value, body);
    return expr_let(program, whole.local, whole.value, body);
}

const Expr *promise(Instantiator *instantiator, Let whole, LetList parts, const Expr *body)
{
    UsageQuery query = {instantiator, .locals = promised_locals(instantiator->arena, whole, parts)};
    if (!(usage_in(&query, body) & USED_ALWAYS))
        vector_each (local, query.locals)
            note_of(instantiator, *local)->kind = *local == whole.local ? LET_PROMISE : LET_PART;
    return bind_with_parts(instantiator->program, whole, parts, body);
}
