/* The check of counts runs forwards, and so independently of ownership.c, which places them going backwards. It keeps
 * the references that the function holds as a multiset of leaves: variables of counted types other than tuples and
 * records. All branches of a case must end with the same multiset, and the function with an empty one. */
#include "codegen/flat/verify.h"

#include "compiler/core/verify.h"

typedef struct {
    Arena *arena;
    Table *counted;
    Table scopes; /* From each variable to the bool that says whether its block is still open. */
    Span span;    /* Of the step being checked. */
    const char *fault;
} Verifier;

static bool require(Verifier *verifier, bool holds, const char *fault)
{
    if (!holds && !verifier->fault)
        verifier->fault = fault_at(verifier->arena, verifier->span, fault);
    return holds;
}

/* Scopes and types */

static void define(Verifier *verifier, const Variable *variable, const bool *is_open)
{
    require(verifier, !table_get_pointer(&verifier->scopes, variable), "a variable is defined twice");
    table_put_pointer(verifier->arena, &verifier->scopes, variable, is_open);
}

static void use(Verifier *verifier, Variable *variable)
{
    const bool *is_open = table_get_pointer(&verifier->scopes, variable_root(variable));
    require(verifier, variable->literal || (is_open && *is_open), "a variable is used outside its scope");
}

/* Whether the operands are the function's parameters, but for the last `missing`. */
static bool fits_function(const Step *step, size_t missing)
{
    VariableList parameters = step->function->parameters;
    bool fits = step->operands.count + missing == parameters.count;
    for (size_t i = 0; fits && i < step->operands.count; i++)
        fits = type_same(step->operands.items[i]->type, parameters.items[i]->type);
    return fits;
}

static bool is_well_typed(const Step *step)
{
    const Type *result = step->result->type;
    switch (step->kind) {
    case STEP_CALL:
    case STEP_CONSTANT:
        return fits_function(step, 0) && type_same(result, step->function->result_type);
    case STEP_CLOSURE:
        return fits_function(step, 1) && result->kind == TYPE_FUNCTION;
    case STEP_INVOKE:
        return step->operands.count == 2 && step->operands.items[0]->type->kind == TYPE_FUNCTION &&
               type_same(result, step->operands.items[0]->type->parts.items[1]);
    case STEP_CASE:
        return step->operands.count == 1 && step->operands.items[0]->type->kind == TYPE_DATA;
    case STEP_CONSTRUCT:
        return step->operands.count ==
               (type_is_product(result) ? result->parts : result->constructors.items[step->index].fields).count;
    case STEP_LIST:
        return result->kind == TYPE_LIST;
    case STEP_PRIMITIVE:
        return step->operands.count == primitive_info(step->operation)->arity &&
               primitive_info(step->operation)->form != FORM_WIRING;
    }
    return false;
}

static void check_block(Verifier *verifier, const Block *block, VariableList bound, const Type *result)
{
    bool *is_open = arena_copy(verifier->arena, &(bool){true}, sizeof(bool));
    vector_each (variable, bound)
        define(verifier, *variable, is_open);
    vector_each (each, block->steps) {
        const Step *step = *each;
        verifier->span = step->span;
        vector_each (operand, step->operands)
            use(verifier, *operand);
        require(verifier, is_well_typed(step), "a step does not fit its operands");
        vector_each (branch, step->branches)
            check_block(verifier, branch->block, branch->fields, step->result->type);
        define(verifier, step->result, is_open);
    }
    use(verifier, block->result);
    require(verifier, type_same(block->result->type, result), "a block's result has the wrong type");
    *is_open = false;
}

const char *flat_verify(Arena *arena, const FlatFunction *function)
{
    Verifier verifier = {arena, .span = function->span};
    check_block(&verifier, &function->body, function->parameters, function->result_type);
    return verifier.fault;
}

/* Counts */

static void take(Verifier *verifier, VariableList *held, Variable *leaf)
{
    vector_push(verifier->arena, held, leaf);
}

static void give_up(Verifier *verifier, VariableList *held, Variable *leaf)
{
    size_t place = held->count;
    while (place > 0 && held->items[place - 1] != leaf)
        place--;
    require(verifier, place > 0, "a reference is given up that is not held");
    if (place > 0)
        held->items[place - 1] = held->items[--held->count];
}

static void each_leaf(Verifier *verifier, VariableList *held, Variable *variable,
                      void (*act)(Verifier *, VariableList *, Variable *))
{
    if (variable->literal || !type_is_counted(verifier->arena, verifier->counted, variable->type))
        return;
    if (!type_is_product(variable->type))
        act(verifier, held, variable);
    for (size_t i = 0; type_is_product(variable->type) && i < variable->type->parts.count; i++)
        each_leaf(verifier, held, variable_field(verifier->arena, variable, i), act);
}

static void apply_counts(Verifier *verifier, VariableList *held, Counts counts)
{
    vector_each (leaf, counts.retains)
        take(verifier, held, *leaf);
    vector_each (leaf, counts.releases)
        give_up(verifier, held, *leaf);
}

static void count_block(Verifier *verifier, VariableList *held, const Block *block);

static VariableList count_branch(Verifier *verifier, VariableList before, const Step *step, const Branch *branch)
{
    VariableList held = {0};
    vector_each (leaf, before)
        take(verifier, &held, *leaf);
    if (branch->takes_subject) {
        give_up(verifier, &held, step->operands.items[0]);
        vector_each (field, branch->fields)
            each_leaf(verifier, &held, *field, take);
        apply_counts(verifier, &held, (Counts){.releases = branch->unused.releases});
    }
    count_block(verifier, &held, branch->block);
    return held;
}

static void count_case(Verifier *verifier, VariableList *held, const Step *step)
{
    VariableList before = *held;
    vector_each (branch, step->branches) {
        VariableList after = count_branch(verifier, before, step, branch);
        if (branch == step->branches.items) {
            *held = after;
            continue;
        }
        require(verifier, after.count == held->count, "the branches of a case hold different references");
        for (size_t i = held->count; i-- > 0;)
            give_up(verifier, &after, held->items[i]);
    }
}

static void count_step(Verifier *verifier, VariableList *held, const Step *step)
{
    verifier->span = step->span;
    apply_counts(verifier, held, step->before);
    if (step->kind == STEP_CASE)
        count_case(verifier, held, step);
    for (size_t i = 0; step->kind != STEP_CASE && i < step->operands.count; i++)
        if (!step_borrows(step, i))
            each_leaf(verifier, held, step->operands.items[i], give_up);
    if (!step_result_is_borrowed(step))
        each_leaf(verifier, held, step->result, take);
    apply_counts(verifier, held, step->after);
}

static void count_block(Verifier *verifier, VariableList *held, const Block *block)
{
    apply_counts(verifier, held, block->entry);
    vector_each (step, block->steps)
        count_step(verifier, held, *step);
    apply_counts(verifier, held, block->exit);
    each_leaf(verifier, held, block->result, give_up);
}

const char *flat_verify_counts(Arena *arena, Table *counted, const FlatFunction *function)
{
    Verifier verifier = {arena, counted, .span = function->span};
    VariableList held = {0};
    vector_each (parameter, function->parameters)
        if (!(*parameter)->is_borrowed)
            each_leaf(&verifier, &held, *parameter, take);
    count_block(&verifier, &held, &function->body);
    verifier.span = function->span;
    require(&verifier, held.count == 0, "a reference is never released");
    return verifier.fault;
}
