#include "compiler/types/store.h"

#include <stdlib.h>
#include <string.h>

enum { NODE_COST = 32 }; /* In steps, so that fuel bounds memory as well as time. */

static void exhaust(Checker *checker)
{
    if (checker->exhaustion)
        return;
    Diagnostic *error = report_error(checker->context, checker->place, "the type here grows too large to check");
    report_note(checker->context, error, (Span){0}, "a type may be %d levels deep and have %d parts", TYPE_DEPTH_LIMIT,
                TYPE_SIZE_LIMIT);
    report_hint(checker->context, error, "use a list or a `data` type, whose size is not part of its type");
    checker->exhaustion = error;
}

static void spend(Checker *checker, size_t steps)
{
    if (checker->fuel < steps)
        exhaust(checker);
    else
        checker->fuel -= steps;
}

bool store_step(Checker *checker, size_t depth)
{
    spend(checker, 1);
    if (depth > TYPE_DEPTH_LIMIT)
        exhaust(checker);
    return !checker->exhaustion;
}

CheckedType *store_compound(Checker *checker, Shape shape, CheckedTypeList parts, Span origin)
{
    spend(checker, NODE_COST + parts.count);
    CheckedType *type = arena_new(checker->arena, CheckedType);
    *type = (CheckedType){.shape = shape, .parts = parts, .origin = origin};
    vector_each (part, parts) {
        uint32_t level = checked_resolve(*part)->level;
        type->level = level > type->level ? level : type->level;
    }
    return type;
}

CheckedType *store_simple(Checker *checker, Shape shape, Span origin)
{
    return store_compound(checker, shape, (CheckedTypeList){0}, origin);
}

CheckedType *store_variable(Checker *checker, unsigned needs, Span origin)
{
    CheckedType *variable = store_simple(checker, SHAPE_VARIABLE, origin);
    variable->needs = needs;
    variable->level = checker->level;

    vector_push(checker->arena, &checker->variables, variable);
    return variable;
}

static CheckedTypeList new_list(Checker *checker, size_t count)
{
    return (CheckedTypeList){arena_array(checker->arena, CheckedType *, count), count, count};
}

CheckedTypeList store_variables(Checker *checker, size_t count)
{
    CheckedTypeList variables = new_list(checker, count);
    vector_each (variable, variables)
        *variable = store_variable(checker, 0, (Span){0});
    return variables;
}

CheckedType *store_wrap(Checker *checker, Shape shape, CheckedType *part, Span origin)
{
    CheckedTypeList parts = new_list(checker, 1);
    parts.items[0] = part;
    return store_compound(checker, shape, parts, origin);
}

CheckedType *store_function(Checker *checker, CheckedType *parameter, CheckedType *result)
{
    CheckedTypeList parts = new_list(checker, 2);
    parts.items[0] = parameter;
    parts.items[1] = result;
    return store_compound(checker, SHAPE_FUNCTION, parts, (Span){0});
}

CheckedType *store_curried(Checker *checker, CheckedTypeList parameters, CheckedType *result)
{
    for (size_t i = parameters.count; i-- > 0;)
        result = store_function(checker, parameters.items[i], result);
    return result;
}

CheckedType *store_data(Checker *checker, const TypeDefinition *data, CheckedTypeList arguments, Span origin)
{
    CheckedType *type = store_compound(checker, SHAPE_DATA, arguments, origin);
    type->data = data;
    return type;
}

CheckedType *store_bool(Checker *checker, Span origin)
{
    return store_data(checker, checker->program->bool_type, (CheckedTypeList){0}, origin);
}

CheckedType *store_maybe(Checker *checker, CheckedType *value, Span origin)
{
    CheckedType *type = store_wrap(checker, SHAPE_DATA, value, origin);
    type->data = checker->program->maybe_type;
    return type;
}

size_t store_field_index(const CheckedType *type, Symbol name, size_t likely)
{
    if (likely < type->parts.count && type->field_names[likely].name == name)
        return likely;
    for (size_t i = 0; i < type->parts.count; i++)
        if (type->field_names[i].name == name)
            return i;
    return SIZE_MAX;
}

/* Marks the node as seen by the current walk, and says whether it was already. */
static bool was_seen(const Checker *checker, CheckedType *type)
{
    bool seen = type->visit == checker->visit;
    type->visit = checker->visit;
    return seen;
}

static CheckedType *copy_type(Checker *checker, CheckedType *type, uint32_t level, size_t depth);

static CheckedTypeList copy_list(Checker *checker, CheckedType **types, size_t count, uint32_t level, size_t depth)
{
    CheckedTypeList copies = new_list(checker, count);
    for (size_t i = 0; i < count; i++)
        copies.items[i] = copy_type(checker, types[i], level, depth + 1);
    return copies;
}

static CheckedType *copy_type(Checker *checker, CheckedType *type, uint32_t level, size_t depth)
{
    type = checked_resolve(type);
    if (type->level < level || !store_step(checker, depth))
        return type;
    if (was_seen(checker, type))
        return type->partner;
    type->partner = type;
    if (type->shape == SHAPE_VARIABLE)
        return type;
    CheckedTypeList parts = copy_list(checker, type->parts.items, type->parts.count, level, depth);
    CheckedType *copy = type->partner = store_compound(checker, type->shape, parts, type->origin);
    copy->field_names = type->field_names;
    copy->data = type->data;
    copy->alias = type->alias;
    if (type->alias)
        copy->alias_arguments =
            copy_list(checker, type->alias_arguments, type->alias->variables.count, level, depth).items;
    return copy;
}

CheckedType *store_instantiate(Checker *checker, CheckedType *type, CheckedTypeList variables, uint32_t level, Span use,
                               CheckedTypeList *arguments)
{
    if (checker->exhaustion)
        return checker->error_type;
    if (!variables.count)
        return type;
    checker->visit++;
    *arguments = new_list(checker, variables.count);
    for (size_t i = 0; i < variables.count; i++) {
        CheckedType *variable = variables.items[i];
        variable->visit = checker->visit;
        variable->partner = arguments->items[i] = store_variable(checker, variable->needs, use);
    }
    vector_each (each, variables) {
        const CheckedType *variable = *each;
        variable->partner->field_names = variable->field_names;
        variable->partner->parts = copy_list(checker, variable->parts.items, variable->parts.count, level, 0);
    }
    return copy_type(checker, type, level, 0);
}

static void walk(Checker *checker, CheckedType *type, TypeVisitor *visitor, void *state, size_t depth)
{
    type = checked_resolve(type);
    if (!store_step(checker, depth) || was_seen(checker, type) || !visitor(state, type))
        return;
    vector_each (part, type->parts)
        walk(checker, *part, visitor, state, depth + 1);
}

void store_walk(Checker *checker, CheckedType *type, TypeVisitor *visitor, void *state)
{
    checker->visit++;
    walk(checker, type, visitor, state, 0);
}

typedef struct {
    Arena *arena;
    uint32_t level;
    CheckedTypeList variables;
} Gathering;

static bool gather_variable(void *state, const CheckedType *type)
{
    Gathering *gathering = state;
    if (type->level < gathering->level)
        return false;
    if (type->shape == SHAPE_VARIABLE)
        vector_push(gathering->arena, &gathering->variables, checked_resolve(type));
    return true;
}

CheckedTypeList store_gather(Checker *checker, CheckedTypeList types, uint32_t level)
{
    Gathering gathering = {.arena = checker->arena, .level = level};
    checker->visit++;
    vector_each (type, types)
        walk(checker, *type, gather_variable, &gathering, 0);
    return gathering.variables;
}

static void measure(Checker *checker, CheckedType *type, size_t depth)
{
    if (!store_step(checker, depth) || was_seen(checker, type))
        return;
    type->size = type->height = 1;
    for (size_t i = 0; i < type->parts.count && !checker->exhaustion; i++) {
        CheckedType *part = checked_resolve(type->parts.items[i]);
        measure(checker, part, depth + 1);
        type->size += part->size;
        type->height = part->height >= type->height ? part->height + 1 : type->height;
        if (type->size > TYPE_SIZE_LIMIT || type->height > TYPE_DEPTH_LIMIT)
            exhaust(checker);
    }
}

void store_measure(Checker *checker, CheckedType *type, bool is_first)
{
    checker->visit += is_first;
    measure(checker, checked_resolve(type), 0);
}

typedef struct {
    AstName name;
    CheckedType *type;
} UsedField;

static int compare_first_uses(const void *left, const void *right)
{
    Span a = ((const UsedField *)left)->name.span, b = ((const UsedField *)right)->name.span;
    if (a.source != b.source)
        return strcmp(a.source->path, b.source->path);
    return (a.start > b.start) - (a.start < b.start);
}

/* Its fields come in the order in which the text first uses them. */
static CheckedType *close_record(Checker *checker, const CheckedType *variable)
{
    size_t count = variable->parts.count;
    UsedField *fields = arena_array(checker->arena, UsedField, count);
    for (size_t i = 0; i < count; i++)
        fields[i] = (UsedField){variable->field_names[i], variable->parts.items[i]};
    qsort(fields, count, sizeof *fields, compare_first_uses);
    CheckedTypeList parts = new_list(checker, count);
    AstName *names = arena_array(checker->arena, AstName, count);
    for (size_t i = 0; i < count; i++) {
        names[i] = fields[i].name;
        parts.items[i] = fields[i].type;
    }
    CheckedType *record = store_compound(checker, SHAPE_RECORD, parts, variable->origin);
    record->field_names = names;
    return record;
}

void store_settle(Checker *checker)
{
    CheckedType *integer = store_simple(checker, SHAPE_INT, (Span){0});
    CheckedType *undecided = store_simple(checker, SHAPE_UNDECIDED, (Span){0});
    CheckedType *list = store_wrap(checker, SHAPE_LIST, undecided, (Span){0});
    vector_each (each, checker->variables) {
        CheckedType *variable = *each;
        if (variable->link || variable->is_quantified)
            continue;
        if (variable->parts.count)
            variable->link = close_record(checker, variable);
        else
            variable->link = variable->needs & NEEDS_NUM ? integer : variable->needs & NEEDS_APPEND ? list : undecided;
    }
}
