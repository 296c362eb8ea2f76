/* A callee reads its argument where the caller has it. That is safe because lowering never passes a place that could
 * change during the call: an item of a list or a field of a cell is copied out first, and no operator is re-entered. A
 * callee takes a copy if it assigns to its parameter, or if that fits in registers. */
#include "codegen/ir/reach.h"
#include "codegen/ir/structs.h"

enum { MOST_IN_REGISTERS = 4 }; /* Scalars. */

typedef struct {
    Ir *ir;
    Table fixed;    /* The functions that must keep their signatures. */
    Table assigned; /* Variables. */
    Table places;   /* From a parameter to the place that it is now read from. */
    Table changed;  /* From a function to which of its parameters are now pointers. */
} Passing;

/* Surveying */

static void note_assigned(Passing *passing, const IrExpr *place)
{
    while (place->kind == IR_MEMBER)
        place = place->operands.items[0];
    if (place->kind == IR_VARIABLE)
        table_put_pointer(passing->ir->arena, &passing->assigned, place->variable, place);
}

static bool is_conditional_operand(const IrExpr *expr, size_t index)
{
    return index > 0 && (expr->kind == IR_CHOOSE || (expr->kind == IR_BINARY && expr->operation >= IR_AND));
}

/* An argument that is no place is given one before its statement, which cannot be done if it `is_conditional`. */
static void survey_expr(Passing *passing, const IrExpr *expr, bool is_conditional)
{
    if (!expr)
        return;
    const IrFunction *callee = ir_callee(expr), *fixed = expr->kind == IR_FUNCTION ? expr->function : NULL;
    if (expr->kind == IR_ADDRESS)
        note_assigned(passing, expr->operands.items[0]);
    if (expr->kind == IR_VARIABLE && expr->variable->initial &&
        !table_get_pointer(&passing->assigned, expr->variable)) {
        note_assigned(passing, expr);
        survey_expr(passing, expr->variable->initial, false);
    }
    for (size_t i = callee != NULL; i < expr->operands.count; i++) {
        const IrExpr *operand = expr->operands.items[i];
        survey_expr(passing, operand, is_conditional || is_conditional_operand(expr, i));
        fixed = callee && is_conditional && ir_is_large(operand->type) && !ir_is_place(operand) ? callee : fixed;
    }
    if (fixed)
        table_put_pointer(passing->ir->arena, &passing->fixed, fixed, fixed);
}

static void survey_statement(void *passing, IrBlock *block, IrStatement *statement)
{
    (void)block;
    if (statement->kind == IR_ASSIGN)
        note_assigned(passing, statement->target);
    survey_expr(passing, statement->target, true);
    survey_expr(passing, statement->value, statement->kind == IR_WHILE);
}

/* Rewriting */

static void change_signature(Passing *passing, IrFunction *function)
{
    Arena *arena = passing->ir->arena;
    IrExprList given = function->parameters;
    IrBlock rest = *function->body;
    bool *is_pointer = arena_array(arena, bool, given.count + 1);
    function->parameters = IR_NO_OPERANDS;
    *function->body = (IrBlock){.ir = passing->ir};
    for (size_t i = 0; i < given.count; i++) {
        const IrExpr *old = given.items[i];
        if (!(is_pointer[i] = ir_is_large(old->type))) {
            vector_push(arena, &function->parameters, old);
            continue;
        }
        const IrExpr *place = ir_dereference(ir_parameter(function, old->variable->name, ir_pointer(old->type)));
        passing->ir->span = function->span;
        if (table_get_pointer(&passing->assigned, old->variable) ||
            ir_scalar_count(old->type, MOST_IN_REGISTERS) <= MOST_IN_REGISTERS)
            place = ir_let(function->body, old->variable->name, place);
        table_put_pointer(arena, &passing->places, old->variable, place);
    }
    vector_each (statement, rest.statements)
        vector_push(arena, &function->body->statements, *statement);
    table_put_pointer(arena, &passing->changed, function, is_pointer);
}

static const IrExpr *rewrite(Passing *passing, IrBlock *block, const IrExpr *expr)
{
    const IrExpr *place =
        expr && expr->kind == IR_VARIABLE ? table_get_pointer(&passing->places, expr->variable) : NULL;
    if (!expr || !expr->operands.count)
        return place ? place : expr;
    const IrFunction *callee = ir_callee(expr);
    const bool *is_pointer = callee ? table_get_pointer(&passing->changed, callee) : NULL;
    IrExpr copy = *expr;
    copy.operands = IR_NO_OPERANDS;
    for (size_t i = 0; i < expr->operands.count; i++) {
        const IrExpr *operand =
            callee && i == 0 ? ir_function_address(callee) : rewrite(passing, block, expr->operands.items[i]);
        if (is_pointer && i > 0 && is_pointer[i - 1])
            operand = ir_address(ir_is_place(operand) ? operand : ir_let(block, "argument", operand));
        vector_push(passing->ir->arena, &copy.operands, operand);
    }
    return arena_copy(passing->ir->arena, &copy, sizeof copy);
}

static void rewrite_statement(void *passing, IrBlock *block, IrStatement *statement)
{
    statement->target = rewrite(passing, block, statement->target);
    statement->value = rewrite(passing, block, statement->value);
}

void ir_pass_by_pointer(Ir *ir)
{
    Passing passing = {.ir = ir};
    IrReach reach = ir_reach(ir);
    vector_each (function, reach.functions)
        ir_each_statement((*function)->body, survey_statement, &passing);
    vector_each (function, reach.functions)
        if (!(*function)->symbol && !table_get_pointer(&passing.fixed, *function))
            change_signature(&passing, (IrFunction *)*function);
    vector_each (function, reach.functions)
        ir_each_statement((*function)->body, rewrite_statement, &passing);
}
