/* libgccjit, loaded when it is asked for, so that sio starts quickly and runs without it. It is never unloaded. */
#pragma once

#include <libgccjit.h>

#include "compiler/base/context.h"

#define GCCJIT_FUNCTIONS(X)                                                                                            \
    X(block_add_assignment)                                                                                            \
    X(block_add_eval)                                                                                                  \
    X(block_end_with_conditional)                                                                                      \
    X(block_end_with_jump)                                                                                             \
    X(block_end_with_return)                                                                                           \
    X(block_end_with_switch)                                                                                           \
    X(block_end_with_void_return)                                                                                      \
    X(context_acquire)                                                                                                 \
    X(context_add_command_line_option)                                                                                 \
    X(context_add_driver_option)                                                                                       \
    X(context_compile_to_file)                                                                                         \
    X(context_get_first_error)                                                                                         \
    X(context_get_type)                                                                                                \
    X(context_new_array_access)                                                                                        \
    X(context_new_array_type)                                                                                          \
    X(context_new_binary_op)                                                                                           \
    X(context_new_bitcast)                                                                                             \
    X(context_new_call)                                                                                                \
    X(context_new_call_through_ptr)                                                                                    \
    X(context_new_case)                                                                                                \
    X(context_new_cast)                                                                                                \
    X(context_new_comparison)                                                                                          \
    X(context_new_field)                                                                                               \
    X(context_new_function)                                                                                            \
    X(context_new_function_ptr_type)                                                                                   \
    X(context_new_global)                                                                                              \
    X(context_new_location)                                                                                            \
    X(context_new_param)                                                                                               \
    X(context_new_rvalue_from_double)                                                                                  \
    X(context_new_rvalue_from_long)                                                                                    \
    X(context_new_string_literal)                                                                                      \
    X(context_new_struct_constructor)                                                                                  \
    X(context_new_struct_type)                                                                                         \
    X(context_new_unary_op)                                                                                            \
    X(context_new_union_constructor)                                                                                   \
    X(context_new_union_type)                                                                                          \
    X(context_null)                                                                                                    \
    X(context_release)                                                                                                 \
    X(context_set_bool_allow_unreachable_blocks)                                                                       \
    X(context_set_bool_option)                                                                                         \
    X(context_set_bool_print_errors_to_stderr)                                                                         \
    X(context_set_int_option)                                                                                          \
    X(function_get_address)                                                                                            \
    X(function_new_block)                                                                                              \
    X(function_new_local)                                                                                              \
    X(global_set_initializer)                                                                                          \
    X(lvalue_access_field)                                                                                             \
    X(lvalue_as_rvalue)                                                                                                \
    X(lvalue_get_address)                                                                                              \
    X(param_as_lvalue)                                                                                                 \
    X(rvalue_dereference)                                                                                              \
    X(struct_as_type)                                                                                                  \
    X(type_get_pointer)

/* Each function, less its prefix `gcc_jit_`. */
struct JitLibrary {
#define X(name) __typeof__(gcc_jit_##name) *(name);
    GCCJIT_FUNCTIONS(X)
#undef X
};
