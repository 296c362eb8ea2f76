/* Unification by union-find, with levels. Only variables are linked. Before a variable is linked to a type, that type
 * is checked for the variable itself and for the variable's constraints, and is lowered to its level.
 *
 * Each node is recorded before it is changed, so a unification that fails is undone completely. */
#include "compiler/types/unify.h"

#include "compiler/types/store.h"

typedef struct {
    Checker *checker;
    Conflict conflict;
} Unifier;

static bool unify(Unifier *unifier, CheckedType *expected, CheckedType *found, size_t depth);

/* Returns the node, which the caller may now change. */
static CheckedType *change(Unifier *unifier, CheckedType *node)
{
    vector_push(unifier->checker->arena, &unifier->checker->trail, (TypeChange){node, *node});
    return node;
}

static bool fail(Unifier *unifier, ConflictKind kind, CheckedType *culprit)
{
    unifier->conflict.kind = kind;
    unifier->conflict.culprit = culprit;
    return false;
}

/* Readies the type to be part of the variable: it must not hold the variable, and it takes on its level. */
static bool adopt(Unifier *unifier, const CheckedType *variable, CheckedType *type, size_t depth)
{
    Checker *checker = unifier->checker;
    type = checked_resolve(type);
    if (type == variable)
        return fail(unifier, CONFLICT_INFINITE, type);
    if (type->level < variable->level || type->visit == checker->visit)
        return true;
    if (!store_step(checker, depth))
        return false;
    if (type->is_quantified && type->level > variable->level)
        return fail(unifier, CONFLICT_ESCAPE, type);
    type->visit = checker->visit;
    uint32_t level = type->shape == SHAPE_VARIABLE ? variable->level : LEVEL_GROUND;
    vector_each (part, type->parts) {
        if (!adopt(unifier, variable, *part, depth + 1))
            return false;
        uint32_t part_level = checked_resolve(*part)->level;
        level = part_level > level ? part_level : level;
    }
    if (level != type->level)
        change(unifier, type)->level = level;
    return true;
}

unsigned unify_unmet_needs(const CheckedType *type)
{
    const unsigned special = NEEDS_NUM | NEEDS_APPEND;
    switch (type->shape) {
    case SHAPE_VARIABLE:
        if (type->is_quantified)
            return ~(type->needs | NEEDS_EVENT);
        return type->parts.count ? special : type->needs & special ? special & ~type->needs : 0;
    case SHAPE_INT:
    case SHAPE_FLOAT:
        return NEEDS_APPEND;
    case SHAPE_STRING:
    case SHAPE_BYTES:
    case SHAPE_LIST:
        return NEEDS_NUM;
    case SHAPE_DATA:
        return special | type->data->unmet;
    case SHAPE_FUNCTION:
    case SHAPE_LAZY:
    case SHAPE_WORLD:
        return special | NEEDS_ORD;
    case SHAPE_STREAM:
    case SHAPE_WINDOW_MAKER:
    case SHAPE_SINK:
        return special | NEEDS_ORD | NEEDS_EVENT;
    case SHAPE_ERROR:
        return 0;
    default:
        return special;
    }
}

/* A type other than a variable caches in `needs` the constraints that it is known to meet. */
static bool require(Unifier *unifier, CheckedType *type, unsigned needs, size_t depth)
{
    type = checked_resolve(type);
    needs &= ~type->needs;
    if (!needs)
        return true;
    unifier->conflict.need = needs & unify_unmet_needs(type);
    if (unifier->conflict.need || !store_step(unifier->checker, depth))
        return fail(unifier, CONFLICT_NEED, type);
    change(unifier, type)->needs |= needs;
    vector_each (part, type->parts)
        if (!require(unifier, *part, needs & (NEEDS_ORD | NEEDS_EVENT), depth + 1))
            return false;
    return true;
}

static bool add_field(Unifier *unifier, CheckedType *variable, AstName name, CheckedType *type)
{
    Checker *checker = unifier->checker;
    checker->visit++;
    if (!adopt(unifier, variable, type, 0) || !require(unifier, type, variable->needs, 0))
        return false;
    size_t count = variable->parts.count, capacity = variable->parts.capacity;
    change(unifier, variable)->field_names =
        vector_grow(checker->arena, variable->field_names, count, &capacity, sizeof name);
    variable->field_names[count] = name;
    vector_push(checker->arena, &variable->parts, type);
    return true;
}

static bool is_flexible(const CheckedType *type)
{
    return type->shape == SHAPE_VARIABLE && !type->is_quantified;
}

/* A field remembers its first use in the text, which decides its place if the record is never closed. */
static void keep_first_use(Unifier *unifier, CheckedType *variable, size_t index, AstName name)
{
    Span known = variable->field_names[index].span;
    if (known.source != name.span.source || known.start <= name.span.start)
        return;
    Arena *arena = unifier->checker->arena;
    size_t count = change(unifier, variable)->parts.capacity = variable->parts.count;
    variable->field_names = arena_copy(arena, variable->field_names, count * sizeof name);
    variable->field_names[index] = name;
}

static bool unify_field(Unifier *unifier, Symbol name, CheckedType *expected, CheckedType *found, size_t depth)
{
    if (unify(unifier, expected, found, depth + 1))
        return true;
    if (!unifier->conflict.inside)
        unifier->conflict.inside = name;
    return false;
}

static bool require_field(Unifier *unifier, CheckedType *record, AstName name, CheckedType *type, bool is_expected,
                          size_t depth)
{
    record = checked_resolve(record);
    if (record->shape == SHAPE_ERROR)
        return true;
    bool has_fields = record->shape == SHAPE_RECORD || record->shape == SHAPE_VARIABLE;
    size_t index = has_fields ? store_field_index(record, name.name, 0) : SIZE_MAX;
    if (index != SIZE_MAX) {
        if (is_flexible(record))
            keep_first_use(unifier, record, index, name);
        CheckedType *own = record->parts.items[index];
        return unify_field(unifier, name.name, is_expected ? type : own, is_expected ? own : type, depth);
    }
    if (is_flexible(record) && !(record->needs & (NEEDS_NUM | NEEDS_APPEND)))
        return add_field(unifier, record, name, type);
    unifier->conflict.field = name;
    return fail(unifier, CONFLICT_FIELD, record);
}

static bool bind(Unifier *unifier, CheckedType *variable, CheckedType *type, bool is_expected, size_t depth)
{
    unifier->checker->visit++;
    bool fits = adopt(unifier, variable, type, 0) && require(unifier, type, variable->needs, 0);
    if (fits)
        change(unifier, variable)->link = type;
    if (fits && is_flexible(type) && type->rank <= variable->rank)
        change(unifier, type)->rank = variable->rank + 1;
    for (size_t i = 0; fits && i < variable->parts.count; i++)
        fits = require_field(unifier, type, variable->field_names[i], variable->parts.items[i], is_expected, depth);
    if (!fits && !unifier->conflict.expected)
        unifier->conflict.variable = variable;
    return fits;
}

static bool unify_records(Unifier *unifier, const CheckedType *expected, const CheckedType *found, size_t depth)
{
    for (size_t i = 0; i < expected->parts.count; i++)
        if (store_field_index(found, expected->field_names[i].name, i) == SIZE_MAX)
            return fail(unifier, CONFLICT_DIFFERENT, NULL);
    for (size_t i = 0; i < expected->parts.count; i++) {
        Symbol name = expected->field_names[i].name;
        CheckedType *own = found->parts.items[store_field_index(found, name, i)];
        if (!unify_field(unifier, name, expected->parts.items[i], own, depth))
            return false;
    }
    return true;
}

/* Which of two variables is linked to the other: names are kept, and chains of links stay short. */
static bool gives_way(const CheckedType *variable, const CheckedType *other)
{
    return !variable->name != !other->name ? !variable->name : variable->rank < other->rank;
}

/* Only variables are ever linked, so each record keeps the order of its fields and each type its alias. */
static bool unify_resolved(Unifier *unifier, CheckedType *expected, CheckedType *found, size_t depth)
{
    if (is_flexible(expected) && (!is_flexible(found) || gives_way(expected, found)))
        return bind(unifier, expected, found, true, depth);
    if (is_flexible(found))
        return bind(unifier, found, expected, false, depth);
    if (expected->shape == SHAPE_ERROR || found->shape == SHAPE_ERROR)
        return true;
    if (expected->shape != found->shape || expected->shape == SHAPE_VARIABLE || expected->data != found->data ||
        expected->parts.count != found->parts.count)
        return fail(unifier, CONFLICT_DIFFERENT, NULL);
    if (expected->parts.items == found->parts.items)
        return true;
    if (expected->shape == SHAPE_RECORD)
        return unify_records(unifier, expected, found, depth);
    if (expected->shape ==
        SHAPE_FUNCTION) /* A parameter is contravariant, so what is expected and what was found change places. */
        return unify(unifier, found->parts.items[0], expected->parts.items[0], depth + 1) &&
               unify(unifier, expected->parts.items[1], found->parts.items[1], depth + 1);
    for (size_t i = 0; i < expected->parts.count; i++)
        if (!unify(unifier, expected->parts.items[i], found->parts.items[i], depth + 1))
            return false;
    return true;
}

static bool unify(Unifier *unifier, CheckedType *expected, CheckedType *found, size_t depth)
{
    expected = checked_resolve(expected);
    found = checked_resolve(found);
    if (expected == found || (store_step(unifier->checker, depth) && unify_resolved(unifier, expected, found, depth)))
        return true;
    if (!unifier->conflict.expected) {
        unifier->conflict.expected = expected;
        unifier->conflict.found = found;
    }
    return false;
}

bool unify_types(Checker *checker, CheckedType *expected, CheckedType *found, Conflict *conflict)
{
    Unifier unifier = {.checker = checker};
    checker->trail.count = 0;
    if (unify(&unifier, expected, found, 0))
        return true;
    for (size_t i = checker->trail.count; i-- > 0;)
        *checker->trail.items[i].node = checker->trail.items[i].before;
    if (conflict)
        *conflict = unifier.conflict;
    return checker->exhaustion != NULL;
}

CheckedType *unify_with_field(Checker *checker, AstName field, CheckedType *type)
{
    CheckedType *variable = store_variable(checker, 0, field.span);
    variable->field_names = arena_copy(checker->arena, &field, sizeof field);
    variable->parts = (CheckedTypeList){arena_copy(checker->arena, (void *)&type, sizeof type), 1, 1};
    return variable;
}

void unify_level(Checker *checker, CheckedType *type, uint32_t level)
{
    CheckedType *outer = store_variable(checker, 0, (Span){0});
    outer->level = level;
    checker->visit++;
    adopt(&(Unifier){.checker = checker}, outer, type, 0);
}
