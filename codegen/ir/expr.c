#include <string.h>

#include "codegen/ir/ir.h"

/* The operands may be on the caller's stack. Those that are NULL are dropped, except in a compound. */
static const IrExpr *make(IrExpr expr)
{
    Arena *arena = expr.type->ir->arena;
    IrExprList given = expr.operands;
    expr.operands = IR_NO_OPERANDS;
    vector_each (operand, given) {
        if (*operand || expr.kind == IR_COMPOUND)
            vector_push(arena, &expr.operands, *operand);
        if (*operand && (*operand)->depth >= expr.depth)
            expr.depth = (*operand)->depth + 1;
    }
    return arena_copy(arena, &expr, sizeof expr);
}

const IrExpr *ir_integer(const IrType *type, int64_t value)
{
    return make((IrExpr){IR_INTEGER, type, .integer = value});
}

const IrExpr *ir_int(Ir *ir, int64_t value)
{
    return ir_integer(ir_scalar(ir, IR_INT), value);
}

const IrExpr *ir_size(Ir *ir, size_t value)
{
    return ir_integer(ir_scalar(ir, IR_SIZE), (int64_t)value);
}

const IrExpr *ir_bool(Ir *ir, bool value)
{
    return ir_integer(ir_scalar(ir, IR_BOOL), value);
}

const IrExpr *ir_real(Ir *ir, double value)
{
    return make((IrExpr){IR_REAL, ir_scalar(ir, IR_FLOAT), .real = value});
}

const IrExpr *ir_bytes(Ir *ir, const char *bytes, size_t size)
{
    return make((IrExpr){IR_STRING, ir_pointer(ir_scalar(ir, IR_CHAR)), .string = {bytes, size}});
}

const IrExpr *ir_string(Ir *ir, const char *string)
{
    return string ? ir_bytes(ir, string, strlen(string)) : ir_zero(ir_pointer(ir_scalar(ir, IR_CHAR)));
}

const IrExpr *ir_zero(const IrType *type)
{
    switch (type->kind) {
    case IR_VOID:
        return NULL;
    case IR_FLOAT:
        return ir_real(type->ir, 0);
    case IR_STRUCT:
    case IR_UNION:
        return ir_compound(type, IR_NO_OPERANDS);
    default:
        return ir_integer(type, 0);
    }
}

const IrExpr *ir_sizeof(const IrType *type)
{
    return make((IrExpr){IR_SIZEOF, ir_scalar(type->ir, IR_SIZE), .sized = type});
}

static const IrExpr *variable_of(IrVariable variable)
{
    if (variable.type->kind == IR_VOID)
        return NULL;
    return make((IrExpr){IR_VARIABLE, variable.type,
                         .variable = arena_copy(variable.type->ir->arena, &variable, sizeof variable)});
}

const IrExpr *ir_global(const char *name, const IrType *type, const IrExpr *initial)
{
    return variable_of((IrVariable){name, type, true, initial});
}

const IrExpr *ir_parameter(IrFunction *function, const char *name, const IrType *type)
{
    const IrExpr *parameter = variable_of((IrVariable){.name = name, .type = type});
    if (parameter)
        vector_push(type->ir->arena, &function->parameters, parameter);
    return parameter;
}

void ir_make_callback(IrFunction *function)
{
    function->is_callback = true;
    ir_parameter(function, "context", ir_any_pointer(function->result->ir));
}

const IrExpr *ir_declare(IrBlock *block, const char *name, const IrType *type)
{
    IrStatement statement = {IR_DECLARE, block->ir->span,
                             .target = variable_of((IrVariable){.name = name, .type = type})};
    if (statement.target)
        vector_push(block->ir->arena, &block->statements, arena_copy(block->ir->arena, &statement, sizeof statement));
    return statement.target;
}

const IrExpr *ir_function_address(const IrFunction *function)
{
    IrTypeList parameters = {0};
    vector_each (parameter, function->parameters)
        vector_push(function->result->ir->arena, &parameters, (*parameter)->type);
    return make((IrExpr){IR_FUNCTION, ir_code(function->result, parameters), .function = function});
}

const IrExpr *ir_member(const IrExpr *whole, size_t member)
{
    if (whole->type->kind == IR_POINTER)
        whole = ir_dereference(whole);
    const IrType *type = whole->type->members.items[member].type;
    if (whole->kind == IR_COMPOUND && whole->type->kind == IR_STRUCT) {
        const IrExpr *given = whole->operands.count ? whole->operands.items[member] : NULL;
        return given ? given : ir_zero(type);
    }
    return make((IrExpr){IR_MEMBER, type, IR_LIST(whole), .member = member});
}

const IrExpr *ir_element(const IrExpr *pointer, const IrExpr *index)
{
    return make((IrExpr){IR_ELEMENT, pointer->type->target, .operands = IR_LIST(pointer, index)});
}

const IrExpr *ir_dereference(const IrExpr *pointer)
{
    return make((IrExpr){IR_DEREFERENCE, pointer->type->target, .operands = IR_LIST(pointer)});
}

const IrExpr *ir_address(const IrExpr *place)
{
    if (place->kind == IR_DEREFERENCE)
        return place->operands.items[0];
    return make((IrExpr){IR_ADDRESS, ir_pointer(place->type), .operands = IR_LIST(place)});
}

const IrExpr *ir_cast(const IrType *type, const IrExpr *value)
{
    return type == value->type ? value : make((IrExpr){IR_CAST, type, .operands = IR_LIST(value)});
}

const IrExpr *ir_negate(const IrExpr *value)
{
    if (value->type->kind == IR_INT)
        return ir_binary(ir_zero(value->type), IR_SUBTRACT, value);
    return make((IrExpr){IR_NEGATE, value->type, .operands = IR_LIST(value)});
}

const IrExpr *ir_not(const IrExpr *value)
{
    if (value->kind == IR_INTEGER)
        return ir_integer(value->type, !value->integer);
    if (value->kind == IR_NOT)
        return value->operands.items[0];
    return make((IrExpr){IR_NOT, value->type, .operands = IR_LIST(value)});
}

const IrExpr *ir_binary(const IrExpr *left, IrOperator operation, const IrExpr *right)
{
    const IrType *type = operation >= IR_EQUAL ? ir_scalar(left->type->ir, IR_BOOL) : left->type;
    return make((IrExpr){IR_BINARY, type, IR_LIST(left, right), .operation = operation});
}

const IrExpr *ir_choose(const IrExpr *condition, const IrExpr *then, const IrExpr *otherwise)
{
    return make((IrExpr){IR_CHOOSE, then->type, .operands = IR_LIST(condition, then, otherwise)});
}

const IrExpr *ir_compound(const IrType *type, IrExprList members)
{
    bool is_zero = true;
    vector_each (member, members)
        is_zero &= !*member || ((*member)->kind == IR_COMPOUND && !(*member)->operands.count);
    return make((IrExpr){IR_COMPOUND, type, .operands = is_zero ? IR_NO_OPERANDS : members});
}

bool ir_is_pure(const IrExpr *expr)
{
    if (expr->kind == IR_CALL || expr->kind == IR_ELEMENT || expr->kind == IR_DEREFERENCE)
        return false;
    vector_each (operand, expr->operands)
        if (*operand && (!ir_is_pure(*operand) || (expr->kind == IR_RUNTIME && (*operand)->type->kind > IR_FLOAT)))
            return false;
    /* What the runtime makes of numbers alone is arithmetic. */
    return expr->kind != IR_RUNTIME ||
           (expr->operands.count && expr->type->kind != IR_VOID && expr->type->kind <= IR_FLOAT);
}

const IrExpr *ir_call_code(const IrExpr *code, IrExprList arguments)
{
    IrExprList operands = {0};
    vector_push(code->type->ir->arena, &operands, code);
    vector_each (argument, arguments)
        vector_push(code->type->ir->arena, &operands, *argument);
    return make((IrExpr){IR_CALL, code->type->target, .operands = operands});
}

const IrExpr *ir_call(const IrFunction *function, IrExprList arguments)
{
    return ir_call_code(ir_function_address(function), arguments);
}

const IrExpr *ir_runtime(const IrType *result, const char *name, IrExprList arguments)
{
    return make((IrExpr){IR_RUNTIME, result, arguments, .runtime = name});
}

bool ir_is_same_place(const IrExpr *a, const IrExpr *b)
{
    if (a->kind != b->kind || a->type != b->type)
        return false;
    if (a->kind == IR_DEREFERENCE || (a->kind == IR_MEMBER && a->member == b->member))
        return ir_is_same_place(a->operands.items[0], b->operands.items[0]);
    return a->kind == IR_VARIABLE && a->variable == b->variable;
}

bool ir_is_place(const IrExpr *expr)
{
    while (expr->kind == IR_MEMBER)
        expr = expr->operands.items[0];
    return expr->kind == IR_VARIABLE || expr->kind == IR_ELEMENT || expr->kind == IR_DEREFERENCE;
}

const IrFunction *ir_callee(const IrExpr *expr)
{
    return expr->kind == IR_CALL && expr->operands.items[0]->kind == IR_FUNCTION ? expr->operands.items[0]->function
                                                                                 : NULL;
}
