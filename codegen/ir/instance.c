/* The globals without an initial value become the members of one struct, `Program`, whose first member is the instance.
 * A function needs a pointer to it if it uses one of them, calls a function of the runtime that takes the instance, or
 * calls another function that needs it. An ordinary function then gains it as a first parameter. A callback has it
 * already, as its context. */
#include "codegen/ir/instance.h"

#include <assert.h>

#include "codegen/ir/exports.h"

typedef struct Usage {
    IrFunction *function;
    VECTOR(struct Usage *) callers;
    bool needs_program;
    const IrExpr *program;
} Usage;

typedef struct {
    Ir *ir;
    const IrFunction *entry;
    VECTOR(Usage *) usages;
    Table by_function, members;
    IrType *type;
    Usage *current;
} Mover;

static bool is_state(const IrExpr *expr)
{
    return expr->kind == IR_VARIABLE && expr->variable->is_global && !expr->variable->initial;
}

/* Finding who needs it */

static Usage *usage_of(Mover *mover, const IrFunction *function)
{
    Arena *arena = mover->ir->arena;
    Usage *usage = table_get_pointer(&mover->by_function, function);
    if (!usage) {
        usage = arena_copy(arena, &(Usage){.function = (IrFunction *)function}, sizeof *usage);
        table_put_pointer(arena, &mover->by_function, function, usage);
        vector_push(arena, &mover->usages, usage);
    }
    return usage;
}

static void survey(Mover *mover, const IrExpr *expr)
{
    if (!expr)
        return;
    if (expr->kind == IR_FUNCTION)
        usage_of(mover, expr->function);
    if (expr->kind == IR_VARIABLE)
        survey(mover, expr->variable->initial);
    if (ir_callee(expr))
        vector_push(mover->ir->arena, &usage_of(mover, ir_callee(expr))->callers, mover->current);
    mover->current->needs_program |= is_state(expr) || (expr->kind == IR_RUNTIME && export_wants_instance(expr));
    vector_each (operand, expr->operands)
        survey(mover, *operand);
}

static void survey_statement(void *mover, IrBlock *block, IrStatement *statement)
{
    (void)block;
    survey(mover, statement->target);
    survey(mover, statement->value);
}

static bool gains_parameter(const Mover *mover, const Usage *usage)
{
    return usage->needs_program && !usage->function->is_callback && usage->function != mover->entry;
}

static void tell_callers(const Mover *mover, const Usage *usage)
{
    for (size_t i = 0; gains_parameter(mover, usage) && i < usage->callers.count; i++) {
        Usage *caller = usage->callers.items[i];
        if (!caller->needs_program) {
            caller->needs_program = true;
            tell_callers(mover, caller);
        }
    }
}

/* Passing it */

static void add_parameter(Mover *mover, Usage *usage)
{
    IrFunction *function = usage->function;
    IrExprList others = function->parameters;
    function->parameters = IR_NO_OPERANDS;
    usage->program = ir_parameter(function, "program", ir_pointer(mover->type));
    vector_each (other, others)
        vector_push(mover->ir->arena, &function->parameters, *other);
}

static void add_prologue(Mover *mover, Usage *usage)
{
    IrBlock *body = usage->function->body, rest = *body;
    const IrExpr *given = usage->function->parameters.items[0], *state = given;
    if (usage->function == mover->entry)
        state = ir_runtime(ir_any_pointer(mover->ir), "sio_instance_add_state", IR_LIST(given, ir_sizeof(mover->type)));
    *body = (IrBlock){.ir = mover->ir};
    mover->ir->span = usage->function->span;
    usage->program = ir_let(body, "program", ir_cast(ir_pointer(mover->type), state));
    if (usage->function == mover->entry)
        ir_assign(body, ir_member(usage->program, 0), given);
    vector_each (statement, rest.statements)
        vector_push(mover->ir->arena, &body->statements, *statement);
}

static const IrExpr *member_for(Mover *mover, const IrExpr *global)
{
    Arena *arena = mover->ir->arena;
    if (global->variable == mover->ir->context->variable)
        return ir_cast(global->type, mover->current->program);
    const size_t *member = table_get_pointer(&mover->members, global->variable);
    if (!member) {
        member = arena_copy(arena, &(size_t){ir_add_member(mover->type, global->variable->name, global->type)},
                            sizeof *member);
        table_put_pointer(arena, &mover->members, global->variable, member);
    }
    return ir_member(mover->current->program, *member);
}

static const IrExpr *rewrite(Mover *mover, const IrExpr *expr)
{
    Arena *arena = mover->ir->arena;
    if (!expr || is_state(expr))
        return expr ? member_for(mover, expr) : NULL;
    assert(expr->kind != IR_FUNCTION || !gains_parameter(mover, usage_of(mover, expr->function)));
    if (expr->operands.count == 0 && expr->kind != IR_RUNTIME)
        return expr;
    IrExpr copy = *expr;
    copy.operands = IR_NO_OPERANDS;
    const IrFunction *callee = ir_callee(expr);
    if (callee)
        vector_push(arena, &copy.operands, ir_function_address(callee));
    if (callee && gains_parameter(mover, usage_of(mover, callee)))
        vector_push(arena, &copy.operands, mover->current->program);
    if (expr->kind == IR_RUNTIME && export_wants_instance(expr))
        vector_push(arena, &copy.operands, ir_member(mover->current->program, 0));
    for (size_t i = callee != NULL; i < expr->operands.count; i++)
        vector_push(arena, &copy.operands, rewrite(mover, expr->operands.items[i]));
    if (copy.kind == IR_RUNTIME)
        export_check_call(&copy);
    return arena_copy(arena, &copy, sizeof copy);
}

static void rewrite_statement(void *mover, IrBlock *block, IrStatement *statement)
{
    (void)block;
    statement->target = rewrite(mover, statement->target);
    statement->value = rewrite(mover, statement->value);
}

const IrType *ir_move_into_instance(Ir *ir, IrFunction *entry)
{
    Mover mover = {ir, entry, .type = ir_struct(ir, IR_STRUCT, "Program")};
    ir_add_member(mover.type, "instance", entry->parameters.items[0]->type);
    vector_each (root, ir->roots)
        usage_of(&mover, *root);
    for (size_t i = 0; i < mover.usages.count; i++) {
        mover.current = mover.usages.items[i];
        ir_each_statement(mover.current->function->body, survey_statement, &mover);
    }
    vector_each (usage, mover.usages)
        tell_callers(&mover, *usage);
    vector_each (usage, mover.usages)
        if ((*usage)->needs_program)
            (gains_parameter(&mover, *usage) ? add_parameter : add_prologue)(&mover, *usage);
    vector_each (usage, mover.usages) {
        mover.current = *usage;
        ir_each_statement(mover.current->function->body, rewrite_statement, &mover);
    }
    return mover.type;
}
