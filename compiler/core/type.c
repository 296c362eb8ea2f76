#include "compiler/core/type.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/base/text.h"
#include "compiler/core/program.h"
#include "grammar/ast.h"

TypeList type_list(Program *program, const Type *const *types, size_t count)
{
    return (TypeList){count > 0 ? arena_copy(program->context->arena, types, count * sizeof *types) : NULL, count,
                      count};
}

/* Interning */

static bool inherit_from(Type *type, TypeList parts)
{
    int before = type->has_function + type->has_undecided + type->is_wiring;
    vector_each (part, parts) {
        type->has_function |= (*part)->has_function;
        type->has_undecided |= (*part)->has_undecided;
        type->is_wiring |= (*part)->is_wiring;
    }
    return type->has_function + type->has_undecided + type->is_wiring > before;
}

bool type_inherit(Type *type)
{
    bool has_changed = inherit_from(type, type->parts);
    vector_each (constructor, type->constructors)
        has_changed |= inherit_from(type, constructor->fields);
    return has_changed;
}

static Type *add_type(Program *program, Type shape)
{
    Type *type = arena_copy(program->context->arena, &shape, sizeof shape);
    type->id = program->type_count++;
    type->canonical = type;
    type->parts = type_list(program, shape.parts.items, shape.parts.count);
    type->has_function = type->kind == TYPE_FUNCTION || type->kind == TYPE_LAZY;
    type->has_undecided = type->kind == TYPE_UNDECIDED;
    type->is_wiring = type->kind == TYPE_STREAM || type->kind == TYPE_WINDOW_MAKER || type->kind == TYPE_SINK;
    type_inherit(type);
    uint64_t size = 1;
    vector_each (part, type->parts)
        size += (*part)->size;
    type->size = size < UINT32_MAX ? (uint32_t)size : UINT32_MAX;
    return type;
}

/* Data is left to its maker, who must give the canonical type its constructors too. */
static void find_canonical(Program *program, Type *type)
{
    Type shape = {type->kind, .field_names = type->field_names};
    size_t *sorted = arena_array(program->context->arena, size_t, type->parts.count);
    bool differs = false, is_new;
    for (size_t i = 0; i < type->parts.count; i++) {
        sorted[i] = i;
        differs |= type->parts.items[i]->canonical != type->parts.items[i] || (type->written && type->written[i] != i);
        vector_push(program->context->arena, &shape.parts, type->parts.items[i]->canonical);
    }
    shape.written = type->written ? sorted : NULL;
    if (differs)
        type->canonical = type_intern(program, shape, &is_new);
}

Type *type_intern(Program *program, Type shape, bool *is_new)
{
    *is_new = true;
    if (shape.kind == TYPE_VARIABLE)
        return add_type(program, shape);
    uintptr_t small[32];
    size_t count = 0, room = 2 + 3 * shape.parts.count;
    uintptr_t *key = room <= COUNT_OF(small) ? small : arena_array(program->context->arena, uintptr_t, room);
    key[count++] = shape.kind;
    key[count++] = (uintptr_t)shape.definition;
    for (size_t i = 0; i < shape.parts.count; i++) {
        key[count++] = shape.parts.items[i]->id;
        if (shape.kind == TYPE_RECORD) {
            key[count++] = (uintptr_t)shape.field_names[i];
            key[count++] = shape.written[i];
        }
    }
    Type *type = table_get(&program->types, key, count * sizeof *key);
    *is_new = !type;
    if (!type) {
        type = add_type(program, shape);
        table_put(program->context->arena, &program->types, key, count * sizeof *key, type);
        if (type->kind != TYPE_DATA)
            find_canonical(program, type);
    }
    return type;
}

static const Type *intern_parts(Program *program, TypeKind kind, const Type **parts, size_t count)
{
    bool is_new;
    return type_intern(program, (Type){kind, .parts = {parts, count, count}}, &is_new);
}

const Type *type_simple(Program *program, TypeKind kind)
{
    return intern_parts(program, kind, NULL, 0);
}

const Type *type_wrap(Program *program, TypeKind kind, const Type *part)
{
    return intern_parts(program, kind, &part, 1);
}

const Type *type_tuple(Program *program, TypeList parts)
{
    return intern_parts(program, TYPE_TUPLE, parts.items, parts.count);
}

const Type *type_function(Program *program, const Type *parameter, const Type *result)
{
    return intern_parts(program, TYPE_FUNCTION, (const Type *[]){parameter, result}, 2);
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const Symbol *)a, *(const Symbol *)b);
}

const Type *type_record(Program *program, const Symbol *names, TypeList fields)
{
    Arena *arena = program->context->arena;
    Symbol *sorted = arena_array(arena, Symbol, fields.count);
    size_t *written = arena_array(arena, size_t, fields.count);
    Type shape = {TYPE_RECORD, .parts = type_list(program, fields.items, fields.count), .field_names = sorted,
                  .written = written};
    for (size_t i = 0; i < fields.count; i++)
        sorted[i] = names[i];
    qsort(sorted, fields.count, sizeof *sorted, compare_names);
    for (size_t i = 0; i < fields.count; i++) {
        written[i] = type_field_index(&shape, names[i]);
        shape.parts.items[written[i]] = fields.items[i];
    }
    bool is_new;
    return type_intern(program, shape, &is_new);
}

/* Questions */

size_t type_field_index(const Type *record, const char *name)
{
    if (!record->field_names)
        return SIZE_MAX;
    const Symbol *found = bsearch(&name, record->field_names, record->parts.count, sizeof name, compare_names);
    return found ? (size_t)(found - record->field_names) : SIZE_MAX;
}

const Type *type_result(const Type *function, size_t argument_count)
{
    for (; argument_count > 0; argument_count--) {
        assert(function->kind == TYPE_FUNCTION);
        function = function->parts.items[1];
    }
    return function;
}

typedef struct {
    Arena *arena;
    Table numbers; /* Of the types seen so far, by which a second meeting is hashed. */
    uint64_t hash;
} Hasher;

static void hash_name(Hasher *hasher, Symbol name)
{
    hasher->hash = hash_bytes(hasher->hash, name, strlen(name) + 1);
}

static void hash_types(Hasher *hasher, TypeList types)
{
    hasher->hash = hash_number(hasher->hash, types.count);
    vector_each (item, types) {
        const Type *type = (*item)->canonical;
        const size_t *number = table_get_pointer(&hasher->numbers, type);
        hasher->hash = hash_number(hash_number(hasher->hash, type->kind), number ? *number + 1 : 0);
        if (number)
            continue;
        table_put_pointer(hasher->arena, &hasher->numbers, type,
                          arena_copy(hasher->arena, &hasher->numbers.count, sizeof(size_t)));
        hash_types(hasher, type->parts);
        for (size_t i = 0; type->field_names && i < type->parts.count; i++)
            hash_name(hasher, type->field_names[i]);
        if (type->kind == TYPE_DATA)
            hash_name(hasher, type->name);
        vector_each (constructor, type->constructors) {
            hash_name(hasher, constructor->name);
            hash_types(hasher, constructor->fields);
        }
    }
}

uint64_t type_hash(Program *program, const Type *type)
{
    Hasher hasher = {.arena = program->context->arena};
    hash_types(&hasher, (TypeList){&type, 1, 1});
    return hasher.hash;
}

/* Text */

typedef enum { ANYWHERE, BEFORE_ARROW, AS_ARGUMENT } TypePlace;

static void show(Text *text, const Type *type, TypePlace place);

static void show_parts(Text *text, const Type *type, const char *open, const char *close)
{
    text_append(text, open);
    for (size_t i = 0; i < type->parts.count; i++) {
        size_t index = type->written ? type->written[i] : i;
        text_append(text, i > 0 ? ", " : "");
        if (type->field_names)
            text_format(text, "%s :: ", ast_field_text(text->arena, type->field_names[index]));
        show(text, type->parts.items[index], ANYWHERE);
    }
    text_append(text, close);
}

static void show_named(Text *text, const Type *type)
{
    static const char *const names[TYPE_VARIABLE + 1] = {[TYPE_INT] = "Int",
                                                         [TYPE_FLOAT] = "Float",
                                                         [TYPE_STRING] = "String",
                                                         [TYPE_BYTES] = "Bytes",
                                                         [TYPE_TIME] = "Time",
                                                         [TYPE_STREAM] = "Stream",
                                                         [TYPE_WINDOW_MAKER] = "WindowMaker",
                                                         [TYPE_SINK] = "Sink",
                                                         [TYPE_LAZY] = "Lazy",
                                                         [TYPE_WORLD] = "World",
                                                         [TYPE_UNDECIDED] = "a"};
    text_append(text, type->name ? type->name : names[type->kind]);
    vector_each (part, type->parts) {
        text_append(text, " ");
        show(text, *part, AS_ARGUMENT);
    }
}

static void show(Text *text, const Type *type, TypePlace place)
{
    if (type->kind == TYPE_VARIABLE && type->parts.count > 0) {
        show_parts(text, type, arena_format(text->arena, "{ %s | ", type->name), " }");
    } else if (type->name && type->kind != TYPE_DATA) {
        text_append(text, type->name);
    } else if (type->kind == TYPE_RECORD) {
        show_parts(text, type, type->parts.count > 0 ? "{ " : "{", type->parts.count > 0 ? " }" : "}");
    } else if (type->kind == TYPE_TUPLE || type->kind == TYPE_LIST) {
        show_parts(text, type, type->kind == TYPE_LIST ? "[" : "(", type->kind == TYPE_LIST ? "]" : ")");
    } else if (type->parts.count > 0 && place >= (type->kind == TYPE_FUNCTION ? BEFORE_ARROW : AS_ARGUMENT)) {
        text_append(text, "(");
        show(text, type, ANYWHERE);
        text_append(text, ")");
    } else if (type->kind == TYPE_FUNCTION) {
        show(text, type->parts.items[0], BEFORE_ARROW);
        text_append(text, " -> ");
        show(text, type->parts.items[1], ANYWHERE);
    } else {
        show_named(text, type);
    }
}

const char *type_show(Program *program, const Type *type)
{
    Text text = {.arena = program->context->arena};
    show(&text, type, ANYWHERE);
    return text_string(&text);
}
