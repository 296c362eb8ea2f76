#include <string.h>

#include "codegen/jit/builder.h"

static gcc_jit_rvalue **arguments_for(Builder *builder, const IrType *code, const IrExpr **operands)
{
    gcc_jit_rvalue **arguments = arena_array(builder->arena, gcc_jit_rvalue *, code->parameters.count);
    for (size_t i = 0; i < code->parameters.count; i++)
        arguments[i] = jit_value(builder, operands[i], code->parameters.items[i]);
    return arguments;
}

static gcc_jit_type *pointer_to_code(Builder *builder, const IrType *code)
{
    gcc_jit_type **parameters = arena_array(builder->arena, gcc_jit_type *, code->parameters.count);
    for (size_t i = 0; i < code->parameters.count; i++)
        parameters[i] = jit_type(builder, code->parameters.items[i]);
    return builder->gcc->context_new_function_ptr_type(builder->context, NULL, jit_type(builder, code->target),
                                                       (int)code->parameters.count, parameters, false);
}

gcc_jit_rvalue *jit_call(Builder *builder, const IrExpr *call)
{
    const JitLibrary *gcc = builder->gcc;
    const IrExpr *callee = call->operands.items[0];
    int count = (int)callee->type->parameters.count;
    gcc_jit_rvalue **arguments = arguments_for(builder, callee->type, call->operands.items + 1);
    if (callee->kind == IR_FUNCTION)
        return gcc->context_new_call(builder->context, builder->location, jit_function(builder, callee->function),
                                     count, arguments);
    gcc_jit_rvalue *pointer = gcc->context_new_cast(builder->context, NULL, jit_value(builder, callee, callee->type),
                                                    pointer_to_code(builder, callee->type));
    return gcc->context_new_call_through_ptr(builder->context, builder->location, pointer, count, arguments);
}

/* That of its operands and result. Small integers fill a register, so the parameter may be of any width. */
static const IrType *signature_of(Builder *builder, const IrExpr *call)
{
    IrTypeList parameters = {0};
    vector_each (operand, call->operands) {
        const IrType *type = (*operand)->type;
        vector_push(builder->arena, &parameters, type->kind < IR_INT ? ir_scalar(type->ir, IR_SIZE) : type);
    }
    return ir_code(call->type, parameters);
}

static gcc_jit_function *import(Builder *builder, const char *name, const IrType *code)
{
    const JitLibrary *gcc = builder->gcc;
    const char *key = arena_format(builder->arena, "%s %p", name, (const void *)code);
    gcc_jit_function *function = table_get(&builder->imports, key, strlen(key));
    if (function)
        return function;
    gcc_jit_param **parameters = arena_array(builder->arena, gcc_jit_param *, code->parameters.count);
    for (size_t i = 0; i < code->parameters.count; i++)
        parameters[i] =
            gcc->context_new_param(builder->context, NULL, jit_type(builder, code->parameters.items[i]), "operand");
    function =
        gcc->context_new_function(builder->context, NULL, GCC_JIT_FUNCTION_IMPORTED, jit_type(builder, code->target),
                                  name, (int)code->parameters.count, parameters, false);
    table_put(builder->arena, &builder->imports, key, strlen(key), function);
    vector_push(builder->arena, &builder->runtime, name);
    return function;
}

gcc_jit_rvalue *jit_call_runtime(Builder *builder, const IrExpr *call)
{
    const IrType *code = signature_of(builder, call);
    return builder->gcc->context_new_call(builder->context, builder->location, import(builder, call->runtime, code),
                                          (int)code->parameters.count,
                                          arguments_for(builder, code, call->operands.items));
}
