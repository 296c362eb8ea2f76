/* The builders work out the type of each expression from its first operand and check nothing, so this checks the other
 * operands, and the statements. */
#include "codegen/ir/verify.h"

#include "codegen/ir/reach.h"

typedef struct {
    Arena *arena;
    const char *owner; /* The name of the function or global being checked. */
    const IrType *result;
    Table scopes; /* From each local variable to the bool that says whether its block is still open. */
    size_t loop_depth;
    const char *fault;
} Verifier;

static bool require(Verifier *verifier, bool holds, const char *fault)
{
    if (!holds && !verifier->fault)
        verifier->fault = arena_format(verifier->arena, "in `%s`: %s", verifier->owner, fault);
    return holds;
}

/* As in C, a pointer to void converts to and from any other. */
static bool fits(const IrType *wanted, const IrExpr *value)
{
    const IrType *given = value->type;
    return wanted == given || (wanted->kind == IR_POINTER && given->kind == IR_POINTER &&
                               (wanted->target->kind == IR_VOID || given->target->kind == IR_VOID));
}

static bool is_aggregate(const IrType *type)
{
    return type->kind == IR_STRUCT || type->kind == IR_UNION;
}

static bool is_integer(const IrType *type)
{
    return type->kind >= IR_BOOL && type->kind <= IR_SIZE;
}

static bool is_sound_call(const IrExpr *call)
{
    const IrType *code = call->operands.items[0]->type;
    bool is_sound = code->kind == IR_CODE && code->parameters.count + 1 == call->operands.count;
    for (size_t i = 0; is_sound && i < code->parameters.count; i++)
        is_sound = fits(code->parameters.items[i], call->operands.items[i + 1]);
    return is_sound;
}

static bool is_sound_compound(const IrExpr *compound)
{
    IrExprList given = compound->operands;
    bool is_sound = is_aggregate(compound->type) && given.count <= compound->type->members.count;
    for (size_t i = 0; is_sound && i < given.count; i++)
        is_sound = !given.items[i] || fits(compound->type->members.items[i].type, given.items[i]);
    return is_sound;
}

/* NULL if its operands suit it. */
static const char *find_expr_fault(const Verifier *verifier, const IrExpr *expr)
{
    const IrExpr *const *operands = expr->operands.items;
    switch (expr->kind) {
    case IR_VARIABLE: {
        const bool *is_open = table_get_pointer(&verifier->scopes, expr->variable);
        return expr->variable->is_global || (is_open && *is_open) ? NULL : "a variable is used outside its scope";
    }
    case IR_FUNCTION: /* A parameter may have been added since its address was taken. */
        return expr->type->parameters.count == expr->function->parameters.count ? NULL
                                                                                : "a function is used at another type";
    case IR_MEMBER:
        return expr->member < operands[0]->type->members.count ? NULL : "there is no such member";
    case IR_ELEMENT:
        return operands[0]->type->kind == IR_POINTER && is_integer(operands[1]->type)
                   ? NULL
                   : "an element needs a pointer and an integer";
    case IR_DEREFERENCE:
        return operands[0]->type->kind == IR_POINTER ? NULL : "what is dereferenced is not a pointer";
    case IR_ADDRESS:
        return ir_is_place(operands[0]) ? NULL : "an address is taken of what is not a place";
    case IR_CAST:
        return is_aggregate(expr->type) || is_aggregate(operands[0]->type) ? "a struct or a union is cast" : NULL;
    case IR_NOT:
        return expr->type->kind == IR_BOOL ? NULL : "what is negated is not a Bool";
    case IR_BINARY:
        return expr->operands.count == 2 && !is_aggregate(operands[0]->type) && fits(operands[0]->type, operands[1])
                   ? NULL
                   : "the operands of an operator differ in type";
    case IR_CHOOSE:
        return operands[0]->type->kind == IR_BOOL && fits(expr->type, operands[2]) ? NULL : "a choice is ill-typed";
    case IR_COMPOUND:
        return is_sound_compound(expr) ? NULL : "a compound does not fit its members";
    case IR_CALL:
        return is_sound_call(expr) ? NULL : "a call does not fit its function";
    case IR_INTEGER:
    case IR_REAL:
    case IR_STRING:
    case IR_SIZEOF:
    case IR_NEGATE:
    case IR_RUNTIME:
        break;
    }
    return NULL;
}

static void check_expr(Verifier *verifier, const IrExpr *expr)
{
    if (!expr)
        return;
    vector_each (operand, expr->operands)
        check_expr(verifier, *operand);
    const char *fault = find_expr_fault(verifier, expr);
    require(verifier, !fault, fault);
}

static void declare(Verifier *verifier, const IrExpr *variable, const bool *is_open)
{
    table_put_pointer(verifier->arena, &verifier->scopes, variable->variable, is_open);
}

static bool has_distinct_cases(const IrStatement *choice)
{
    vector_each (each, choice->cases)
        for (const IrCase *earlier = choice->cases.items; earlier < each; earlier++)
            if (earlier->value == each->value)
                return false;
    return true;
}

static const char *find_statement_fault(const Verifier *verifier, const IrStatement *statement)
{
    const IrExpr *target = statement->target, *value = statement->value;
    switch (statement->kind) {
    case IR_DECLARE:
    case IR_ASSIGN:
        return ir_is_place(target) && (!value || fits(target->type, value)) ? NULL : "an assignment is ill-typed";
    case IR_IF:
    case IR_WHILE:
        return value->type->kind == IR_BOOL ? NULL : "a condition is not a Bool";
    case IR_SWITCH:
        return is_integer(value->type) && has_distinct_cases(statement) ? NULL : "a switch needs distinct integers";
    case IR_CONTINUE:
        return verifier->loop_depth > 0 ? NULL : "a `continue` is outside any loop";
    case IR_RETURN:
        return (value ? fits(verifier->result, value) : verifier->result->kind == IR_VOID)
                   ? NULL
                   : "a result has the wrong type";
    case IR_EVALUATE:
        break;
    }
    return NULL;
}

static void check_block(Verifier *verifier, const IrBlock *block, IrExprList parameters)
{
    if (!block)
        return;
    bool *is_open = arena_copy(verifier->arena, &(bool){true}, sizeof(bool));
    vector_each (parameter, parameters)
        declare(verifier, *parameter, is_open);
    vector_each (each, block->statements) {
        const IrStatement *statement = *each;
        check_expr(verifier, statement->value);
        if (statement->kind == IR_DECLARE)
            declare(verifier, statement->target, is_open);
        check_expr(verifier, statement->target);
        const char *fault = find_statement_fault(verifier, statement);
        require(verifier, !fault, fault);
        verifier->loop_depth += statement->kind == IR_WHILE;
        check_block(verifier, statement->body, IR_NO_OPERANDS);
        verifier->loop_depth -= statement->kind == IR_WHILE;
        vector_each (option, statement->cases)
            check_block(verifier, option->block, IR_NO_OPERANDS);
        check_block(verifier, statement->otherwise, IR_NO_OPERANDS);
    }
    *is_open = false;
}

const char *ir_verify(const Ir *ir)
{
    Verifier verifier = {.arena = ir->arena};
    IrReach reach = ir_reach(ir);
    vector_each (global, reach.globals) {
        verifier.owner = (*global)->name;
        check_expr(&verifier, (*global)->initial);
        require(&verifier, !(*global)->initial || fits((*global)->type, (*global)->initial),
                "its first value has the wrong type");
    }
    vector_each (function, reach.functions) {
        verifier.owner = (*function)->name;
        verifier.result = (*function)->result;
        check_block(&verifier, (*function)->body, (*function)->parameters);
    }
    return verifier.fault;
}
