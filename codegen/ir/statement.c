#include "codegen/ir/ir.h"

static IrBlock *new_block(Ir *ir)
{
    IrBlock *block = arena_new(ir->arena, IrBlock);
    block->ir = ir;
    return block;
}

IrFunction *ir_function(const char *name, const IrType *result)
{
    IrFunction *function = arena_new(result->ir->arena, IrFunction);
    *function = (IrFunction){.name = name, .result = result, .body = new_block(result->ir)};
    return function;
}

static const IrFunction *callee_of(const IrStatement *statement)
{
    return statement->value ? ir_callee(statement->value) : NULL;
}

static bool guards_cold_call(const IrStatement *statement)
{
    if (statement->kind != IR_IF || !statement->body->statements.count)
        return false;
    const IrFunction *callee = callee_of(vector_last(statement->body->statements));
    return callee && callee->is_cold;
}

static size_t block_size(const IrBlock *block)
{
    size_t size = 0;
    for (size_t i = 0; block && i < block->statements.count; i++) {
        const IrStatement *statement = block->statements.items[i];
        const IrFunction *callee = callee_of(statement);
        if (!guards_cold_call(statement))
            size += (callee && callee->is_inline ? ir_function_size(callee) : 1) + block_size(statement->body);
        size += block_size(statement->otherwise);
        vector_each (each, statement->cases)
            size += block_size(each->block);
    }
    return size;
}

size_t ir_function_size(const IrFunction *function)
{
    return block_size(function->body);
}

static IrStatement *add(IrBlock *block, IrStatement statement)
{
    statement.span = block->ir->span;
    vector_push(block->ir->arena, &block->statements, arena_copy(block->ir->arena, &statement, sizeof statement));
    return vector_last(block->statements);
}

static bool has_bits(const IrExpr *value)
{
    return value && value->type->kind != IR_VOID;
}

void ir_evaluate(IrBlock *block, const IrExpr *value)
{
    if (value)
        add(block, (IrStatement){IR_EVALUATE, .value = value});
}

void ir_perform(IrBlock *block, const char *runtime, IrExprList arguments)
{
    ir_evaluate(block, ir_runtime(ir_scalar(block->ir, IR_VOID), runtime, arguments));
}

const IrExpr *ir_let(IrBlock *block, const char *name, const IrExpr *value)
{
    if (!has_bits(value)) {
        ir_evaluate(block, value);
        return NULL;
    }
    const IrExpr *variable = ir_declare(block, name, value->type);
    vector_last(block->statements)->value = value;
    return variable;
}

static bool is_plain(const IrExpr *value)
{
    while (value->kind == IR_MEMBER)
        value = value->operands.items[0];
    return value->kind == IR_VARIABLE || value->kind == IR_INTEGER || value->kind == IR_REAL;
}

const IrExpr *ir_once(IrBlock *block, const char *name, const IrExpr *value)
{
    return value && is_plain(value) ? value : ir_let(block, name, value);
}

void ir_assign(IrBlock *block, const IrExpr *target, const IrExpr *value)
{
    if (!has_bits(value))
        ir_evaluate(block, value);
    else if (!ir_is_same_place(target, value))
        add(block, (IrStatement){IR_ASSIGN, .target = target, .value = value});
}

void ir_increase(IrBlock *block, const IrExpr *target, int64_t amount)
{
    const IrExpr *size = ir_integer(target->type, amount < 0 ? -amount : amount);
    ir_assign(block, target, ir_binary(target, amount < 0 ? IR_SUBTRACT : IR_ADD, size));
}

IrStatement *ir_if(IrBlock *block, const IrExpr *condition)
{
    return add(block, (IrStatement){IR_IF, .value = condition, .body = new_block(block->ir),
                                    .otherwise = new_block(block->ir)});
}

IrBlock *ir_when(IrBlock *block, const IrExpr *condition)
{
    if (condition->kind == IR_INTEGER)
        return condition->integer ? block : new_block(block->ir);
    return ir_if(block, condition)->body;
}

IrStatement *ir_switch(IrBlock *block, const IrExpr *value)
{
    return add(block, (IrStatement){IR_SWITCH, .value = value, .otherwise = new_block(block->ir)});
}

IrBlock *ir_case(IrStatement *choice, int64_t value)
{
    Ir *ir = choice->otherwise->ir;
    vector_push(ir->arena, &choice->cases, {value, new_block(ir)});
    return vector_last(choice->cases).block;
}

IrBlock *ir_while(IrBlock *block, const IrExpr *condition)
{
    return add(block, (IrStatement){IR_WHILE, .value = condition, .body = new_block(block->ir)})->body;
}

static const IrExpr *sole_value(const IrBlock *block)
{
    bool is_sole = block->statements.count == 1 && block->statements.items[0]->kind == IR_ASSIGN;
    return is_sole ? block->statements.items[0]->value : NULL;
}

/* A test of plain numbers is cheaper to make than to branch around. */
static const IrExpr *both(const IrExpr *first, IrOperator operation, const IrExpr *second)
{
    bool is_cheap =
        second->kind == IR_BINARY && is_plain(second->operands.items[0]) && is_plain(second->operands.items[1]);
    return ir_binary(first, !is_cheap ? operation : operation == IR_AND ? IR_BIT_AND : IR_BIT_OR, second);
}

static const IrExpr *logic_of(const IrExpr *condition, const IrExpr *then, const IrExpr *otherwise)
{
    if (then->kind == IR_INTEGER && otherwise->kind == IR_INTEGER && then->integer != otherwise->integer)
        return then->integer ? condition : ir_not(condition);
    if (otherwise->kind == IR_INTEGER)
        return otherwise->integer ? both(ir_not(condition), IR_OR, then) : both(condition, IR_AND, then);
    if (then->kind == IR_INTEGER)
        return then->integer ? both(condition, IR_OR, otherwise) : both(ir_not(condition), IR_AND, otherwise);
    return NULL;
}

const IrExpr *ir_take_logic(IrBlock *block)
{
    size_t count = block->statements.count;
    if (count < 2)
        return NULL;
    const IrStatement *declaration = block->statements.items[count - 2], *choice = block->statements.items[count - 1];
    if (declaration->kind != IR_DECLARE || declaration->value || declaration->target->type->kind != IR_BOOL ||
        choice->kind != IR_IF || !sole_value(choice->body) || !sole_value(choice->otherwise))
        return NULL;
    const IrExpr *logic = logic_of(choice->value, sole_value(choice->body), sole_value(choice->otherwise));
    block->statements.count -= logic ? 2 : 0;
    return logic;
}

void ir_continue(IrBlock *block)
{
    add(block, (IrStatement){.kind = IR_CONTINUE});
}

void ir_return(IrBlock *block, const IrExpr *value)
{
    if (!has_bits(value))
        ir_evaluate(block, value);
    add(block, (IrStatement){IR_RETURN, .value = has_bits(value) ? value : NULL});
}

void ir_redeclare(IrBlock *block, const IrExpr *variable)
{
    add(block, (IrStatement){IR_DECLARE, .target = variable});
}

void ir_each_statement(IrBlock *block, IrVisitor *visit, void *data)
{
    if (!block)
        return;
    IrBlock old = *block;
    *block = (IrBlock){.ir = old.ir};
    vector_each (each, old.statements) {
        IrStatement *statement = *each;
        old.ir->span = statement->span;
        visit(data, block, statement);
        if (statement->kind != IR_EVALUATE || statement->value)
            vector_push(old.ir->arena, &block->statements, statement);
        ir_each_statement(statement->body, visit, data);
        vector_each (option, statement->cases)
            ir_each_statement(option->block, visit, data);
        ir_each_statement(statement->otherwise, visit, data);
    }
}
