#include "codegen/lower/function.h"

#include "codegen/lower/closure.h"
#include "codegen/lower/counts.h"
#include "codegen/lower/layout.h"
#include "codegen/lower/primitive.h"

#include <assert.h>

/* An expression is given a name before it gets too long to read. */
enum { DEEPEST_EXPRESSION = 6 };

/* The functions of a loop share one C function, which has the parameters of them all and is told where to begin. */
typedef struct {
    IrFunction *function;
    const IrExpr *which; /* NULL if the loop has one function. */
} Loop;

/* Where a block's result goes. */
typedef struct {
    bool returns;
    const IrExpr *place;
    const Loop *loop;
} Destination;

static void lower_block(Lowering *lowering, IrBlock *block, const Block *flat, Destination destination);

static const IrExpr *lower_literal(Lowering *lowering, const Expr *literal)
{
    Ir *ir = lowering->ir;
    if (literal->kind == EXPR_INT || literal->kind == EXPR_FLOAT)
        return literal->kind == EXPR_INT ? ir_int(ir, literal->integer) : ir_real(ir, literal->real);
    if (literal->kind == EXPR_LIST || !literal->text.size)
        return ir_zero(lowering->slice);
    const IrExpr *bytes = ir_bytes(ir, literal->text.bytes, literal->text.size);
    return ir_compound(lowering->slice, IR_LIST(NULL, bytes, ir_int(ir, (int64_t)literal->text.size)));
}

static const IrExpr *value_of(Lowering *lowering, const Variable *variable)
{
    if (variable->literal)
        return lower_literal(lowering, variable->literal);
    if (variable->parent)
        return layout_field(lowering, variable->parent->type, value_of(lowering, variable->parent), 0, variable->index);
    return table_get_pointer(&lowering->values, variable);
}

static void set_value(Lowering *lowering, const Variable *variable, const IrExpr *value)
{
    table_put_pointer(lowering->arena, &lowering->values, variable, value);
}

static IrExprList values_of(Lowering *lowering, VariableList variables)
{
    IrExprList values = {0};
    vector_each (variable, variables)
        vector_push(lowering->arena, &values, value_of(lowering, *variable));
    return values;
}

static void change_counts(Lowering *lowering, IrBlock *block, Counts counts)
{
    vector_each (leaf, counts.retains)
        count_retain(lowering, block, (*leaf)->type, value_of(lowering, *leaf));
    vector_each (leaf, counts.releases)
        count_release(lowering, block, (*leaf)->type, value_of(lowering, *leaf));
}

static bool is_empty(Counts counts)
{
    return !counts.retains.count && !counts.releases.count;
}

static void deliver(IrBlock *block, const IrExpr *value, Destination destination)
{
    /* Falling off the end of a loop's body would go round again. */
    if (destination.returns && (destination.loop || (value && value->type->kind != IR_VOID)))
        ir_return(block, value);
    else
        ir_assign(block, destination.place, value);
}

/* Cases */

static void take_subject(Lowering *lowering, IrBlock *block, const Branch *branch, const Variable *subject)
{
    Counts moved = {.releases = branch->unused.releases}, shared = {.retains = branch->unused.retains};
    if (!type_is_boxed(subject->type)) {
        change_counts(lowering, block, moved);
        return;
    }
    const IrExpr *cell = value_of(lowering, subject), *count = ir_member(cell, CELL_COUNT);
    IrStatement *is_alone = ir_if(block, ir_binary(count, IR_EQUAL, ir_size(lowering->ir, 1)));
    change_counts(lowering, is_alone->body, moved);
    count_free(is_alone->body, cell);
    change_counts(lowering, is_alone->otherwise, shared);
    ir_increase(is_alone->otherwise, count, -1);
}

static void lower_branch(Lowering *lowering, IrBlock *block, const Branch *branch, const Variable *subject,
                         Destination destination)
{
    for (size_t i = 0; i < branch->fields.count; i++) {
        const Variable *field = branch->fields.items[i];
        const IrExpr *place = layout_field(lowering, subject->type, value_of(lowering, subject), branch->tag, i);
        /* A cell may be gone by the time that its field is used. */
        bool is_copied = field->uses && type_is_boxed(subject->type);
        set_value(lowering, field, is_copied ? ir_let(block, field->name, place) : place);
    }
    if (branch->takes_subject && branch->fields.count)
        take_subject(lowering, block, branch, subject);
    lower_block(lowering, block, branch->block, destination);
}

static IrBlock *block_for(IrStatement *choice, const Step *step, const Branch *branch)
{
    const Branch *first = step->branches.items;
    if (choice->kind == IR_IF)
        return (branch == first) == (first->tag == 1) ? choice->body : choice->otherwise;
    return branch == &vector_last(step->branches) ? choice->otherwise : ir_case(choice, (int64_t)branch->tag);
}

/* A name given in one branch is out of scope in the next, which may still have to release the value. */
static void forget_names(Lowering *lowering, size_t kept)
{
    while (lowering->renamed.count > kept) {
        Renamed renamed = lowering->renamed.items[--lowering->renamed.count];
        set_value(lowering, renamed.variable, renamed.before);
    }
}

static void lower_case(Lowering *lowering, IrBlock *block, const Step *step, Destination destination)
{
    const Variable *subject = step->operands.items[0];
    /* Its fields are read in many places, and one use of the subject may have been left as an expression. */
    if (!subject->parent && subject->uses == 1 && !type_has_role(subject->type, DATA_BOOL)) {
        vector_push(lowering->arena, &lowering->renamed, (Renamed){subject, value_of(lowering, subject)});
        set_value(lowering, subject, ir_once(block, subject->name, value_of(lowering, subject)));
    }
    if (step->branches.count == 1) {
        lower_branch(lowering, block, step->branches.items, subject, destination);
        return;
    }
    const IrExpr *tag = layout_tag(lowering, subject->type, value_of(lowering, subject));
    IrStatement *choice = tag->type->kind == IR_BOOL ? ir_if(block, tag) : ir_switch(block, tag);
    size_t outside = lowering->renamed.count;
    vector_each (branch, step->branches) {
        lower_branch(lowering, block_for(choice, step, branch), branch, subject, destination);
        forget_names(lowering, outside);
    }
}

/* Other steps */

static size_t place_in_loop(const FlatFunction *flat)
{
    size_t place = 0;
    while (flat->loop.items[place] != flat)
        place++;
    return place;
}

static void lower_jump(Lowering *lowering, IrBlock *block, const Step *step, const Loop *loop)
{
    IrExprList parameters = values_of(lowering, step->function->parameters), next = values_of(lowering, step->operands);
    for (size_t i = 0; i < next.count; i++)
        if (next.items[i] != parameters.items[i])
            next.items[i] = ir_let(block, "next", next.items[i]);
    for (size_t i = 0; i < next.count; i++)
        ir_assign(block, parameters.items[i], next.items[i]);
    assert(loop);
    if (loop->which)
        ir_assign(block, loop->which, ir_integer(loop->which->type, (int64_t)place_in_loop(step->function)));
    ir_continue(block);
}

static const IrExpr *lower_constant(Lowering *lowering, const FlatFunction *flat)
{
    Arena *arena = lowering->arena;
    IrFunction *get = table_get_pointer(&lowering->helpers, flat);
    if (!get) {
        const char *name = flat->name ? flat->name : "value";
        const IrFunction *compute = lower_function(lowering, flat);
        const IrExpr *place = ir_global(arena_format(arena, "value_of_%s", name), compute->result, NULL);
        const IrExpr *is_known = ir_global(arena_format(arena, "have_%s", name), scalar(lowering, IR_BOOL), NULL);
        get = ir_function(arena_format(arena, "constant_%s", name), compute->result);
        IrBlock *first = ir_if(get->body, ir_not(is_known))->body;
        ir_assign(first, place, ir_call(compute, IR_NO_OPERANDS));
        ir_assign(first, is_known, ir_bool(lowering->ir, true));
        ir_return(get->body, place);
        vector_push(arena, &lowering->kept, {flat->result_type, place});
        table_put_pointer(arena, &lowering->helpers, flat, get);
    }
    return ir_call(get, IR_NO_OPERANDS);
}

static const IrExpr *lower_list(Lowering *lowering, IrBlock *block, const Variable *result, IrExprList items)
{
    const IrExpr *room = ir_int(lowering->ir, (int64_t)items.count);
    const IrExpr *list =
        ir_let(block, result->name ? result->name : "list", slice_reserve(lowering, result->type, room));
    vector_each (item, items)
        slice_push(lowering, block, result->type, list, *item, false);
    return list;
}

/* The step's result, as an expression that must be evaluated at once, unless the step is pure. */
static const IrExpr *lower_value(Lowering *lowering, IrBlock *block, const Step *step)
{
    IrExprList operands = values_of(lowering, step->operands);
    switch (step->kind) {
    case STEP_CONSTRUCT:
        return layout_make(lowering, block, step->result->type, step->index, operands.items);
    case STEP_LIST:
        return lower_list(lowering, block, step->result, operands);
    case STEP_CALL:
        return ir_call(lower_function(lowering, step->function), operands);
    case STEP_CLOSURE:
        return closure_make(lowering, block, step->function, lower_function(lowering, step->function), operands.items);
    case STEP_INVOKE:
        return closure_invoke(lowering, step->operands.items[0]->type, operands.items[0], operands.items[1]);
    case STEP_CONSTANT:
        return lower_constant(lowering, step->function);
    default:
        return lower_primitive(lowering, block, step, operands.items);
    }
}

/* A pure expression can wait for the one place that uses it, unless the user gave it a name. */
static bool can_wait(const Variable *result, const IrExpr *value)
{
    return value && result->uses == 1 && value->depth <= DEEPEST_EXPRESSION && ir_is_pure(value) &&
           (!result->is_named_by_user || value->kind == IR_COMPOUND);
}

static const IrExpr *lower_case_value(Lowering *lowering, IrBlock *block, const Step *step)
{
    const Variable *result = step->result;
    const IrExpr *place = ir_declare(block, result->name ? result->name : "result", layout_of(lowering, result->type));
    lower_case(lowering, block, step, (Destination){.place = place});
    const IrExpr *logic = step->branches.count == 2 && place ? ir_take_logic(block) : NULL;
    return logic ? logic : place;
}

static void lower_step(Lowering *lowering, IrBlock *block, const Step *step)
{
    const Variable *result = step->result;
    const IrExpr *value = (step->kind == STEP_CASE ? lower_case_value : lower_value)(lowering, block, step);
    set_value(lowering, result, can_wait(result, value) ? value : ir_once(block, result->name, value));
    change_counts(lowering, block, step->after);
}

static void lower_tail(Lowering *lowering, IrBlock *block, const Step *step, Destination destination)
{
    if (step->kind == STEP_CASE)
        lower_case(lowering, block, step, destination);
    else if (step->is_jump)
        lower_jump(lowering, block, step, destination.loop);
    else
        deliver(block, lower_value(lowering, block, step), destination);
}

static void lower_block(Lowering *lowering, IrBlock *block, const Block *flat, Destination destination)
{
    const Step *tail = block_tail(flat);
    change_counts(lowering, block, flat->entry);
    vector_each (step, flat->steps) {
        if ((*step)->span.source)
            lowering->ir->span = (*step)->span;
        change_counts(lowering, block, (*step)->before);
        if (*step == tail && is_empty(tail->after) && is_empty(flat->exit)) {
            lower_tail(lowering, block, tail, destination);
            return;
        }
        lower_step(lowering, block, *step);
    }
    change_counts(lowering, block, flat->exit);
    deliver(block, value_of(lowering, flat->result), destination);
}

/* Functions */

static void add_parameters(Lowering *lowering, IrFunction *function, const FlatFunction *flat, size_t first)
{
    for (size_t i = first; i < flat->parameters.count; i++) {
        const Variable *parameter = flat->parameters.items[i];
        set_value(lowering, parameter, ir_parameter(function, parameter->name, layout_of(lowering, parameter->type)));
    }
}

static IrFunction *declare(Lowering *lowering, const FlatFunction *flat)
{
    const char *name = arena_format(lowering->arena, "fn_%s", flat->name ? flat->name : "lambda");
    IrFunction *function = ir_function(name, layout_of(lowering, flat->result_type));
    function->span = flat->span;
    add_parameters(lowering, function, flat, 0);
    table_put_pointer(lowering->arena, &lowering->functions, flat, function);
    return function;
}

/* Makes `entrance` call the shared function, with zeros for the parameters of the loop's other functions. */
static void enter_loop(Lowering *lowering, const Loop *loop, const FlatFunction *flat, IrFunction *entrance)
{
    IrExprList arguments = {0};
    vector_push(lowering->arena, &arguments, ir_integer(loop->which->type, (int64_t)place_in_loop(flat)));
    size_t own = 0;
    vector_each (member, flat->loop)
        vector_each (parameter, (*member)->parameters) {
            const IrExpr *zero = ir_zero(layout_of(lowering, (*parameter)->type));
            vector_push(lowering->arena, &arguments,
                        zero && *member == flat ? entrance->parameters.items[own++] : zero);
        }
    ir_return(entrance->body, ir_call(loop->function, arguments));
}

enum { MOST_COPIES_OF_LOOP = 3 };

static void lower_shared_loop(Lowering *lowering, FunctionList members)
{
    VECTOR(IrFunction *) entrances = {0};
    vector_each (member, members)
        vector_push(lowering->arena, &entrances, declare(lowering, *member));
    assert(entrances.items);
    const IrFunction *first = entrances.items[0];
    Loop loop = {ir_function(arena_format(lowering->arena, "loop_of_%s", first->name), first->result), NULL};
    loop.function->span = first->span;
    /* A call would copy every member's parameters through memory. It recurs only through its entrances. */
    loop.function->is_inline = members.count <= MOST_COPIES_OF_LOOP;
    loop.which = ir_parameter(loop.function, "which", scalar(lowering, IR_TAG));
    vector_each (member, members)
        add_parameters(lowering, loop.function, *member, 0);
    IrStatement *choice = ir_switch(ir_while(loop.function->body, ir_bool(lowering->ir, true)), loop.which);
    for (size_t i = 0; i < members.count; i++) {
        enter_loop(lowering, &loop, members.items[i], entrances.items[i]);
        IrBlock *block = i + 1 < members.count ? ir_case(choice, (int64_t)i) : choice->otherwise;
        lower_block(lowering, block, &members.items[i]->body, (Destination){.returns = true, .loop = &loop});
    }
}

const IrFunction *lower_function(Lowering *lowering, const FlatFunction *flat)
{
    IrFunction *function = table_get_pointer(&lowering->functions, flat);
    if (function)
        return function;
    Span outer = lowering->ir->span;
    lowering->ir->span = flat->span;
    if (flat->loop.count > 1) {
        lower_shared_loop(lowering, flat->loop);
    } else {
        function = declare(lowering, flat);
        const Loop *loop = flat->loop.count ? &(Loop){function, NULL} : NULL;
        IrBlock *block = loop ? ir_while(function->body, ir_bool(lowering->ir, true)) : function->body;
        lower_block(lowering, block, &flat->body, (Destination){.returns = true, .loop = loop});
    }
    lowering->ir->span = outer;
    return table_get_pointer(&lowering->functions, flat);
}

void lower_update(Lowering *lowering, const FlatFunction *flat, IrFunction *function, const IrExpr *state)
{
    set_value(lowering, flat->parameters.items[0], state);
    add_parameters(lowering, function, flat, 1);
    Span outer = lowering->ir->span;
    lowering->ir->span = function->span = flat->span;
    lower_block(lowering, function->body, &flat->body, (Destination){.place = state});
    lowering->ir->span = outer;
}

const IrFunction *lower_library(Lowering *lowering, const char *module, const char *name, const Type *parameter)
{
    Program *program = lowering->program;
    Global *global = program_library(program, module, name, TYPES(program, parameter->canonical));
    FlatFunction *flat = table_get_pointer(&lowering->functions, global);
    if (!flat) {
        const Local *local = local_new(program, symbol(program->context, "value"), parameter->canonical);
        const Expr *call = expr_apply(program, global->span, expr_global(program, global->span, global),
                                      EXPRS(program, expr_local(program, global->span, local)));
        flat = specialise(lowering->specialiser, global->name, (LocalList){&local, 1, 1}, call);
        table_put_pointer(lowering->arena, &lowering->functions, global, flat);
    }
    return lower_function(lowering, flat);
}
