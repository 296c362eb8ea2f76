/* A function is copied for each shape of its arguments. The shape keeps their closures, and the data that holds those.
 * Every other part is a leaf, and becomes a parameter of the copy. Calls with equal shapes share one copy, which is
 * what ends recursion; the limits below end it when the shapes keep growing. */
#include "codegen/flat/known.h"

enum {
    /* A closure made of more than this is built at run time, so that keys stay short. */
    SHAPE_WEIGHT_LIMIT = 400,
    /* Copies of one lambda that ask for each other. Past this, recursion is building ever larger closures. */
    NESTED_COPY_LIMIT = 2,
    NESTED_LIBRARY_COPY_LIMIT = 6,
};

typedef VECTOR(uintptr_t) Key;

Known *known_make(Specialiser *specialiser, Known known)
{
    known.weight = 1;
    known.has_closure = known.kind == KNOWN_CLOSURE;
    vector_each (part, known.parts) {
        *part = fusion_force(specialiser, *part);
        known.weight += (*part)->weight;
        known.has_closure |= (*part)->has_closure;
    }
    if (known.weight > SHAPE_WEIGHT_LIMIT)
        known.weight = SHAPE_WEIGHT_LIMIT + 1;
    return arena_copy(specialiser->arena, &known, sizeof known);
}

Known *known_variable(Specialiser *specialiser, Variable *variable)
{
    return known_make(specialiser, (Known){.kind = KNOWN_VARIABLE, .type = variable->type, .variable = variable});
}

Known *known_literal(Specialiser *specialiser, const Expr *literal)
{
    Variable *variable = variable_new(specialiser->arena, literal->type, NULL);
    variable->literal = literal;
    return known_variable(specialiser, variable);
}

KnownList known_join(Specialiser *specialiser, KnownList first, KnownList second)
{
    KnownList joined = {0};
    vector_each (known, first)
        vector_push(specialiser->arena, &joined, *known);
    vector_each (known, second)
        vector_push(specialiser->arena, &joined, *known);
    return joined;
}

Known *known_step(Specialiser *specialiser, Step step, const Type *type, KnownList operands)
{
    Arena *arena = specialiser->arena;
    vector_each (operand, operands)
        vector_push(arena, &step.operands, known_residual(specialiser, *operand));
    step.result = variable_new(arena, type, NULL);
    vector_push(arena, &specialiser->writer.scope->block->steps, arena_copy(arena, &step, sizeof step));
    return known_variable(specialiser, step.result);
}

static Known *with_parts(Specialiser *specialiser, const Known *known, KnownList parts)
{
    Known copy = *known;
    copy.parts = parts;
    copy.variable = NULL;
    return known_make(specialiser, copy);
}

static Known *forget(Specialiser *specialiser, Known *known)
{
    return known_variable(specialiser, known_residual(specialiser, known));
}

static KnownList map_knowns(Specialiser *specialiser, KnownList list, Known *(*change)(Specialiser *, Known *))
{
    KnownList changed = {0};
    vector_each (known, list)
        vector_push(specialiser->arena, &changed, change(specialiser, *known));
    return changed;
}

Known *known_generalise(Specialiser *specialiser, Known *known)
{
    if (!known->has_closure || known->weight > SHAPE_WEIGHT_LIMIT)
        return forget(specialiser, known);
    return with_parts(specialiser, known, map_knowns(specialiser, known->parts, known_generalise));
}

void known_leaves(Specialiser *specialiser, Known *known, KnownList *leaves)
{
    if (known->kind == KNOWN_VARIABLE)
        vector_push(specialiser->arena, leaves, known);
    vector_each (part, known->parts)
        known_leaves(specialiser, *part, leaves);
}

Known *known_with_leaves(Specialiser *specialiser, Known *known, Variable ***leaves)
{
    if (known->kind == KNOWN_VARIABLE)
        return known_variable(specialiser, *(*leaves)++);
    KnownList parts = {0};
    vector_each (part, known->parts)
        vector_push(specialiser->arena, &parts, known_with_leaves(specialiser, *part, leaves));
    return with_parts(specialiser, known, parts);
}

static void describe_shape(Arena *arena, const Known *known, Key *key)
{
    vector_push(arena, key, known->kind == KNOWN_DATA ? known->tag : (uintptr_t)known->lambda);
    vector_push(arena, key, known->parts.count);
    vector_each (part, known->parts)
        describe_shape(arena, *part, key);
}

static Key key_of(Arena *arena, const Known *callee, KnownList arguments)
{
    Key key = {0};
    describe_shape(arena, callee, &key);
    vector_each (argument, arguments)
        describe_shape(arena, *argument, &key);
    return key;
}

static KnownList leaves_of(Specialiser *specialiser, Known *callee, KnownList arguments)
{
    KnownList leaves = {0};
    known_leaves(specialiser, callee, &leaves);
    vector_each (argument, arguments)
        known_leaves(specialiser, *argument, &leaves);
    return leaves;
}

static FlatFunction *start_copy(Specialiser *specialiser, Known *callee, KnownList arguments)
{
    Arena *arena = specialiser->arena;
    FlatFunction *function = arena_new(arena, FlatFunction);
    function->name = callee->global ? callee->global->name : callee->name;
    function->span = callee->lambda->span;
    function->result_type = type_result(callee->type, arguments.count);
    KnownList leaves = leaves_of(specialiser, callee, arguments);
    vector_each (leaf, leaves)
        vector_push(arena, &function->parameters, variable_new(arena, (*leaf)->type, NULL));

    PendingCopy *task = arena_new(arena, PendingCopy);
    Variable **next = function->parameters.items;
    *task = (PendingCopy){function, known_with_leaves(specialiser, callee, &next), .asker = specialiser->writer.task};
    vector_each (argument, arguments)
        vector_push(arena, &task->arguments, known_with_leaves(specialiser, *argument, &next));
    vector_push(arena, &specialiser->tasks, task);
    return function;
}

static bool is_running_away(const Specialiser *specialiser, const Known *callee)
{
    size_t copies = 0, looked = 0;
    for (const PendingCopy *task = specialiser->writer.task; task && looked < SHAPE_WEIGHT_LIMIT;
         task = task->asker, looked++)
        copies += task->callee->lambda == callee->lambda;
    return copies >= (callee->global && callee->global->is_library ? NESTED_LIBRARY_COPY_LIMIT : NESTED_COPY_LIMIT);
}

static FlatFunction *find_copy(Specialiser *specialiser, const Known *callee, KnownList arguments)
{
    Key key = key_of(specialiser->arena, callee, arguments);
    return table_get(&specialiser->copies, key.items, key.count * sizeof *key.items);
}

/* Generalises the callee and arguments in place, and gives the copy for their shapes. */
static FlatFunction *copy_for(Specialiser *specialiser, Known **callee, KnownList *arguments)
{
    *callee = with_parts(specialiser, *callee, map_knowns(specialiser, (*callee)->parts, known_generalise));
    *arguments = map_knowns(specialiser, *arguments, known_generalise);
    FlatFunction *function = find_copy(specialiser, *callee, *arguments);
    if (!function && is_running_away(specialiser, *callee)) {
        *callee = with_parts(specialiser, *callee, map_knowns(specialiser, (*callee)->parts, forget));
        *arguments = map_knowns(specialiser, *arguments, forget);
        function = find_copy(specialiser, *callee, *arguments);
    }
    if (!function) {
        Key key = key_of(specialiser->arena, *callee, *arguments);
        function = start_copy(specialiser, *callee, *arguments);
        table_put(specialiser->arena, &specialiser->copies, key.items, key.count * sizeof *key.items, function);
    }
    return function;
}

Known *known_call(Specialiser *specialiser, Span span, Known *callee, KnownList arguments)
{
    FlatFunction *function = copy_for(specialiser, &callee, &arguments);
    Step call = {.kind = STEP_CALL, .span = span, .function = function};
    return known_step(specialiser, call, function->result_type, leaves_of(specialiser, callee, arguments));
}

static Known *build_closure(Specialiser *specialiser, Known *closure)
{
    Arena *arena = specialiser->arena;
    KnownList argument = {0};
    vector_push(arena, &argument,
                known_variable(specialiser, variable_new(arena, closure->type->parts.items[0], NULL)));
    FlatFunction *function = copy_for(specialiser, &closure, &argument);
    Step step = {.kind = STEP_CLOSURE, .span = closure->lambda->span, .function = function};
    return known_step(specialiser, step, closure->type, leaves_of(specialiser, closure, (KnownList){0}));
}

static Known *build(Specialiser *specialiser, Known *known)
{
    const Deferred *call = known->deferred;
    if (call)
        return forget(specialiser, known_apply(specialiser, call->span, call->make, call->arguments));
    Step construct = {.kind = STEP_CONSTRUCT, .index = known->tag};
    return known->kind == KNOWN_CLOSURE ? build_closure(specialiser, known)
                                        : known_step(specialiser, construct, known->type, known->parts);
}

Variable *known_residual(Specialiser *specialiser, Known *known)
{
    if (known->kind == KNOWN_VARIABLE || (known->variable && known->scope->is_open))
        return known->variable;
    Known *built = build(specialiser, known);
    built->variable->name = known->name ? known->name : built->variable->name;
    known->scope = specialiser->writer.scope;
    known->variable = built->variable;
    return known->variable;
}
