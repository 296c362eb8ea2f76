/* Structured control flow as basic blocks. After a jump or return, code goes on in a block that nothing reaches. */
#include "codegen/jit/builder.h"

/* What the statements around a statement tell it. */
typedef struct {
    const IrFunction *function;
    gcc_jit_block *loop;
} Scope;

static void build_block(Builder *builder, const IrBlock *block, Scope scope);

static gcc_jit_location *location_of(Builder *builder, Span span)
{
    if (!builder->has_debug_info || !span.source)
        return NULL;
    Position position = span_position(span);
    return builder->gcc->context_new_location(builder->context, span.source->path, (int)position.line,
                                              (int)position.column);
}

gcc_jit_function *jit_function(Builder *builder, const IrFunction *function)
{
    const JitLibrary *gcc = builder->gcc;
    gcc_jit_function *made = table_get_pointer(&builder->made, function);
    if (made)
        return made;
    Names names = {0};
    gcc_jit_param **parameters = arena_array(builder->arena, gcc_jit_param *, function->parameters.count);
    for (size_t i = 0; i < function->parameters.count; i++) {
        const IrVariable *variable = function->parameters.items[i]->variable;
        parameters[i] = gcc->context_new_param(builder->context, NULL, jit_type(builder, variable->type),
                                               name_claim(builder->arena, &names, variable->name));
        table_put_pointer(builder->arena, &builder->made, variable, gcc->param_as_lvalue(parameters[i]));
    }
    bool is_main = function == function->result->ir->main;
    enum gcc_jit_function_kind kind = function->symbol ? GCC_JIT_FUNCTION_IMPORTED
                                      : is_main        ? GCC_JIT_FUNCTION_EXPORTED
                                                       : GCC_JIT_FUNCTION_INTERNAL;
    const char *name =
        function->symbol ? function->symbol : name_claim_global(builder->arena, &builder->globals, function->name);
    made = gcc->context_new_function(builder->context, location_of(builder, function->span), kind,
                                     jit_type(builder, function->result), name, (int)function->parameters.count,
                                     parameters, false);
    table_put_pointer(builder->arena, &builder->made, function, made);
    if (!function->symbol)
        vector_push(builder->arena, &builder->functions, function);
    return made;
}

gcc_jit_lvalue *jit_local(Builder *builder, const char *name, const IrType *type)
{
    return builder->gcc->function_new_local(builder->function, NULL, jit_type(builder, type),
                                            name_claim(builder->arena, &builder->locals, name));
}

gcc_jit_lvalue *jit_variable(Builder *builder, const IrVariable *variable)
{
    gcc_jit_lvalue *made = table_get_pointer(&builder->made, variable);
    if (made)
        return made;
    if (variable->is_global)
        made = builder->gcc->context_new_global(builder->context, NULL, GCC_JIT_GLOBAL_INTERNAL,
                                                jit_type(builder, variable->type),
                                                name_claim_global(builder->arena, &builder->globals, variable->name));
    else
        made = jit_local(builder, variable->name, variable->type);
    if (variable->initial)
        vector_push(builder->arena, &builder->initialised, variable);
    table_put_pointer(builder->arena, &builder->made, variable, made);
    return made;
}

void jit_assign(Builder *builder, gcc_jit_lvalue *place, const IrExpr *value, const IrType *type)
{
    gcc_jit_rvalue *converted = jit_value(builder, value, type);
    builder->gcc->block_add_assignment(builder->block, builder->location, place, converted);
}

gcc_jit_block *jit_block(Builder *builder)
{
    return builder->gcc->function_new_block(builder->function, NULL);
}

gcc_jit_block *jit_branch(Builder *builder, const IrExpr *condition)
{
    gcc_jit_rvalue *test = jit_value(builder, condition, ir_scalar(condition->type->ir, IR_BOOL));
    gcc_jit_block *then = jit_block(builder), *otherwise = jit_block(builder);
    builder->gcc->block_end_with_conditional(builder->block, builder->location, test, then, otherwise);
    builder->block = then;
    return otherwise;
}

void jit_jump(Builder *builder, gcc_jit_block *target, gcc_jit_block *next)
{
    builder->gcc->block_end_with_jump(builder->block, builder->location, target);
    builder->block = next;
}

static void build_if(Builder *builder, const IrStatement *statement, Scope scope)
{
    gcc_jit_block *otherwise = jit_branch(builder, statement->value), *after = jit_block(builder);
    build_block(builder, statement->body, scope);
    jit_jump(builder, after, otherwise);
    build_block(builder, statement->otherwise, scope);
    jit_jump(builder, after, after);
}

static void build_switch(Builder *builder, const IrStatement *statement, Scope scope)
{
    const IrType *wide = ir_scalar(statement->value->type->ir, IR_INT);
    size_t count = statement->cases.count;
    gcc_jit_rvalue *value = jit_value(builder, statement->value, wide);
    gcc_jit_block **blocks = arena_array(builder->arena, gcc_jit_block *, count + 2);
    gcc_jit_case **cases = arena_array(builder->arena, gcc_jit_case *, count);
    for (size_t i = 0; i < count + 2; i++)
        blocks[i] = jit_block(builder);
    for (size_t i = 0; i < count; i++) {
        gcc_jit_rvalue *label = jit_integer(builder, wide, statement->cases.items[i].value);
        cases[i] = builder->gcc->context_new_case(builder->context, label, label, blocks[i]);
    }
    builder->gcc->block_end_with_switch(builder->block, builder->location, value, blocks[count], (int)count, cases);
    builder->block = blocks[0];
    for (size_t i = 0; i <= count; i++) {
        build_block(builder, i < count ? statement->cases.items[i].block : statement->otherwise, scope);
        jit_jump(builder, blocks[count + 1], blocks[i + 1]);
    }
}

static void build_while(Builder *builder, const IrStatement *statement, Scope scope)
{
    scope.loop = jit_block(builder);
    jit_jump(builder, scope.loop, scope.loop);
    gcc_jit_block *after = jit_branch(builder, statement->value);
    build_block(builder, statement->body, scope);
    jit_jump(builder, scope.loop, after);
}

static void end_with_return(Builder *builder, const IrExpr *value, const IrType *type)
{
    gcc_jit_rvalue *result = value ? jit_value(builder, value, type) : NULL;
    if (result)
        builder->gcc->block_end_with_return(builder->block, builder->location, result);
    else
        builder->gcc->block_end_with_void_return(builder->block, builder->location);
}

static void build_statement(Builder *builder, const IrStatement *statement, Scope scope)
{
    const IrExpr *value = statement->value;
    switch (statement->kind) {
    case IR_DECLARE:
    case IR_ASSIGN:
        if (value)
            jit_assign(builder, jit_place(builder, statement->target), value, statement->target->type);
        break;
    case IR_EVALUATE: {
        gcc_jit_rvalue *effect = jit_value(builder, value, value->type);
        builder->gcc->block_add_eval(builder->block, builder->location, effect);
        break;
    }
    case IR_IF:
        build_if(builder, statement, scope);
        break;
    case IR_SWITCH:
        build_switch(builder, statement, scope);
        break;
    case IR_WHILE:
        build_while(builder, statement, scope);
        break;
    case IR_CONTINUE:
        jit_jump(builder, scope.loop, jit_block(builder));
        break;
    case IR_RETURN:
        end_with_return(builder, value, scope.function->result);
        builder->block = jit_block(builder);
        break;
    }
}

static void build_block(Builder *builder, const IrBlock *block, Scope scope)
{
    vector_each (statement, block->statements) {
        builder->location = location_of(builder, (*statement)->span);
        build_statement(builder, *statement, scope);
    }
}

/* Gives an empty block that runs first, and is not yet ended, and `*body`, which should follow it. */
static gcc_jit_block *build_function(Builder *builder, const IrFunction *function, gcc_jit_block **body)
{
    builder->function = jit_function(builder, function);
    builder->locals = (Names){0};
    vector_each (parameter, function->parameters)
        name_claim(builder->arena, &builder->locals, (*parameter)->variable->name);
    gcc_jit_block *entry = jit_block(builder);
    builder->block = *body = jit_block(builder);
    build_block(builder, function->body, (Scope){function, NULL});
    end_with_return(builder, ir_zero(function->result), function->result);
    return entry;
}

/* libgccjit is fussy about what is constant, so globals get their first values as `main` starts. */
void jit_program(Builder *builder, const Ir *ir)
{
    gcc_jit_block *main_body, *prologue = build_function(builder, ir->main, &main_body);
    for (size_t built = 1, set = 0; built < builder->functions.count || set < builder->initialised.count;) {
        if (built < builder->functions.count) {
            gcc_jit_block *body, *entry = build_function(builder, builder->functions.items[built++], &body);
            builder->gcc->block_end_with_jump(entry, NULL, body);
            continue;
        }
        const IrVariable *global = builder->initialised.items[set++];
        builder->function = jit_function(builder, ir->main);
        builder->block = prologue;
        builder->location = NULL;
        jit_assign(builder, jit_variable(builder, global), global->initial, global->type);
        prologue = builder->block;
    }
    builder->gcc->block_end_with_jump(prologue, NULL, main_body);
}
