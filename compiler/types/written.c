#include "compiler/types/written.h"

#include <string.h>

#include "compiler/types/explain.h"
#include "compiler/types/hints.h"
#include "compiler/types/names.h"
#include "compiler/types/show.h"
#include "compiler/types/store.h"
#include "compiler/types/unify.h"

typedef struct {
    Checker *checker;
    const Module *module;
    TypeScope scope;
    const TypeDefinition *owner; /* The declaration that it is in. Without one, new variables may appear. */
    Span use;                    /* Where an alias is being expanded, if one is. */
    size_t depth;
} Reader;

const BuiltinType builtin_types[BUILTIN_TYPE_COUNT] = {
    {SHAPE_INT, 0, "A whole number of 64 bits, which wraps."},
    {SHAPE_FLOAT, 0, "An IEEE double."},
    {SHAPE_STRING, 0, "Text, in UTF-8."},
    {SHAPE_BYTES, 0, "A sequence of bytes."},
    {SHAPE_TIME, 0, "A moment in UTC, to the nanosecond."},
    {SHAPE_STREAM, 1, "A sequence of events. Streams are wired up while compiling."},
    {SHAPE_WINDOW_MAKER, 1, "How `streamWindow` gathers events into windows."},
    {SHAPE_SINK, 0, "An output of the program."},
    {SHAPE_LAZY, 1, NULL},
    {SHAPE_WORLD, 0, NULL},
};

static CheckedType *read_type(Reader *reader, const AstType *type);

/* An alias is sound in itself, so a fault found while expanding it lies with its arguments. */
static Span blame(const Reader *reader, Span span)
{
    return reader->use.source ? reader->use : span;
}

static bool impose(Reader *reader, CheckedType *demand, CheckedType *type, Span span)
{
    return !explain_unless_fits(reader->checker, blame(reader, span), (Expected){demand, {.kind = BECAUSE_WRITTEN}},
                                type);
}

static CheckedType *scope_find(TypeScope scope, Symbol name)
{
    for (size_t i = scope.count; i-- > 0;)
        if (scope.items[i].name == name)
            return scope.items[i].type;
    return NULL;
}

static CheckedType *introduce(Reader *reader, AstName name)
{
    CheckedType *variable = store_variable(reader->checker, 0, name.span);
    variable->name = name.name;
    vector_push(reader->checker->arena, &reader->scope, (TypeName){name.name, variable});
    return variable;
}

static CheckedType *read_variable(Reader *reader, AstName name)
{
    Checker *checker = reader->checker;
    CheckedType *known = scope_find(reader->scope, name.name);
    if (known)
        return known;
    if (!reader->owner) {
        known = scope_find(checker->type_scope, name.name);
        return known ? known : introduce(reader, name);
    }
    Diagnostic *error = report_error(checker->context, name.span, "unknown type variable `%s`", name.name);
    report_hint(checker->context, error,
                "a type's name begins with a capital; a parameter is listed after the name, as in `%s %s`",
                reader->owner->name, name.name);
    return checker->error_type;
}

static CheckedTypeList read_parts(Reader *reader, const AstType *type)
{
    CheckedTypeList parts = {0};
    vector_each (part, type->parts)
        vector_push(reader->checker->arena, &parts, read_type(reader, *part));
    return parts;
}

static CheckedType *extend_record(Reader *reader, const AstType *type, const CheckedType *base, CheckedTypeList added)
{
    Checker *checker = reader->checker;
    CheckedTypeList parts = {0};
    AstNameList names = {0};
    for (size_t i = 0; i < base->parts.count; i++) {
        vector_push(checker->arena, &parts, base->parts.items[i]);
        vector_push(checker->arena, &names, base->field_names[i]);
    }
    for (size_t i = 0; i < added.count; i++) {
        size_t index = store_field_index(base, type->field_names.items[i].name, 0);
        if (index != SIZE_MAX) {
            impose(reader, added.items[i], base->parts.items[index], type->span);
            continue;
        }
        vector_push(checker->arena, &parts, added.items[i]);
        vector_push(checker->arena, &names, type->field_names.items[i]);
    }
    CheckedType *record = store_compound(checker, SHAPE_RECORD, parts, type->span);
    record->field_names = names.items;
    return record;
}

static CheckedType *read_record(Reader *reader, const AstType *type)
{
    Checker *checker = reader->checker;
    CheckedType *base = type->name.name ? checked_resolve(read_variable(reader, type->name))
                                        : store_simple(checker, SHAPE_RECORD, type->span);
    CheckedTypeList fields = read_parts(reader, type);
    if (base->shape == SHAPE_RECORD)
        return extend_record(reader, type, base, fields);
    for (size_t i = 0; i < fields.count; i++)
        if (!impose(reader, unify_with_field(checker, type->field_names.items[i], fields.items[i]), base, type->span))
            return checker->error_type;
    return base;
}

static Reader declaration_reader(Checker *checker, const TypeDefinition *owner, CheckedTypeList arguments)
{
    Reader reader = {.checker = checker, .module = owner->module, .owner = owner};
    for (size_t i = 0; i < arguments.count; i++)
        vector_push(checker->arena, &reader.scope,
                    (TypeName){owner->declaration->parameters.items[i].name, arguments.items[i]});
    return reader;
}

CheckedType *written_in_declaration(Checker *checker, const TypeDefinition *owner, const AstType *type)
{
    Reader reader = declaration_reader(checker, owner, owner->variables);
    return read_type(&reader, type);
}

static void prepare_alias(Checker *checker, TypeDefinition *alias, size_t depth)
{
    if (alias->type)
        return;
    size_t errors = checker->context->error_count;
    Reader reader = declaration_reader(checker, alias, alias->variables);
    reader.depth = depth;
    alias->is_expanding = true;
    CheckedType *type = read_type(&reader, alias->declaration->scheme.type);
    alias->is_expanding = false;
    checker->place = alias->declaration->name.span;
    store_measure(checker, type, true);
    alias->type = errors == checker->context->error_count ? type : checker->error_type;
}

void written_alias(Checker *checker, TypeDefinition *alias)
{
    prepare_alias(checker, alias, 0);
}

static CheckedType *expand_alias(Reader *reader, TypeDefinition *alias, CheckedTypeList arguments, Span span)
{
    Checker *checker = reader->checker;
    if (alias->is_expanding) {
        report_error(checker->context, span, "the alias `%s` is recursive, so it would be infinitely long", alias->name)
            ->hint = "only a `data` type may hold itself, as in `data Tree = Leaf | Node Tree Tree`";
        return checker->error_type;
    }
    prepare_alias(checker, alias, reader->depth);
    CheckedType *type = checked_resolve(alias->type);
    if (arguments.count && type->shape != SHAPE_ERROR) {
        Reader inner = declaration_reader(checker, alias, arguments);
        inner.use = blame(reader, span);
        inner.depth = reader->depth;
        type = checked_resolve(read_type(&inner, alias->declaration->scheme.type));
    }
    if (type->shape == SHAPE_VARIABLE || type->shape == SHAPE_ERROR)
        return type;
    CheckedType *named = arena_copy(checker->arena, type, sizeof *type);
    named->alias = alias;
    named->alias_arguments = arguments.items;
    named->origin = span;
    return named;
}

static bool has_arity(const Reader *reader, const AstType *type, size_t arity)
{
    if (type->parts.count == arity)
        return true;
    Context *context = reader->checker->context;
    Diagnostic *error = report_error(context, type->span, "the type `%s` takes %zu argument%s, but is given %zu",
                                     type->name.name, arity, plural(arity), type->parts.count);
    if (arity)
        report_hint(context, error, "an argument with arguments of its own needs brackets, as in `Stream (Maybe Int)`");
    return false;
}

void written_check_events(Checker *checker)
{
    vector_each (event, checker->written_events)
        explain_unless_fits(checker, event->span, (Expected){.type = store_variable(checker, NEEDS_EVENT, event->span)},
                            event->type);
    checker->written_events.count = 0;
}

static CheckedType *read_builtin(Reader *reader, const AstType *type)
{
    Checker *checker = reader->checker;
    SymbolList names = {0};
    for (size_t i = 0; i < BUILTIN_TYPE_COUNT && !type->name.module; i++) {
        Shape shape = builtin_types[i].shape;
        if ((!builtin_types[i].doc && !reader->module->is_library) || strcmp(show_builtin(shape), type->name.name) != 0)
            continue;
        if (!has_arity(reader, type, builtin_types[i].arity))
            return checker->error_type;
        CheckedTypeList arguments = read_parts(reader, type);
        if ((shape == SHAPE_STREAM || shape == SHAPE_WINDOW_MAKER) && arguments.items)
            vector_push(checker->arena, &checker->written_events,
                        (TypedPlace){.span = blame(reader, type->span), .type = arguments.items[0]});
        return store_compound(checker, shape, arguments, type->span);
    }
    for (size_t i = 0; i < BUILTIN_TYPE_COUNT && builtin_types[i].doc; i++)
        vector_push(checker->arena, &names, show_builtin(builtin_types[i].shape));
    if (!reader->use.source)
        names_report_unknown(checker, NAMESPACE_TYPE, type->name, names);
    return checker->error_type;
}

static CheckedType *read_named(Reader *reader, const AstType *type)
{
    Checker *checker = reader->checker;
    TypeDefinition *named = names_find(checker, reader->module, NAMESPACE_TYPE, type->name);
    if (!named)
        return read_builtin(reader, type);
    if (!has_arity(reader, type, named->variables.count))
        return checker->error_type;
    CheckedTypeList arguments = read_parts(reader, type);
    if (named->declaration->kind == AST_ALIAS)
        return expand_alias(reader, named, arguments, type->span);
    if (reader->owner && arguments.count)
        vector_push(checker->arena, &checker->specialisations,
                    (Specialisation){type->name, named->variables, arguments});
    return store_data(checker, named, arguments, type->span);
}

static CheckedType *read_form(Reader *reader, const AstType *type)
{
    switch (type->kind) {
    case AST_TYPE_VARIABLE:
        return read_variable(reader, type->name);
    case AST_TYPE_NAMED:
        return read_named(reader, type);
    case AST_TYPE_RECORD:
        return read_record(reader, type);
    case AST_TYPE_PARENS:
        return read_type(reader, type->parts.items[0]);
    default: {
        Shape shape = type->kind == AST_TYPE_FUNCTION ? SHAPE_FUNCTION
                      : type->kind == AST_TYPE_LIST   ? SHAPE_LIST
                                                      : SHAPE_TUPLE;
        return store_compound(reader->checker, shape, read_parts(reader, type), type->span);
    }
    }
}

static CheckedType *read_type(Reader *reader, const AstType *type)
{
    reader->checker->place = blame(reader, type->span);
    if (!store_step(reader->checker, reader->depth))
        return reader->checker->error_type;
    reader->depth++;
    CheckedType *result = read_form(reader, type);
    reader->depth--;
    return result;
}

static unsigned read_constraint(Checker *checker, AstName name)
{
    static const struct {
        const char *name;
        unsigned needs;
    } constraints[] = {{"Ord", NEEDS_ORD}, {"Num", NEEDS_NUM | NEEDS_ORD}, {"Append", NEEDS_APPEND}};
    for (size_t i = 0; i < COUNT_OF(constraints); i++)
        if (strcmp(constraints[i].name, name.name) == 0)
            return constraints[i].needs;
    Diagnostic *error = report_error(checker->context, name.span, "unknown constraint `%s`", name.name);
    error->label = "the constraints are `Ord`, `Num` and `Append`";
    error->hint = hint_for_habit(HABIT_CONSTRAINT, name.name);
    return 0;
}

bool written_quantify(Checker *checker, CheckedType *variable)
{
    variable->is_quantified = !variable->link;
    if (variable->link && checked_resolve(variable)->shape != SHAPE_ERROR)
        report_error(checker->context, variable->origin, "`%s` is the type of a field that is given another type too",
                     variable->name)
            ->hint = "`r` in `{ r | ... }` is the whole record, and an update keeps the type of a field";
    return variable->is_quantified;
}

CheckedType *written_scheme(Checker *checker, const AstScheme *scheme, CheckedTypeList *introduced)
{
    size_t errors = checker->context->error_count;
    Reader reader = {.checker = checker, .module = checker->module};
    vector_each (constraint, scheme->constraints)
        if (!scope_find(reader.scope, constraint->variable.name))
            introduce(&reader, constraint->variable);
    CheckedType *type = read_type(&reader, scheme->type);
    written_check_events(checker);
    vector_each (constraint, scheme->constraints) {
        CheckedType *demand =
            store_variable(checker, read_constraint(checker, constraint->name), constraint->name.span);
        impose(&reader, demand, scope_find(reader.scope, constraint->variable.name), constraint->variable.span);
    }
    if (errors != checker->context->error_count)
        return checker->error_type;
    vector_each (entry, reader.scope)
        vector_push(checker->arena, introduced, entry->type);
    return type;
}
