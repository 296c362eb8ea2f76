/* From the checker's types to those of core. */
#include <assert.h>

#include "compiler/core/instantiate/instantiate.h"

Diagnostic *instantiation_fails(Instantiator *instantiator, Span span, const char *message)
{
    bool is_first = !instantiator->has_failed;
    instantiator->has_failed = true;
    return is_first ? report_error(instantiator->program->context, span, "%s", message) : NULL;
}

void **instance_slot(Arena *arena, Table *table, const void *owner, TypeList types)
{
    const void *small[8];
    const void **key = types.count < COUNT_OF(small) ? small : arena_array(arena, const void *, types.count + 1);
    key[0] = owner;
    for (size_t i = 0; i < types.count; i++)
        key[i + 1] = types.items[i];
    size_t size = (types.count + 1) * sizeof *key;
    void **slot = table_get(table, key, size);
    if (!slot) {
        slot = arena_new(arena, void *);
        table_put(arena, table, key, size, slot);
    }
    return slot;
}

static void assign(Scope *scope, CheckedTypeList variables, TypeList arguments)
{
    for (size_t i = 0; i < arguments.count; i++)
        table_put_pointer(scope->arena, &scope->types, checked_resolve(variables.items[i]), arguments.items[i]);
}

Scope *scope_create(Instantiator *instantiator, Scope *parent, const Definition *definition, TypeList arguments)
{
    Scope *scope = arena_new(instantiator->arena, Scope);
    *scope = (Scope){instantiator, instantiator->program, instantiator->arena, parent, .definition = definition};
    if (definition)
        assign(scope, definition->variables, arguments);
    return scope;
}

static void check_size(Scope *scope, const Type *type, Span span)
{
    Instantiator *instantiator = scope->instantiator;
    if (type->size <= TYPE_SIZE_LIMIT && instantiator->unsettled.count <= TYPE_SIZE_LIMIT)
        return;
    instantiation_fails(instantiator, span,
                        arena_format(scope->arena, "a type here is too large: the limit is %d parts", TYPE_SIZE_LIMIT));
}

/* Data */

static DataRole role_of(const Instantiator *instantiator, const TypeDefinition *data)
{
    Context *context = instantiator->program->context;
    if (data == instantiator->checked->bool_type || data == instantiator->checked->maybe_type)
        return data == instantiator->checked->bool_type ? DATA_BOOL : DATA_MAYBE;
    if (!data->module->is_library || data->name != data->module->name)
        return DATA_PLAIN;
    return data->name == symbol(context, "Map")       ? DATA_MAP
           : data->name == symbol(context, "Set")     ? DATA_SET
           : data->name == symbol(context, "Json")    ? DATA_JSON
           : data->name == symbol(context, "Rolling") ? DATA_ROLLING
                                                      : DATA_PLAIN;
}

static void add_constructors(Instantiator *instantiator, Type *type)
{
    const TypeDefinition *data = type->definition;
    Scope *scope = scope_create(instantiator, NULL, NULL, (TypeList){0});
    assign(scope, data->variables, type->parts);
    uint64_t size = 1;
    vector_each (binding, data->constructors) {
        Constructor constructor = {.name = (*binding)->name};
        vector_each (field, (*binding)->fields) {
            const Type *part =
                instantiator->has_failed ? type_simple(scope->program, TYPE_UNDECIDED) : concrete_type(scope, *field);
            vector_push(scope->arena, &constructor.fields, part);
            size += type->is_recursive ? 0 : part->size;
        }
        vector_push(scope->arena, &type->constructors, constructor);
    }
    if (size > type->size)
        type->size = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
    check_size(scope, type, data->declaration->name.span);
}

/* A recursive type is a part of its own fields, so what they may hold is known only once all are complete. */
static void settle(Instantiator *instantiator)
{
    for (bool has_changed = true; has_changed;) {
        has_changed = false;
        vector_each (type, instantiator->unsettled) {
            has_changed |= type_inherit(*type);
            has_changed |= type_inherit((Type *)(*type)->canonical);
        }
    }
    instantiator->unsettled.count = 0;
}

static const Type *data_type(Instantiator *instantiator, const TypeDefinition *data, TypeList arguments)
{
    bool is_new, differs = false;
    Type shape = {TYPE_DATA, .parts = arguments, .name = data->name, .definition = data,
                  .is_recursive = data->is_recursive};
    Type *type = type_intern(instantiator->program, shape, &is_new);
    if (!is_new)
        return type;
    type->role = role_of(instantiator, data);
    TypeList canonical = {0};
    vector_each (argument, arguments) {
        differs |= (*argument)->canonical != *argument;
        vector_push(instantiator->arena, &canonical, (*argument)->canonical);
    }
    instantiator->open_data_count++;
    if (differs)
        type->canonical = data_type(instantiator, data, canonical);
    add_constructors(instantiator, type);
    vector_push(instantiator->arena, &instantiator->unsettled, type);
    if (--instantiator->open_data_count == 0)
        settle(instantiator);
    return type;
}

const Type *type_bool(Program *program)
{
    Instantiator *instantiator = program->instantiator;
    if (!instantiator->bool_type)
        instantiator->bool_type = data_type(instantiator, instantiator->checked->bool_type, (TypeList){0});
    return instantiator->bool_type;
}

const Type *type_maybe(Program *program, const Type *value)
{
    return data_type(program->instantiator, program->instantiator->checked->maybe_type, (TypeList){&value, 1, 1});
}

/* Any type */

const Type *type_with_parts(Program *program, const Type *type, TypeList parts)
{
    if (type->kind == TYPE_DATA)
        return data_type(program->instantiator, type->definition, parts);
    bool is_new;
    Type shape = {type->kind, .parts = parts, .field_names = type->field_names, .written = type->written};
    return type_intern(program, shape, &is_new);
}

TypeList concrete_types(Scope *scope, CheckedTypeList types)
{
    TypeList list = {arena_array(scope->arena, const Type *, types.count), types.count, types.count};
    for (size_t i = 0; i < types.count; i++)
        list.items[i] = concrete_type(scope, types.items[i]);
    return list;
}

static const Type *record_of_fields(Scope *scope, const CheckedType *type)
{
    Symbol *names = arena_array(scope->arena, Symbol, type->parts.count);
    for (size_t i = 0; i < type->parts.count; i++)
        names[i] = type->field_names[i].name;
    return type_record(scope->program, names, concrete_types(scope, type->parts));
}

/* A variable that no enclosing definition fixes belongs to another member of its recursive group, and no use of
 * this member can tell what it is. */
static const Type *variable_type(Scope *scope, const CheckedType *variable)
{
    for (const Scope *outer = scope->parent; outer; outer = outer->parent) {
        const Type *known = table_get_pointer(&outer->types, variable);
        if (known)
            return known;
    }
    if (variable->parts.count > 0)
        return record_of_fields(scope, variable);
    TypeKind kind = variable->needs & NEEDS_NUM      ? TYPE_INT
                    : variable->needs & NEEDS_APPEND ? TYPE_STRING
                                                     : TYPE_UNDECIDED;
    return type_simple(scope->program, kind);
}

static const Type *convert(Scope *scope, const CheckedType *type)
{
    static const TypeKind kinds[] = {
        [SHAPE_INT] = TYPE_INT,     [SHAPE_FLOAT] = TYPE_FLOAT,        [SHAPE_STRING] = TYPE_STRING,
        [SHAPE_BYTES] = TYPE_BYTES, [SHAPE_TIME] = TYPE_TIME,          [SHAPE_LIST] = TYPE_LIST,
        [SHAPE_TUPLE] = TYPE_TUPLE, [SHAPE_FUNCTION] = TYPE_FUNCTION,  [SHAPE_STREAM] = TYPE_STREAM,
        [SHAPE_SINK] = TYPE_SINK,   [SHAPE_LAZY] = TYPE_LAZY,          [SHAPE_WINDOW_MAKER] = TYPE_WINDOW_MAKER,
        [SHAPE_WORLD] = TYPE_WORLD, [SHAPE_UNDECIDED] = TYPE_UNDECIDED};
    assert(type->shape != SHAPE_ERROR);
    if (type->shape == SHAPE_VARIABLE)
        return variable_type(scope, type);
    if (type->shape == SHAPE_RECORD)
        return record_of_fields(scope, type);
    if (type->shape == SHAPE_DATA)
        return data_type(scope->instantiator, type->data, concrete_types(scope, type->parts));
    bool is_new;
    return type_intern(scope->program, (Type){kinds[type->shape], .parts = concrete_types(scope, type->parts)},
                       &is_new);
}

/* An alias names every type of its shape, so the library's would turn up in programs that never use them. */
static void adopt_alias(Type *type, const TypeDefinition *alias)
{
    bool can_be_named = (type->kind == TYPE_RECORD || type->kind == TYPE_TUPLE) && type->parts.count > 0;
    if (alias && can_be_named && !type->name && alias->variables.count == 0 && !alias->module->is_library)
        type->name = alias->name;
}

const Type *concrete_type(Scope *scope, const CheckedType *type)
{
    type = checked_resolve(type);
    Type *result = table_get_pointer(&scope->types, type);
    if (result)
        return result;
    result = (Type *)convert(scope, type);
    adopt_alias(result, type->alias);
    adopt_alias((Type *)result->canonical, type->alias);
    table_put_pointer(scope->arena, &scope->types, type, result);
    if (scope->instantiator->open_data_count > 0)
        vector_push(scope->arena, &scope->instantiator->unsettled, result);
    else if (scope->definition)
        check_size(scope, result, scope->definition->declaration->span);
    return result;
}

/* Type arguments */

static Constraint constraint_of(unsigned needs)
{
    return needs & NEEDS_NUM      ? CONSTRAINT_NUM
           : needs & NEEDS_APPEND ? CONSTRAINT_APPEND
           : needs & NEEDS_ORD    ? CONSTRAINT_ORD
                                  : CONSTRAINT_NONE;
}

/* Gives each variable in the type a TYPE_VARIABLE, after those in its fields. */
static void generalise(Scope *scope, const CheckedType *type)
{
    type = checked_resolve(type);
    if (table_get_pointer(&scope->types, type))
        return;
    vector_each (part, type->parts)
        generalise(scope, *part);
    CheckedTypeList variables = scope->definition->variables;
    size_t index = 0;
    while (index < variables.count && checked_resolve(variables.items[index]) != type)
        index++;
    if (index == variables.count) {
        concrete_type(scope, type);
        return;
    }
    const char *name =
        index < 26 ? arena_format(scope->arena, "%c", (char)('a' + index)) : arena_format(scope->arena, "t%zu", index);
    Type shape = {TYPE_VARIABLE, .name = symbol(scope->program->context, name), .index = index,
                  .constraint = constraint_of(type->needs)};
    if (type->parts.count > 0) {
        const Type *record = record_of_fields(scope, type);
        shape.parts = record->parts;
        shape.field_names = record->field_names;
        shape.written = record->written;
    }
    bool is_new;
    table_put_pointer(scope->arena, &scope->types, type, type_intern(scope->program, shape, &is_new));
}

TypeList general_types(Instantiator *instantiator, const Definition *rule)
{
    Scope *scope = scope_create(instantiator, NULL, rule, (TypeList){0});
    vector_each (variable, rule->variables)
        generalise(scope, *variable);
    return concrete_types(scope, rule->variables);
}

static void match_type(Scope *scope, const CheckedType *general, const Type *type)
{
    general = checked_resolve(general);
    if (table_get_pointer(&scope->types, general))
        return;
    if (general->shape == SHAPE_VARIABLE)
        table_put_pointer(scope->arena, &scope->types, general, type);
    for (size_t i = 0; i < general->parts.count; i++) {
        bool has_fields = general->shape == SHAPE_VARIABLE || general->shape == SHAPE_RECORD;
        size_t index = has_fields ? type_field_index(type, general->field_names[i].name) : i;
        if (index < type->parts.count)
            match_type(scope, general->parts.items[i], type->parts.items[index]);
    }
}

TypeList infer_arguments(Instantiator *instantiator, const Definition *definition, TypeList parameter_types)
{
    Scope *scope = scope_create(instantiator, NULL, definition, (TypeList){0});
    const CheckedType *type = checked_resolve(definition->type);
    vector_each (parameter, parameter_types) {
        assert(type->shape == SHAPE_FUNCTION);
        match_type(scope, type->parts.items[0], *parameter);
        type = checked_resolve(type->parts.items[1]);
    }
    return concrete_types(scope, definition->variables);
}

bool meets_constraints(Scope *scope, const CheckedType *variable)
{
    variable = checked_resolve(variable);
    const Type *type = concrete_type(scope, variable);
    bool is_number = type->kind == TYPE_INT || type->kind == TYPE_FLOAT || type->constraint == CONSTRAINT_NUM;
    bool is_sequence = type->kind == TYPE_LIST || type->kind == TYPE_STRING || type->kind == TYPE_BYTES ||
                       type->constraint == CONSTRAINT_APPEND;
    unsigned met = (is_number ? NEEDS_NUM : 0) | (is_sequence ? NEEDS_APPEND : 0) |
                   (type->is_wiring ? 0 : NEEDS_EVENT) | (type->is_wiring || type->has_function ? 0 : NEEDS_ORD);
    for (size_t i = 0; i < variable->parts.count; i++) {
        size_t index = type_field_index(type, variable->field_names[i].name);
        if (index == SIZE_MAX || !type_same(type->parts.items[index], concrete_type(scope, variable->parts.items[i])))
            return false;
    }
    return (variable->needs & ~met) == 0;
}
