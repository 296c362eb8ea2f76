/* Makes a global of each local recursive function, with the free locals of its group as its first parameters. */
#include "compiler/core/instantiate/lets.h"

typedef struct {
    LocalList captures;
    Global *members;
} LiftedGroup;

typedef struct {
    Instantiator *instantiator;
    const Module *module;
    Table groups; /* From the local of a LET_GROUP in scope. */
} Lifter;

static const Expr *lift(void *data, const Expr *expr);

static void add_capture(Arena *arena, LocalList *captures, const Local *local)
{
    if (!locals_contain(*captures, local))
        vector_push(arena, captures, local);
}

/* To call the functions of an outer group, it needs what they capture. */
static LocalList find_captures(const Lifter *lifter, const Expr *let)
{
    Arena *arena = lifter->instantiator->arena;
    LocalList captures = {0}, locals = expr_free_locals(lifter->instantiator->program, let->let.value);
    vector_each (local, locals) {
        const LiftedGroup *outer = table_get_pointer(&lifter->groups, *local);
        /* A group names itself in its own value, so this one and those inside it look free too. */
        if (kind_of(lifter->instantiator, *local) != LET_GROUP)
            add_capture(arena, &captures, *local);
        else if (outer)
            vector_each (capture, outer->captures)
                add_capture(arena, &captures, *capture);
    }
    return captures;
}

static const Expr *lift_member(Lifter *lifter, LocalList captures, const Expr *lambda)
{
    LocalList parameters = {0};
    vector_each (capture, captures)
        vector_push(lifter->instantiator->arena, &parameters, *capture);
    vector_each (parameter, lambda->lambda.parameters)
        vector_push(lifter->instantiator->arena, &parameters, *parameter);
    return expr_lambda(lifter->instantiator->program, lambda->span, parameters, lift(lifter, lambda->lambda.body));
}

static void lift_group(Lifter *lifter, const Expr *let)
{
    Instantiator *instantiator = lifter->instantiator;
    ExprList lambdas = let->let.value->construct.fields;
    LiftedGroup *group = arena_new(instantiator->arena, LiftedGroup);
    *group = (LiftedGroup){find_captures(lifter, let), arena_array(instantiator->arena, Global, lambdas.count)};
    table_put_pointer(instantiator->arena, &lifter->groups, let->let.local, group);
    for (size_t i = 0; i < lambdas.count; i++)
        group->members[i] =
            (Global){.name = note_of(instantiator, let->let.local)->names.items[i],
                     .module = lifter->module->name,
                     .span = lambdas.items[i]->span,
                     .type = type_taking(instantiator->program, group->captures, lambdas.items[i]->type),
                     .is_library = lifter->module->is_library,
                     .is_recursive = true};
    for (size_t i = 0; i < lambdas.count; i++) {
        group->members[i].body = lift_member(lifter, group->captures, lambdas.items[i]);
        vector_push(instantiator->arena, &instantiator->pending, &group->members[i]);
    }
}

static const Expr *lift(void *data, const Expr *expr)
{
    Lifter *lifter = data;
    Program *program = lifter->instantiator->program;
    if (expr->kind == EXPR_LET && kind_of(lifter->instantiator, expr->let.local) == LET_GROUP) {
        lift_group(lifter, expr);
        const Expr *body = lift(data, expr->let.body);
        table_put_pointer(lifter->instantiator->arena, &lifter->groups, expr->let.local, NULL);
        return body;
    }
    bool is_field = expr->kind == EXPR_FIELD && expr->field.of->kind == EXPR_LOCAL;
    const LiftedGroup *group = is_field ? table_get_pointer(&lifter->groups, expr->field.of->local) : NULL;
    if (group) {
        ExprList arguments = {0};
        vector_each (capture, group->captures)
            vector_push(program->context->arena, &arguments, expr_local(program, expr->span, *capture));
        return expr_apply(program, expr->span, expr_global(program, expr->span, &group->members[expr->field.index]),
                          arguments);
    }
    expr = expr_map(program, expr, lift, data);
    if (expr->kind == EXPR_APPLY && expr->apply.function->kind == EXPR_APPLY)
        return expr_call(program, expr->span, expr->apply.function, expr->apply.arguments);
    return expr;
}

const Expr *lift_groups(Instantiator *instantiator, const Expr *body, const Module *module)
{
    return lift(&(Lifter){instantiator, .module = module}, body);
}
