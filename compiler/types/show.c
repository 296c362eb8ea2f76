#include "compiler/types/show.h"

#include <string.h>

#include "compiler/base/text.h"

enum { SHOWN_LENGTH = 200, LETTER_COUNT = 26 };

/* Where a type stands, from the loosest place to the tightest. */
typedef enum { STANDS_ALONE, STANDS_BEFORE_ARROW, STANDS_AS_ARGUMENT } Standing;

static const char *const builtin_names[] = {
    [SHAPE_INT] = "Int",     [SHAPE_FLOAT] = "Float", [SHAPE_STRING] = "String",
    [SHAPE_BYTES] = "Bytes", [SHAPE_TIME] = "Time",   [SHAPE_STREAM] = "Stream",
    [SHAPE_SINK] = "Sink",   [SHAPE_LAZY] = "Lazy",   [SHAPE_WORLD] = "World",
    [SHAPE_UNDECIDED] = "_", [SHAPE_ERROR] = "_",     [SHAPE_WINDOW_MAKER] = "WindowMaker"};

const char *show_builtin(Shape shape)
{
    return builtin_names[shape];
}

const char *show_head(const CheckedType *type)
{
    return type->data ? type->data->name : builtin_names[type->shape];
}

static void write_type(TypeNamer *namer, Text *text, const CheckedType *type, Standing standing);

TypeNamer show_namer(const Checker *checker)
{
    TypeNamer namer = {.context = checker->context};
    vector_each (entry, checker->type_scope)
        vector_push(checker->arena, &namer.taken, *entry);
    return namer;
}

static bool is_taken(const TypeNamer *namer, Symbol name)
{
    vector_each (entry, namer->taken)
        if (entry->name == name)
            return true;
    return false;
}

static Symbol candidate_name(const TypeNamer *namer, const CheckedType *variable, size_t attempt)
{
    Arena *arena = namer->context->arena;
    const char *stem = variable->name;
    if (!stem && variable->parts.count)
        stem = "r";
    if (!stem && !namer->is_signature && variable->needs & (NEEDS_NUM | NEEDS_APPEND))
        stem = variable->needs & NEEDS_NUM ? "number" : "appendable";
    if (!stem) {
        stem = arena_format(arena, "%c", (char)('a' + attempt % LETTER_COUNT));
        attempt /= LETTER_COUNT;
    }
    return symbol(namer->context, attempt ? arena_format(arena, "%s%zu", stem, attempt + 1) : stem);
}

static Symbol variable_name(TypeNamer *namer, const CheckedType *variable)
{
    vector_each (entry, namer->taken)
        if (entry->type == variable)
            return entry->name;
    Symbol name = candidate_name(namer, variable, 0);
    for (size_t attempt = 1; is_taken(namer, name); attempt++)
        name = candidate_name(namer, variable, attempt);
    vector_push(namer->context->arena, &namer->taken, (TypeName){name, checked_resolve(variable)});
    return name;
}

/* Each type follows the separator, but the first, which follows `opening`. */
static void write_parts(TypeNamer *namer, Text *text, CheckedTypeList parts, const AstName *names, const char *opening,
                        const char *separator)
{
    for (size_t i = 0; i < parts.count; i++) {
        text_append(text, i ? separator : opening);
        if (text->size > SHOWN_LENGTH) {
            text_append(text, "...");
            return;
        }
        if (names)
            text_format(text, "%s :: ", ast_field_text(text->arena, names[i].name));
        write_type(namer, text, parts.items[i], *separator == ' ' ? STANDS_AS_ARGUMENT : STANDS_ALONE);
    }
}

static void write_applied(TypeNamer *namer, Text *text, const char *name, CheckedTypeList arguments, Standing standing)
{
    bool needs_brackets = arguments.count && standing == STANDS_AS_ARGUMENT;
    text_format(text, "%s%s", needs_brackets ? "(" : "", name);
    write_parts(namer, text, arguments, NULL, " ", " ");
    text_append(text, needs_brackets ? ")" : "");
}

static void write_function(TypeNamer *namer, Text *text, const CheckedType *type, Standing standing)
{
    text_append(text, standing == STANDS_ALONE ? "" : "(");
    write_type(namer, text, type->parts.items[0], STANDS_BEFORE_ARROW);
    text_append(text, " -> ");
    write_type(namer, text, type->parts.items[1], STANDS_ALONE);
    text_append(text, standing == STANDS_ALONE ? "" : ")");
}

static void write_record(TypeNamer *namer, Text *text, const CheckedType *type)
{
    text_append(text, "{");
    if (type->shape == SHAPE_VARIABLE)
        text_format(text, " %s |", variable_name(namer, type));
    write_parts(namer, text, type->parts, type->field_names, " ", ", ");
    text_append(text, type->parts.count ? " }" : "}");
}

static void write_type(TypeNamer *namer, Text *text, const CheckedType *type, Standing standing)
{
    type = checked_resolve(type);
    if (text->size > SHOWN_LENGTH) {
        text_append(text, "...");
    } else if (type->alias) {
        CheckedTypeList arguments = {.items = type->alias_arguments, .count = type->alias->variables.count};
        write_applied(namer, text, type->alias->name, arguments, standing);
    } else if (type->shape == SHAPE_VARIABLE && !type->parts.count) {
        text_append(text, variable_name(namer, type));
    } else if (type->shape == SHAPE_VARIABLE || type->shape == SHAPE_RECORD) {
        write_record(namer, text, type);
    } else if (type->shape == SHAPE_LIST || type->shape == SHAPE_TUPLE) {
        text_append(text, type->shape == SHAPE_LIST ? "[" : "(");
        write_parts(namer, text, type->parts, NULL, "", ", ");
        text_append(text, type->shape == SHAPE_LIST ? "]" : ")");
    } else if (type->shape == SHAPE_FUNCTION) {
        write_function(namer, text, type, standing);
    } else {
        write_applied(namer, text, show_head(type), type->parts, standing);
    }
}

/* A very long type is cut short. */
static const char *show_type(TypeNamer *namer, const CheckedType *type)
{
    Text text = {.arena = namer->context->arena};
    write_type(namer, &text, type, STANDS_ALONE);
    return text_string(&text);
}

const char *show_phrase(TypeNamer *namer, const CheckedType *type)
{
    type = checked_resolve(type);
    if (type->shape == SHAPE_VARIABLE && !type->is_quantified && type->needs & (NEEDS_NUM | NEEDS_APPEND))
        return type->needs & NEEDS_NUM ? "a number" : "a list, `String` or `Bytes`";
    return arena_format(namer->context->arena, "`%s`", show_type(namer, type));
}

const char *show_name(Arena *arena, AstName name)
{
    return name.module ? arena_format(arena, "%s.%s", name.module, name.name) : name.name;
}

const char *checked_show_signature(Context *context, const CheckedType *type)
{
    TypeNamer namer = {.context = context, .is_signature = true};
    const char *shown = show_type(&namer, type);
    Text constraints = {.arena = context->arena};
    size_t count = 0;
    vector_each (entry, namer.taken) {
        unsigned needs = entry->type->needs;
        if (needs & NEEDS_ORD)
            text_format(&constraints, "%s%s %s", count++ ? ", " : "", needs & NEEDS_NUM ? "Num" : "Ord", entry->name);
        if (needs & NEEDS_APPEND)
            text_format(&constraints, "%sAppend %s", count++ ? ", " : "", entry->name);
    }
    if (!count)
        return shown;
    return arena_format(context->arena, count > 1 ? "(%s) => %s" : "%s => %s", text_string(&constraints), shown);
}
