#include "compiler/types/probe.h"

#include <string.h>

#include "compiler/types/show.h"

enum { LIST_EMPTY, LIST_CONS, LIST_VARIANTS };
enum { WRITTEN_LENGTH = 300 };

static Probe *new_probe(Arena *arena, Probe probe)
{
    probe.parts = arena_array(arena, const Probe *, probe.arity);
    return arena_copy(arena, &probe, sizeof probe);
}

Probe *probe_copy(Arena *arena, const Probe *probe)
{
    return new_probe(arena, *probe);
}

Probe *probe_variant(Arena *arena, const Probe *probe, size_t tag)
{
    Probe variant = *probe;
    variant.tag = tag;
    if (probe->kind == PROBE_LIST)
        variant.arity = tag == LIST_CONS ? 2 : 0;
    else if (probe->kind == PROBE_CONSTRUCTOR)
        variant.arity = probe->data->constructors.items[tag]->fields.count;
    return new_probe(arena, variant);
}

static const Probe *probe_of_list(Arena *arena, AstPatternList items, bool *is_unsound)
{
    const Probe *list = new_probe(arena, (Probe){.kind = PROBE_LIST, .tag = LIST_EMPTY});
    for (size_t i = items.count; i-- > 0;) {
        Probe *longer = probe_variant(arena, list, LIST_CONS);
        longer->parts[0] = probe_of_pattern(arena, items.items[i], is_unsound);
        longer->parts[1] = list;
        list = longer;
    }
    return list;
}

const Probe *probe_of_pattern(Arena *arena, const AstPattern *pattern, bool *is_unsound)
{
    const Binding *constructor = pattern->checked->binding;
    Probe head = {.kind = PROBE_TUPLE, .arity = pattern->parts.count};
    switch (pattern->kind) {
    case AST_PATTERN_WILDCARD:
    case AST_PATTERN_NAME:
        return NULL;
    case AST_PATTERN_AS:
    case AST_PATTERN_PARENS:
        return probe_of_pattern(arena, pattern->parts.items[0], is_unsound);
    case AST_PATTERN_LIST:
        return probe_of_list(arena, pattern->parts, is_unsound);
    case AST_PATTERN_LITERAL:
        head = (Probe){.kind = PROBE_LITERAL, .literal = &pattern->literal};
        break;
    case AST_PATTERN_CONS:
        head = (Probe){.kind = PROBE_LIST, .tag = LIST_CONS, .arity = 2};
        break;
    case AST_PATTERN_RECORD:
        head = (Probe){.kind = PROBE_RECORD, .arity = head.arity, .field_names = pattern->field_names.items};
        break;
    case AST_PATTERN_CONSTRUCTOR:
        if (constructor && constructor->fields.count == head.arity)
            head = (Probe){
                .kind = PROBE_CONSTRUCTOR, .tag = constructor->tag, .arity = head.arity, .data = constructor->data};
        else
            *is_unsound = true;
        break;
    case AST_PATTERN_TUPLE:
        break;
    }
    Probe *probe = new_probe(arena, head);
    for (size_t i = 0; i < probe->arity; i++)
        probe->parts[i] = probe_of_pattern(arena, pattern->parts.items[i], is_unsound);
    return probe;
}

bool probe_is_akin(const Probe *a, const Probe *b)
{
    if (a->kind != b->kind || a->data != b->data)
        return false;
    if (a->kind == PROBE_LITERAL)
        return (a->literal->kind == AST_LITERAL_STRING) == (b->literal->kind == AST_LITERAL_STRING);
    return a->kind != PROBE_TUPLE || a->arity == b->arity;
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

int probe_compare(const Probe *a, const Probe *b)
{
    if (a->kind != PROBE_LITERAL)
        return COMPARE(a->tag, b->tag);
    const AstLiteral *x = a->literal, *y = b->literal;
    if (x->kind == AST_LITERAL_STRING)
        return x->size != y->size || !x->size ? COMPARE(x->size, y->size) : memcmp(x->text, y->text, x->size);
    if (x->real == y->real && x->kind == AST_LITERAL_INTEGER && y->kind == AST_LITERAL_INTEGER)
        return COMPARE(x->integer, y->integer);
    return COMPARE(x->real, y->real);
}

size_t probe_variant_count(const Probe *probe)
{
    if (probe->kind == PROBE_CONSTRUCTOR)
        return probe->data->constructors.count;
    return probe->kind == PROBE_LIST ? LIST_VARIANTS : probe->kind != PROBE_LITERAL;
}

static size_t field_index(const Probe *record, Symbol name)
{
    size_t index = 0;
    while (index < record->arity && record->field_names[index].name != name)
        index++;
    return index;
}

const Probe *probe_widen(Arena *arena, const Probe *a, const Probe *b)
{
    if (a->kind != PROBE_RECORD)
        return a;
    AstNameList names = {(AstName *)a->field_names, a->arity, a->arity};
    for (size_t i = 0; i < b->arity; i++)
        if (field_index(a, b->field_names[i].name) == a->arity)
            vector_push(arena, &names, b->field_names[i]);
    return names.count == a->arity
               ? a
               : new_probe(arena, (Probe){.kind = PROBE_RECORD, .arity = names.count, .field_names = names.items});
}

const Probe *probe_part(const Probe *probe, const Probe *wide, size_t index)
{
    if (probe->kind == PROBE_RECORD && probe != wide)
        index = field_index(probe, wide->field_names[index].name);
    return index < probe->arity ? probe->parts[index] : NULL;
}

static void write_literal(Text *text, const AstLiteral *literal)
{
    if (literal->kind == AST_LITERAL_STRING)
        text_format(text, "\"%.*s\"", (int)literal->size, literal->text);
    else if (literal->kind == AST_LITERAL_INTEGER)
        text_format(text, "%lld", (long long)literal->integer);
    else
        text_format(text, "%g", literal->real);
}

static void write_list(Text *text, const Probe *list, bool is_argument)
{
    const Probe *end = list;
    while (end && end->tag == LIST_CONS)
        end = end->parts[1];
    text_append(text, end ? "[" : is_argument ? "(" : "");
    for (const Probe *rest = list; rest != end && text->size <= WRITTEN_LENGTH; rest = rest->parts[1]) {
        probe_write(text, rest->parts[0], !end);
        text_append(text, !end ? " : " : rest->parts[1] != end ? ", " : "");
    }
    text_append(text, end ? "]" : is_argument ? "_)" : "_");
}

static void write_parts(Text *text, const Probe *probe, const char *opening, const char *separator)
{
    for (size_t i = 0; i < probe->arity && text->size <= WRITTEN_LENGTH; i++) {
        text_append(text, i ? separator : opening);
        if (probe->kind == PROBE_RECORD)
            text_format(text, "%s = ", ast_field_text(text->arena, probe->field_names[i].name));
        probe_write(text, probe->parts[i], probe->kind == PROBE_CONSTRUCTOR);
    }
}

void probe_write(Text *text, const Probe *probe, bool is_argument)
{
    if (!probe || text->size > WRITTEN_LENGTH) {
        text_append(text, probe ? "..." : "_");
    } else if (probe->kind == PROBE_LITERAL) {
        write_literal(text, probe->literal);
    } else if (probe->kind == PROBE_LIST) {
        write_list(text, probe, is_argument);
    } else if (probe->kind == PROBE_CONSTRUCTOR) {
        bool needs_brackets = is_argument && probe->arity;
        text_append(text, needs_brackets ? "(" : "");
        if (probe->data->module->exposure == EXPOSED_QUALIFIED)
            text_format(text, "%s.", probe->data->module->name);
        text_append(text, probe->data->constructors.items[probe->tag]->name);
        write_parts(text, probe, " ", " ");
        text_append(text, needs_brackets ? ")" : "");
    } else {
        text_append(text, probe->kind == PROBE_RECORD ? "{ " : "(");
        write_parts(text, probe, "", ", ");
        text_append(text, probe->kind == PROBE_RECORD ? " }" : ")");
    }
}
