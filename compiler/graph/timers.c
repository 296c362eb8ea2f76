#include "compiler/graph/timers.h"

const Expr *timer_term(Program *program, const Operator *op, ExprList arguments)
{
    Arena *arena = program->context->arena;
    const Type *list = type_wrap(program, TYPE_LIST, op->inputs.items[0]->type);
    vector_push(arena, &arguments, expr_make(program, (Expr){.kind = EXPR_LIST, .type = list}));
    TypeList types = {0};
    vector_each (argument, arguments)
        vector_push(arena, &types, (*argument)->type);
    Global *timer = program_library(program, operator_info(op)->machine, operator_kind_name(op->kind), types);
    return expr_apply(program, (Span){0}, expr_global(program, (Span){0}, timer), arguments);
}
