/* An online partial evaluator. It walks a core term with a Known value for each local, and writes a step only for what
 * cannot be decided while compiling. Arguments are carried into a term until they meet a lambda. That lambda is then
 * either inlined, or copied once for each shape of known arguments (known.c).
 *
 * Core is strict, so steps are written in order of evaluation. Budgets on inlining and on nested copies make it end. A
 * variable is valid only in its own function, so a Known that crosses into another is first stripped of its
 * variables. */
#include "codegen/flat/specialise.h"

#include "codegen/flat/known.h"
#include "codegen/flat/passes.h"
#include "codegen/flat/verify.h"
#include "compiler/base/embedded.h"
#include "compiler/core/verify.h"

#include <assert.h>
#include <string.h>

enum {
    SMALL_LAMBDA = 40,      /* Nodes. Copying this much costs about what a call does. */
    INLINING_BUDGET = 4000, /* Nodes per function, so that code grows no faster than the program. */
    INLINING_DEPTH = 200,
};

typedef struct Binding {
    const Local *local;
    Known *value;
    const struct Binding *outer;
} Binding;

/* A global that is not a lambda. What is not known of it while compiling, `function` gives as a tuple. */
typedef struct {
    Known *value;
    FlatFunction *function;
} Constant;

static const KnownList no_arguments;

static Known *evaluate(Specialiser *specialiser, const Expr *expr, const Binding *bindings, KnownList arguments);

/* A value passes through many locals as functions are inlined. It keeps the first name that the user gave it. */
static void give_name(Known *value, Symbol name, bool is_by_user)
{
    Variable *variable = value->kind == KNOWN_VARIABLE ? value->variable : NULL;
    if (!variable && !value->name)
        value->name = name;
    if (variable && name && (!variable->name || (is_by_user && !variable->is_named_by_user))) {
        variable->name = name;
        variable->is_named_by_user = is_by_user;
    }
}

static const Binding *bind(Specialiser *specialiser, const Binding *outer, const Local *local, Known *value)
{
    give_name(value, local->name, specialiser->writer.is_in_user_code);
    Binding binding = {local, value, outer};
    return arena_copy(specialiser->arena, &binding, sizeof binding);
}

static Known *look_up(const Binding *bindings, const Local *local)
{
    while (bindings && bindings->local != local)
        bindings = bindings->outer;
    assert(bindings);
    return bindings->value;
}

static KnownList evaluate_all(Specialiser *specialiser, ExprList terms, const Binding *bindings)
{
    KnownList values = {0};
    vector_each (term, terms)
        vector_push(specialiser->arena, &values, evaluate(specialiser, *term, bindings, no_arguments));
    return values;
}

static KnownList knowns_after(KnownList list, size_t count)
{
    return count < list.count ? (KnownList){list.items + count, list.count - count, list.count - count} : no_arguments;
}

static BlockScope *open_scope(Specialiser *specialiser, Block *block)
{
    BlockScope *outer = specialiser->writer.scope;
    specialiser->writer.scope = arena_copy(specialiser->arena, &(BlockScope){block, true}, sizeof(BlockScope));
    return outer;
}

static void close_scope(Specialiser *specialiser, BlockScope *outer, Known *result)
{
    Variable *variable = known_residual(specialiser, result);
    specialiser->writer.scope->block->result = variable;
    specialiser->writer.scope->is_open = false;
    specialiser->writer.scope = outer;
}

/* Applying functions */

static bool is_saturated(const Known *closure, size_t argument_count)
{
    const Expr *lambda = closure->lambda;
    return closure->parts.count + argument_count >= lambda->lambda.captures.count + lambda->lambda.parameters.count;
}

static Known *apply_partly(Specialiser *specialiser, const Known *closure, KnownList arguments)
{
    return known_make(specialiser, (Known){.kind = KNOWN_CLOSURE,
                                           .type = type_result(closure->type, arguments.count),
                                           .name = closure->name,
                                           .lambda = closure->lambda,
                                           .global = closure->global,
                                           .parts = known_join(specialiser, closure->parts, arguments)});
}

static Known *enter(Specialiser *specialiser, const Known *closure, KnownList arguments)
{
    const Expr *lambda = closure->lambda;
    KnownList values = known_join(specialiser, closure->parts, arguments);
    const Binding *bindings = NULL;
    size_t used = 0;
    bool was_in_user_code = specialiser->writer.is_in_user_code;
    specialiser->writer.is_in_user_code = lambda->span.source && !embedded_find(lambda->span.source->path);
    vector_each (local, lambda->lambda.captures)
        bindings = bind(specialiser, bindings, *local, values.items[used++]);
    vector_each (local, lambda->lambda.parameters)
        bindings = bind(specialiser, bindings, *local,
                        fusion_bind(specialiser, values.items[used++], *local, lambda->lambda.body));
    specialiser->writer.depth++;
    Known *result = evaluate(specialiser, lambda->lambda.body, bindings, knowns_after(values, used));
    specialiser->writer.depth--;
    specialiser->writer.is_in_user_code = was_in_user_code;
    return result;
}

/* A user's first-order function is kept as a function, so that the C has its name. The C compiler can inline it. */
static bool is_plain_function(Specialiser *specialiser, const Known *closure)
{
    if (!closure->global || closure->global->is_library || !closure->global->is_top_level)
        return false;
    vector_each (parameter, closure->lambda->lambda.parameters)
        if (type_is_counted(specialiser->arena, &specialiser->counted, (*parameter)->type))
            return false;
    return !closure->lambda->lambda.body->type->has_function;
}

static bool should_inline(Specialiser *specialiser, const Known *closure)
{
    const Writer *writer = &specialiser->writer;
    const Expr *lambda = closure->lambda;
    if ((closure->global && closure->global->is_recursive) || writer->depth >= INLINING_DEPTH ||
        writer->inlined_size >= INLINING_BUDGET || is_plain_function(specialiser, closure))
        return false;
    /* A call would have to build the function that it returns. */
    if (lambda->size <= SMALL_LAMBDA || lambda->lambda.body->type->has_function)
        return true;
    return !closure->global && !table_get_pointer(&writer->inlined, lambda);
}

static Known *invoke(Specialiser *specialiser, Span span, Known *closure, KnownList arguments)
{
    vector_each (argument, arguments) {
        KnownList operands = {(Known *[]){closure, *argument}, 2, 2};
        Step step = {.kind = STEP_INVOKE, .span = span};
        closure = known_step(specialiser, step, type_result(closure->type, 1), operands);
    }
    return closure;
}

Known *known_apply(Specialiser *specialiser, Span span, Known *function, KnownList arguments)
{
    if (!arguments.count)
        return function;
    if (function->kind != KNOWN_CLOSURE)
        return invoke(specialiser, span, function, arguments);
    if (!is_saturated(function, arguments.count))
        return apply_partly(specialiser, function, arguments);
    Known *fused = fusion_call(specialiser, span, function, arguments);
    if (fused)
        return fused;
    if (!should_inline(specialiser, function))
        return known_call(specialiser, span, function, arguments);
    specialiser->writer.inlined_size += function->lambda->size;
    table_put_pointer(specialiser->arena, &specialiser->writer.inlined, function->lambda, function);
    return enter(specialiser, function, arguments);
}

/* Globals */

static bool is_static(const Known *known, size_t *allowance)
{
    if (*allowance == 0)
        return false;
    --*allowance;
    vector_each (part, known->parts)
        if (!is_static(*part, allowance))
            return false;
    return known->kind != KNOWN_VARIABLE || known->variable->literal;
}

static Known *tuple_of(Specialiser *specialiser, KnownList parts)
{
    TypeList types = {0};
    vector_each (part, parts)
        vector_push(specialiser->arena, &types, (*part)->type);
    const Type *type = type_tuple(specialiser->program, types);
    return known_make(specialiser, (Known){.kind = KNOWN_DATA, .type = type, .parts = parts});
}

static const Constant *make_constant(Specialiser *specialiser, const Global *global, const Expr *body)
{
    FlatFunction *function = arena_new(specialiser->arena, FlatFunction);
    *function = (FlatFunction){.name = global->name, .span = global->span};
    Writer outer = specialiser->writer;
    specialiser->writer = (Writer){.task = outer.task};
    open_scope(specialiser, &function->body);

    Constant constant = {fusion_force(specialiser, evaluate(specialiser, body, NULL, no_arguments)), NULL};
    KnownList leaves = {0};
    /* Recursive data is built once even if all of it is known, since each use would otherwise allocate it again. */
    bool allocates = constant.value->kind == KNOWN_DATA && constant.value->parts.count && type_is_boxed(body->type);
    if (allocates || !is_static(constant.value, &(size_t){INLINING_BUDGET})) {
        constant = (Constant){known_generalise(specialiser, constant.value), function};
        known_leaves(specialiser, constant.value, &leaves);
        vector_push(specialiser->arena, &specialiser->unfinished, function);
    }
    Known *tuple = tuple_of(specialiser, leaves);
    function->result_type = tuple->type;
    close_scope(specialiser, NULL, tuple);
    specialiser->writer = outer;
    if (constant.value->kind == KNOWN_CLOSURE && !constant.value->name)
        constant.value->name = global->name;
    return arena_copy(specialiser->arena, &constant, sizeof constant);
}

/* A copy that no variable holds yet, because those of another function mean nothing in this one. */
static Known *afresh(Specialiser *specialiser, const Known *known)
{
    Known copy = *known;
    copy.parts = no_arguments;
    copy.variable = known->kind == KNOWN_VARIABLE ? known->variable : NULL;
    vector_each (part, known->parts)
        vector_push(specialiser->arena, &copy.parts, afresh(specialiser, *part));
    return known_make(specialiser, copy);
}

static Known *use_constant(Specialiser *specialiser, Span span, const Constant *constant)
{
    if (!constant->function)
        return afresh(specialiser, constant->value);
    const Type *type = constant->function->result_type;
    Step step = {.kind = STEP_CONSTANT, .span = span, .function = constant->function};
    Variable *tuple = known_step(specialiser, step, type, no_arguments)->variable;
    tuple->name = constant->function->name;
    for (size_t i = 0; i < type->parts.count; i++)
        variable_field(specialiser->arena, tuple, i);
    Variable **next = tuple->fields;
    return known_with_leaves(specialiser, constant->value, &next);
}

static Global *as_compiled(Program *program, Global *global)
{
    bool is_of_map = global->is_library && global->is_top_level && strcmp(global->module, "Map") == 0;
    Global *native = is_of_map ? program_counterpart(program, global, "NativeMap") : NULL;
    return native ? native : global;
}

Known *known_global(Specialiser *specialiser, Span span, Global *global)
{
    global = as_compiled(specialiser->program, global);
    const Expr *body = global_body(specialiser->program, global);
    if (body->kind == EXPR_LAMBDA)
        return known_make(specialiser,
                          (Known){.kind = KNOWN_CLOSURE, .type = body->type, .lambda = body, .global = global});
    const Constant *constant = table_get_pointer(&specialiser->constants, global);
    if (!constant) {
        constant = make_constant(specialiser, global, body);
        table_put_pointer(specialiser->arena, &specialiser->constants, global, constant);
    }
    return use_constant(specialiser, span, constant);
}

/* Cases */

static Known *select_arm(Specialiser *specialiser, const Expr *match, const Known *subject, const Binding *bindings,
                         KnownList arguments)
{
    vector_each (arm, match->match.arms) {
        if (arm->tag != subject->tag)
            continue;
        for (size_t i = 0; i < arm->fields.count; i++)
            bindings = bind(specialiser, bindings, arm->fields.items[i], subject->parts.items[i]);
        return evaluate(specialiser, arm->body, bindings, arguments);
    }
    return evaluate(specialiser, match->match.otherwise, bindings, arguments);
}

static Branch write_branch(Specialiser *specialiser, const Arm *arm, const Binding *bindings, KnownList arguments)
{
    Arena *arena = specialiser->arena;
    Branch branch = {.tag = arm->tag, .block = arena_new(arena, Block)};
    vector_each (field, arm->fields) {
        vector_push(arena, &branch.fields, variable_new(arena, (*field)->type, NULL));
        bindings = bind(specialiser, bindings, *field, known_variable(specialiser, vector_last(branch.fields)));
    }
    BlockScope *outer = open_scope(specialiser, branch.block);
    close_scope(specialiser, outer, evaluate(specialiser, arm->body, bindings, arguments));
    return branch;
}

/* The arguments go into each branch, where the function that they are for is still known. */
static Known *evaluate_case(Specialiser *specialiser, const Expr *match, const Binding *bindings, KnownList arguments)
{
    Known *subject = evaluate(specialiser, match->match.subject, bindings, no_arguments);
    if (subject->kind == KNOWN_DATA)
        return select_arm(specialiser, match, subject, bindings, arguments);
    Step step = {.kind = STEP_CASE, .span = match->span};
    vector_each (arm, match->match.arms)
        vector_push(specialiser->arena, &step.branches, write_branch(specialiser, arm, bindings, arguments));
    if (match->match.otherwise) {
        Branch branch = write_branch(specialiser, &(Arm){.body = match->match.otherwise}, bindings, arguments);
        branch.is_default = true;
        vector_push(specialiser->arena, &step.branches, branch);
    }
    return known_step(specialiser, step, type_result(match->type, arguments.count), (KnownList){&subject, 1, 1});
}

/* Other terms */

static Known *evaluate_lambda(Specialiser *specialiser, const Expr *lambda, const Binding *bindings)
{
    Known closure = {.kind = KNOWN_CLOSURE, .type = lambda->type, .lambda = lambda};
    vector_each (local, lambda->lambda.captures)
        vector_push(specialiser->arena, &closure.parts, look_up(bindings, *local));
    return known_make(specialiser, closure);
}

static Known *evaluate_field(Specialiser *specialiser, const Expr *field, const Binding *bindings)
{
    const Known *whole = evaluate(specialiser, field->field.of, bindings, no_arguments);
    if (whole->kind == KNOWN_DATA)
        return whole->parts.items[field->field.index];
    return known_variable(specialiser, variable_field(specialiser->arena, whole->variable, field->field.index));
}

static Known *evaluate_primitive(Specialiser *specialiser, const Expr *expr, const Binding *bindings)
{
    KnownList operands = evaluate_all(specialiser, expr->primitive.operands, bindings);
    Known *folded = known_fold(specialiser, expr, operands);
    Step step = {.kind = STEP_PRIMITIVE,
                 .span = expr->span,
                 .operation = expr->primitive.operation,
                 .written = operands.count ? expr->primitive.operands.items[0]->type : NULL,
                 .index = expr->primitive.stream};
    return folded ? folded : known_step(specialiser, step, expr->type, operands);
}

static Known *evaluate_construct(Specialiser *specialiser, const Expr *expr, const Binding *bindings)
{
    KnownList parts = evaluate_all(specialiser, expr->construct.fields, bindings);
    if (!type_has_role(expr->type, DATA_MAP) || !parts.count)
        return known_make(specialiser,
                          (Known){.kind = KNOWN_DATA, .type = expr->type, .tag = expr->construct.tag, .parts = parts});
    TypeList fields = expr->type->constructors.items[expr->construct.tag].fields;
    Global *make = program_library(specialiser->program, "NativeMap", "fromNode", fields);
    return known_apply(specialiser, expr->span, known_global(specialiser, expr->span, make), parts);
}

/* `xs ++ [x]` needs no list of one item. */
static const Expr *as_push(Program *program, const Expr *expr)
{
    const Expr *const *operands = expr->primitive.operands.items;
    if (expr->primitive.operation != PRIMITIVE_APPEND || operands[1]->kind != EXPR_LIST ||
        operands[1]->items.count != 1)
        return expr;
    return expr_primitive(program, expr->span, expr->type, PRIMITIVE_PUSH_BACK,
                          EXPRS(program, operands[0], operands[1]->items.items[0]));
}

/* A term that has no use for pending arguments. */
static Known *evaluate_value(Specialiser *specialiser, const Expr *expr, const Binding *bindings)
{
    switch (expr->kind) {
    case EXPR_LOCAL:
        return look_up(bindings, expr->local);
    case EXPR_GLOBAL:
        return known_global(specialiser, expr->span, expr->global);
    case EXPR_LAMBDA:
        return evaluate_lambda(specialiser, expr, bindings);
    case EXPR_CONSTRUCT:
        return evaluate_construct(specialiser, expr, bindings);
    case EXPR_FIELD:
        return evaluate_field(specialiser, expr, bindings);
    case EXPR_PRIMITIVE:
        return evaluate_primitive(specialiser, as_push(specialiser->program, expr), bindings);
    default:
        if (expr->kind != EXPR_LIST || !expr->items.count)
            return known_literal(specialiser, expr);
        return known_step(specialiser, (Step){.kind = STEP_LIST, .span = expr->span}, expr->type,
                          evaluate_all(specialiser, expr->items, bindings));
    }
}

/* The term applied to `arguments`. */
static Known *evaluate(Specialiser *specialiser, const Expr *expr, const Binding *bindings, KnownList arguments)
{
    switch (expr->kind) {
    case EXPR_TAG:
        return evaluate(specialiser, expr->tag.term, bindings, arguments);
    case EXPR_APPLY:
        arguments = known_join(specialiser, evaluate_all(specialiser, expr->apply.arguments, bindings), arguments);
        return evaluate(specialiser, expr->apply.function, bindings, arguments);
    case EXPR_LET: {
        Known *value = evaluate(specialiser, expr->let.value, bindings, no_arguments);
        value = fusion_bind(specialiser, value, expr->let.local, expr->let.body);
        return evaluate(specialiser, expr->let.body, bind(specialiser, bindings, expr->let.local, value), arguments);
    }
    case EXPR_CASE:
        return evaluate_case(specialiser, expr, bindings, arguments);
    default:
        return known_apply(specialiser, expr->span, evaluate_value(specialiser, expr, bindings), arguments);
    }
}

/* Functions */

static void start_function(Specialiser *specialiser, FlatFunction *function, const PendingCopy *task)
{
    specialiser->writer = (Writer){.task = task};
    open_scope(specialiser, &function->body);
    vector_push(specialiser->arena, &specialiser->unfinished, function);
}

static void write_copy(Specialiser *specialiser, const PendingCopy *task)
{
    start_function(specialiser, task->function, task);
    Known *result = is_saturated(task->callee, task->arguments.count)
                        ? enter(specialiser, task->callee, task->arguments)
                        : apply_partly(specialiser, task->callee, task->arguments);
    close_scope(specialiser, NULL, result);
}

Specialiser *specialiser_create(Program *program)
{
    Specialiser *specialiser = arena_new(program->context->arena, Specialiser);
    specialiser->program = program;
    specialiser->arena = program->context->arena;
    return specialiser;
}

/* After an error, such as a limit that was passed, the code need not make sense. */
static void verify(Specialiser *specialiser, const FlatFunction *function)
{
    if (!verifiers_are_on() || specialiser->program->context->error_count > 0)
        return;
    verify_or_abort("flat", flat_verify(specialiser->arena, function));
    verify_or_abort("flat", flat_verify_counts(specialiser->arena, &specialiser->counted, function));
}

static void finish_functions(Specialiser *specialiser)
{
    Arena *arena = specialiser->arena;
    vector_each (each, specialiser->unfinished)
        flat_remove_dead_steps(*each);
    flat_find_loops(arena, specialiser->unfinished);
    flat_find_borrowing(arena, &specialiser->counted, specialiser->unfinished);
    vector_each (each, specialiser->unfinished) {
        flat_place_counts(arena, &specialiser->counted, *each);
        verify(specialiser, *each);
        vector_push(arena, &specialiser->program->flat_functions, *each);
    }
    specialiser->unfinished.count = 0;
}

static FlatFunction *write_root(Specialiser *specialiser, Symbol name, LocalList parameters, const Expr *body,
                                Convention convention)
{
    Arena *arena = specialiser->arena;
    FlatFunction *function = arena_new(arena, FlatFunction);
    *function = (FlatFunction){.name = name, .span = body->span, .result_type = body->type, .convention = convention};
    const Binding *bindings = NULL;
    vector_each (local, parameters) {
        vector_push(arena, &function->parameters, variable_new(arena, (*local)->type, NULL));
        bindings = bind(specialiser, bindings, *local, known_variable(specialiser, vector_last(function->parameters)));
    }
    start_function(specialiser, function, NULL);
    close_scope(specialiser, NULL, evaluate(specialiser, body, bindings, no_arguments));
    while (specialiser->tasks.count)
        write_copy(specialiser, specialiser->tasks.items[--specialiser->tasks.count]);

    finish_functions(specialiser);
    return function;
}

FlatFunction *specialise(Specialiser *specialiser, Symbol name, LocalList parameters, const Expr *body)
{
    return write_root(specialiser, name, parameters, body, CONVENTION_OWNS);
}

FlatFunction *specialise_query(Specialiser *specialiser, Symbol name, LocalList parameters, const Expr *body)
{
    return write_root(specialiser, name, parameters, body, CONVENTION_BORROWS);
}
