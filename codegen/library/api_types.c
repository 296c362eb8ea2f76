#include "codegen/library/api_types.h"

#include <ctype.h>

#include "codegen/lower/layout.h"
#include "codegen/lower/view.h"

static ApiType *builtin(const Api *api, const char *name, IrTypeKind kind)
{
    return arena_copy(api->lowering->arena, &(ApiType){name, .ir = scalar(api->lowering, kind)}, sizeof(ApiType));
}

static ApiType *define(Api *api, const char *word, IrTypeKind kind)
{
    Arena *arena = api->lowering->arena;
    ApiType *type =
        builtin(api, name_claim_public(arena, &api->names, arena_format(arena, "%s%s", api->prefix, word)), IR_TAG);
    vector_push(arena, &api->defined, type);
    if (kind == IR_TAG)
        return type;
    IrType *own = ir_struct(api->lowering->ir, kind, type->name);
    own->is_runtime = true;
    type->ir = own;
    return type;
}

static size_t add_member(const Api *api, ApiType *whole, Names *names, ApiMember member)
{
    member.name = name_claim_public(api->lowering->arena, names, member.name);
    vector_push(api->lowering->arena, &whole->members, member);
    return ir_add_member((IrType *)whole->ir, member.name,
                         member.is_pointer ? ir_pointer(member.type->ir) : member.type->ir);
}

/* `SpeedKind` as `SPEED_KIND`. */
static const char *in_capitals(Arena *arena, const char *word)
{
    Text text = {.arena = arena};
    for (const char *next = word; *next; next++)
        text_format(&text, "%s%c",
                    next > word && isupper((unsigned char)*next) && islower((unsigned char)next[-1]) ? "_" : "",
                    toupper((unsigned char)*next));
    return text_string(&text);
}

static ApiType *enumeration(Api *api, const Type *type, const char *word, const char *suffix)
{
    Arena *arena = api->lowering->arena;
    ApiType *tags = define(api, arena_format(arena, "%s%s", word, suffix), IR_TAG);
    vector_each (constructor, type->constructors)
        vector_push(arena, &tags->constants,
                    name_claim_global(arena, &api->names,
                                      arena_format(arena, "%s_%s_%s", api->macro, in_capitals(arena, word),
                                                   in_capitals(arena, constructor->name))));
    return tags;
}

static bool has_bits(const Api *api, TypeList fields)
{
    vector_each (field, fields)
        if (layout_of(api->lowering, *field)->kind != IR_VOID)
            return true;
    return false;
}

/* Recursive data is held by a pointer. `name` is that of a lone field, or NULL. */
static void add_fields(Api *api, ApiType *holder, Names *names, const Type *type, size_t tag, const char *name,
                       ApiPath *paths)
{
    TypeList fields = constructor_fields(type, tag);
    for (size_t place = 0; place < fields.count; place++) {
        size_t i = type->kind == TYPE_RECORD ? type->written[place] : place;
        ApiMember member = {type->kind == TYPE_RECORD ? type->field_names[i]
                            : name                    ? name
                                                      : arena_format(api->lowering->arena, "part%zu", i + 1),
                            api_type(api, fields.items[i]),
                            type_is_boxed(fields.items[i]) && !view_type(api->lowering, fields.items[i])};
        if (member.type)
            paths[i] = (ApiPath){{add_member(api, holder, names, member)}, 1, member.is_pointer};
    }
}

static void go_through(ApiPath *paths, size_t count, size_t step)
{
    for (ApiPath *path = paths; path < paths + count; path++)
        if (path->count > 0)
            *path = (ApiPath){{step, path->steps[0], path->steps[1]}, path->count + 1, path->is_pointer};
}

static void add_union(Api *api, ApiType *whole, const Type *type, const char *word)
{
    Arena *arena = api->lowering->arena;
    Names own = {0}, cases = {0};
    add_member(api, whole, &own, (ApiMember){"tag", enumeration(api, type, word, "Tag"), false});
    ApiType *choice = define(api, arena_format(arena, "%sFields", word), IR_UNION);
    size_t place = add_member(api, whole, &own, (ApiMember){"as", choice, false});
    for (size_t tag = 0; tag < type->constructors.count; tag++) {
        const Constructor *constructor = &type->constructors.items[tag];
        if (constructor->fields.count == 1) {
            add_fields(api, choice, &cases, type, tag, constructor->name, whole->fields[tag]);
        } else if (has_bits(api, constructor->fields)) {
            ApiType *pack = define(api, arena_format(arena, "%s%s", word, constructor->name), IR_STRUCT);
            add_fields(api, pack, &(Names){0}, type, tag, NULL, whole->fields[tag]);
            go_through(whole->fields[tag], constructor->fields.count,
                       add_member(api, choice, &cases, (ApiMember){constructor->name, pack, false}));
        }
        go_through(whole->fields[tag], constructor->fields.count, place);
    }
}

static bool is_enumeration(const Api *api, const Type *type)
{
    vector_each (constructor, type->constructors)
        if (has_bits(api, constructor->fields))
            return false;
    return type->kind == TYPE_DATA && type->role == DATA_PLAIN;
}

bool api_is_sequence(const Api *api, const Type *type)
{
    return type->kind == TYPE_LIST || type->kind == TYPE_STRING || type->kind == TYPE_BYTES ||
           view_type(api->lowering, type);
}

static void add_sequence(Api *api, ApiType *whole, const Type *type)
{
    const Type *list = view_type(api->lowering, type) ? view_type(api->lowering, type) : type;
    const ApiType *item = list->kind == TYPE_LIST     ? api_type(api, list->parts.items[0])
                          : list->kind == TYPE_STRING ? builtin(api, "char", IR_CHAR)
                                                      : builtin(api, "uint8_t", IR_BYTE);
    Names names = {0};
    if (item)
        add_member(api, whole, &names, (ApiMember){list->kind == TYPE_LIST ? "items" : "bytes", item, true});
    add_member(api, whole, &names, (ApiMember){"length", builtin(api, "size_t", IR_SIZE), false});
    if (list != type || type->kind == TYPE_STRING)
        whole->comment = list != type ? arena_format(api->lowering->arena, "%s. The node gives its entries in order.",
                                                     whole->comment)
                                      : "String, in UTF-8. No NUL ends it.";
}

static void fill(Api *api, ApiType *made, const Type *type, const char *word)
{
    Arena *arena = api->lowering->arena;
    made->fields = arena_array(arena, ApiPath *, constructor_count(type));
    for (size_t tag = 0; tag < constructor_count(type); tag++)
        made->fields[tag] = arena_array(arena, ApiPath, constructor_fields(type, tag).count + 1);
    Names names = {0};
    if (!api_is_struct(made))
        return;
    if (api_is_sequence(api, type)) {
        add_sequence(api, made, type);
    } else if (type_has_role(type, DATA_MAYBE)) {
        add_member(api, made, &names, (ApiMember){"is_just", builtin(api, "bool", IR_BOOL), false});
        add_fields(api, made, &names, type, TAG_JUST, "value", made->fields[TAG_JUST]);
    } else if (constructor_count(type) == 1) {
        add_fields(api, made, &names, type, 0, NULL, made->fields[0]);
    } else {
        add_union(api, made, type, word);
    }
}

const ApiType *api_type(Api *api, const Type *type)
{
    Lowering *lowering = api->lowering;
    if (layout_of(lowering, type)->kind == IR_VOID)
        return NULL;
    if (type->kind == TYPE_INT || type->kind == TYPE_TIME)
        return builtin(api, "int64_t", IR_INT);
    if (type->kind == TYPE_FLOAT || type_has_role(type, DATA_BOOL))
        return type->kind == TYPE_FLOAT ? builtin(api, "double", IR_FLOAT) : builtin(api, "bool", IR_BOOL);
    ApiType *made = table_get_pointer(&api->by_type, type->canonical);
    if (made)
        return made;
    const char *word = type_word(lowering->arena, type);
    made = is_enumeration(api, type) ? enumeration(api, type, word, "") : define(api, word, IR_STRUCT);
    made->comment = type_show(lowering->program, type);
    table_put_pointer(lowering->arena, &api->by_type, type->canonical, made);
    fill(api, made, type, word);
    return made;
}

/* Printing */

static const char *keyword_of(const ApiType *type)
{
    return type->ir->kind == IR_UNION ? "union" : "struct";
}

/* After those that it holds by value. */
static void print_definition(Text *out, Table *printed, const ApiType *type)
{
    if (!api_is_struct(type) || table_get_pointer(printed, type))
        return;
    table_put_pointer(out->arena, printed, type, type);
    vector_each (member, type->members)
        if (!member->is_pointer)
            print_definition(out, printed, member->type);
    text_append(out, "\n");
    if (type->comment)
        print_comment(out, type->comment);
    text_format(out, "%s %s {\n", keyword_of(type), type->name);
    vector_each (member, type->members)
        text_format(out, member->is_pointer ? "    const %s *%s;\n" : "    %s %s;\n", member->type->name, member->name);
    text_append(out, "};\n");
}

void api_print_types(const Api *api, Text *out)
{
    vector_each (type, api->defined) {
        if ((*type)->constants.count == 0) {
            text_format(out, "typedef %s %s %s;\n", keyword_of(*type), (*type)->name, (*type)->name);
            continue;
        }
        text_format(out, "typedef int %s;\nenum {", (*type)->name);
        vector_each (constant, (*type)->constants)
            text_format(out, "%s %s", constant == (*type)->constants.items ? "" : ",", *constant);
        text_append(out, " };\n");
    }
    Table printed = {0};
    vector_each (type, api->defined)
        print_definition(out, &printed, *type);
}
