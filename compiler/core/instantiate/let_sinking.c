/* Let-sinking. The language evaluates a local definition only on the paths that use it, but core is strict.
 *
 * A cheap definition stays where it is. Any other is moved into the branches that use it, until it reaches a term that
 * always does. It may get stuck before that, because a lambda uses it, or several operands may. It is then delayed, and
 * each use forces it. */
#include "compiler/core/instantiate/lets.h"

/* How many nodes the sinking of one body's definitions may look at. */
enum { SEARCH_LIMIT = 20000000 };

/* Past this many nodes in all, the copies of a definition become calls of one. */
enum { COPY_LIMIT = 64 };

typedef struct {
    Instantiator *instantiator;
    Program *program;
    bool is_library;
    size_t *searched;
} Placer;

typedef struct {
    const Placer *placer;
    Let whole;
    LetList parts;
    UsageQuery query;
    bool is_finite;
    size_t copies;
} Sinking;

static const Expr *sink(void *data, const Expr *expr);

static const Expr *bind_here(Sinking *sinking, const Expr *body)
{
    sinking->copies++;
    return bind_with_parts(sinking->placer->program, sinking->whole, sinking->parts, body);
}

static const Expr *delay_here(Sinking *sinking, const Expr *body)
{
    Program *program = sinking->placer->program;
    const Local *whole = sinking->whole.local;
    const Local *lazy = local_new(program, whole->name, type_wrap(program, TYPE_LAZY, whole->type));
    Span span = sinking->whole.value->span;
    ExprList forced = EXPRS(program, expr_primitive(program, span, whole->type, PRIMITIVE_FORCE,
                                                    EXPRS(program, expr_local(program, span, lazy))));
    vector_each (part, sinking->parts)
        vector_push(program->context->arena, &forced,
                    expr_substitute(program, part->value, (LocalList){&whole, 1, 1}, (ExprList){forced.items, 1, 1}));
    sinking->copies++;
    const Expr *delayed = expr_primitive(program, span, lazy->type, PRIMITIVE_DELAY,
                                         EXPRS(program, make_thunk(program, sinking->whole.value)));
    return expr_let(program, lazy, delayed, expr_substitute(program, body, sinking->query.locals, forced));
}

/* Into a lambda that runs at most once. */
static const Expr *sink_inside(void *data, const Expr *lambda)
{
    const Sinking *sinking = data;
    return expr_map(sinking->placer->program, lambda, sink, data);
}

typedef struct {
    Program *program;
    const Local *old, *new, *argument;
} Redirection;

static const Expr *redirect(void *data, const Expr *expr)
{
    const Redirection *change = data;
    Program *program = change->program;
    if (expr->kind == EXPR_LAMBDA && !locals_contain(expr->lambda.captures, change->old))
        return expr;
    if (expr->kind != EXPR_APPLY || expr->apply.function->kind != EXPR_LOCAL ||
        expr->apply.function->local != change->old)
        return expr_map(program, expr, redirect, data);
    const Expr *first = expr_apply(program, expr->span, expr_local(program, expr->span, change->new),
                                   EXPRS(program, expr_local(program, expr->span, change->argument)));
    return expr_call(program, expr->span, first, expr->apply.arguments);
}

/* Makes a jump that is sure to use the definition take it as a first parameter, so that its calls are plain uses. */
static const Expr *pass_to_jump(Sinking *sinking, const Expr *let)
{
    Program *program = sinking->placer->program;
    const Expr *old = let->let.value;
    const Local *argument = sinking->whole.local;
    LocalList parameters = {0};
    vector_push(program->context->arena, &parameters, argument);
    vector_each (parameter, old->lambda.parameters)
        vector_push(program->context->arena, &parameters, *parameter);
    const Expr *lambda = expr_lambda(program, old->span, parameters, old->lambda.body);
    const Local *jump = local_new(program, let->let.local->name, lambda->type);
    note_of(sinking->placer->instantiator, jump)->kind = LET_JUMP;
    const Expr *body = redirect(&(Redirection){program, let->let.local, jump, argument}, let->let.body);
    return expr_let(program, jump, lambda, sink(sinking, body));
}

/* NULL if the definition cannot get past the jump. */
static const Expr *sink_past_jump(Sinking *sinking, const Expr *let)
{
    const Expr *lambda = let->let.value;
    UsageQuery outside = {sinking->query.instantiator, .locals = sinking->query.locals};
    if (!usage_in(&outside, let->let.body))
        return expr_let(sinking->placer->program, let->let.local, sink_inside(sinking, lambda), let->let.body);
    outside.callees.count = 0;
    bool is_sure = usage_in(&outside, lambda->lambda.body) & USED_ALWAYS;
    return is_sure && sinking->parts.count == 0 ? pass_to_jump(sinking, let) : NULL;
}

/* Whether no run evaluates two of the parts that use the definition, nor one of them twice. */
static bool can_sink_into_parts(Sinking *sinking, const Expr *expr)
{
    if (expr->kind == EXPR_CASE && !usage_in(&sinking->query, expr->match.subject))
        return true;
    size_t users = 0;
    for (size_t i = 0, count = expr_child_count(expr); i < count; i++) {
        const Expr *part = expr_child(expr, i);
        bool is_group =
            expr->kind == EXPR_LET && i == 0 && kind_of(sinking->query.instantiator, expr->let.local) == LET_GROUP;
        if (!usage_in(&sinking->query, part))
            continue;
        if (part->kind == EXPR_LAMBDA || is_group) /* Later passes want to see these where they are. */
            return false;
        users++;
    }
    return users == 1 && expr->kind != EXPR_LAMBDA;
}

static const Expr *sink(void *data, const Expr *expr)
{
    Sinking *sinking = data;
    const Placer *placer = sinking->placer;
    unsigned usage = usage_in(&sinking->query, expr);
    if (usage == 0 || usage & USED_ALWAYS)
        return usage ? bind_here(sinking, expr) : expr;
    if (expr->kind == EXPR_PRIMITIVE && expr->primitive.operation == PRIMITIVE_DELAY)
        return expr_map(placer->program, expr, sink_inside, sinking);
    if (can_sink_into_parts(sinking, expr))
        return expr_map(placer->program, expr, sink, sinking);
    if (expr->kind == EXPR_LET && kind_of(placer->instantiator, expr->let.local) == LET_JUMP) {
        const Expr *sunk = sink_past_jump(sinking, expr);
        if (sunk)
            return sunk;
    }
    bool is_eager = sinking->is_finite && usage == USED_IN_LAMBDA;
    return is_eager ? bind_here(sinking, expr) : delay_here(sinking, expr);
}

static const Expr *sink_from(Sinking sinking, const Expr *body, size_t *copies)
{
    Instantiator *instantiator = sinking.placer->instantiator;
    sinking.query = (UsageQuery){instantiator, promised_locals(instantiator->arena, sinking.whole, sinking.parts),
                                 .scratch = arena_create()};
    body = sink(&sinking, body);
    arena_destroy(sinking.query.scratch);
    *copies = sinking.copies;
    return body;
}

static const Expr *sink_promise(Sinking sinking, const Expr *body)
{
    Program *program = sinking.placer->program;
    const Expr *value = sinking.whole.value;
    *sinking.placer->searched += body->size;
    if (*sinking.placer->searched > SEARCH_LIMIT) {
        instantiation_fails(sinking.placer->instantiator, value->span,
                            "this function has too many local definitions for its size: split it into several");
        return bind_here(&sinking, body);
    }
    size_t copies;
    const Expr *sunk = sink_from(sinking, body, &copies);
    if (copies <= 1 || copies * value->size <= COPY_LIMIT)
        return sunk;
    const Local *jump = new_jump(sinking.placer->instantiator, sinking.whole.local->name, value->type);
    sinking.whole.value = jump_to(program, value->span, jump);
    return expr_let(program, jump, make_thunk(program, value), sink_from(sinking, body, &copies));
}

static void set_notes(Instantiator *instantiator, const Sinking *sinking, bool is_placed)
{
    LocalList locals = promised_locals(instantiator->arena, sinking->whole, sinking->parts);
    vector_each (local, locals) {
        LetNote *note = note_of(instantiator, *local);
        note->is_finite = sinking->is_finite;
        if (is_placed)
            note->kind = LET_PLAIN;
    }
}

/* Works from the inside out, since a definition is used wherever the later ones that use it have gone. */
static const Expr *place(void *data, const Expr *expr)
{
    const Placer *placer = data;
    Instantiator *instantiator = placer->instantiator;
    LetKind kind = expr->kind == EXPR_LET ? kind_of(instantiator, expr->let.local) : LET_PLAIN;
    if (kind != LET_PROMISE) {
        if (expr->kind == EXPR_LET && expr->let.local->type->has_function)
            note_of(instantiator, expr->let.local)->is_finite =
                is_finite(instantiator, expr->let.value, placer->is_library);
        return expr_map(placer->program, expr, place, data);
    }
    const Expr *value = place(data, expr->let.value), *body = expr->let.body;
    Sinking sinking = {
        placer, {expr->let.local, value}, .is_finite = is_finite(instantiator, value, placer->is_library)};
    for (; body->kind == EXPR_LET && kind_of(instantiator, body->let.local) == LET_PART; body = body->let.body)
        vector_push(instantiator->arena, &sinking.parts, (Let){body->let.local, body->let.value});
    bool stays = is_cheap(instantiator, value, placer->is_library);
    set_notes(instantiator, &sinking, stays);
    body = place(data, body);
    set_notes(instantiator, &sinking, true);
    return stays ? bind_here(&sinking, body) : sink_promise(sinking, body);
}

const Expr *place_promises(Instantiator *instantiator, const Expr *body, bool is_library)
{
    size_t searched = 0;
    return place(&(Placer){instantiator, instantiator->program, is_library, &searched}, body);
}
