#include "compiler/catalog/field.h"

#include <math.h>
#include <string.h>

#include "compiler/base/process.h"
#include "compiler/base/suggest.h"

bool field_expect(Context *context, const Item *item, ItemKind kind, const char *what)
{
    static const char *const kinds[] = {"a single value", "a list, such as [a, b]", "a mapping of keys to values"};
    if (item->kind == kind || item->is_null)
        return true;
    report_error(context, item->span, "`%s` must be %s", what, kinds[kind]);
    return false;
}

void field_read_quantity(Context *context, const Field *field, const Entry *entry, void *into)
{
    const Item *item = entry->value;
    double *value = into;
    if (!field_expect(context, item, ITEM_SCALAR, field->key))
        return;
    if (quantity_parse(field->quantity, item->text, value) && (field->quantity != QUANTITY_SHARE || *value <= 1))
        return;
    *value = NAN;
    Diagnostic *error = report_error(context, item->span, "`%s` must be %s, not `%s`", field->key,
                                     quantity_description(field->quantity), item->text);
    double number = 0;
    if (field->quantity > QUANTITY_SHARE)
        report_hint(context, error, "its units are %s", quantity_units(context->arena, field->quantity));
    else if (field->quantity == QUANTITY_SHARE && quantity_parse(QUANTITY_NUMBER, item->text, &number) && number <= 100)
        report_hint(context, error, "did you mean `%s%%`?", item->text);
}

void field_read_positive(Context *context, const Field *field, const Entry *entry, void *into)
{
    field_read_quantity(context, field, entry, into);
    if (*(double *)into < 1e-12)
        report_error(context, entry->value->span, "`%s` must be more than 0", field->key);
}

int field_choose(Context *context, const Field *field, const Item *item)
{
    if (!field_expect(context, item, ITEM_SCALAR, field->key))
        return -1;
    SymbolList choices = {0};
    for (int index = 0; field->choices[index]; index++) {
        if (strcmp(field->choices[index], item->text) == 0)
            return index;
        vector_push(context->arena, &choices, field->choices[index]);
    }
    suggest_among(context, report_error(context, item->span, "`%s` cannot be `%s`", field->key, item->text), item->text,
                  choices);
    return -1;
}

void field_read_text(Context *context, const Field *field, const Entry *entry, void *into)
{
    if (field->choices ? field_choose(context, field, entry->value) >= 0
                       : field_expect(context, entry->value, ITEM_SCALAR, field->key))
        *(const Item **)into = entry->value;
}

const Item *field_plain_boolean(Context *context, const Item *item)
{
    if (!document_boolean(item))
        return item;
    Item *plain = arena_copy(context->arena, item, sizeof *item);
    plain->text = symbol(context, document_boolean(item));
    return plain;
}

void field_read_flag(Context *context, const Field *field, const Entry *entry, void *into)
{
    bool is_boolean = strcmp(field->choices[1], "true") == 0;
    *(bool *)into =
        field_choose(context, field, is_boolean ? field_plain_boolean(context, entry->value) : entry->value) == 1;
}

void field_read_names(Context *context, const Field *field, const Entry *entry, void *into)
{
    ItemList *names = into;
    if (entry->value->kind == ITEM_SCALAR)
        vector_push(context->arena, names, entry->value);
    else if (field_expect(context, entry->value, ITEM_SEQUENCE, field->key))
        vector_each (name, entry->value->entries) {
            if (name->value->kind == ITEM_SCALAR)
                vector_push(context->arena, names, name->value);
            else
                report_error(context, name->value->span, "`%s` must be a list of names", field->key);
        }
}

void field_read_string(Context *context, const Field *field, const Entry *entry, void *into)
{
    const Item *item = NULL;
    field_read_text(context, field, entry, &item);
    *(const char **)into = item && item->text[strspn(item->text, " \t\n")] ? item->text : NULL;
}

const char *path_beside_catalog(Arena *arena, const Item *item, const char *path)
{
    const char *catalog = item->span.source->path, *slash = strrchr(catalog, '/');
    return slash && *path != '/' ? arena_format(arena, "%.*s/%s", (int)(slash - catalog), catalog, path) : path;
}

void field_read_path(Context *context, const Field *field, const Entry *entry, void *into)
{
    const char **path = into;
    field_read_string(context, field, entry, into);
    *path = *path ? path_beside_catalog(context->arena, entry->value, *path) : NULL;
}

void field_read_words(Context *context, const Field *field, const Entry *entry, void *into)
{
    ItemList items = {0};
    field_read_names(context, field, entry, &items);
    vector_each (item, items)
        if (entry->value->kind == ITEM_SCALAR)
            command_add(context->arena, into, (*item)->text);
        else
            vector_push(context->arena, (Command *)into, (*item)->text);
}

void field_read_choices(Context *context, const Field *field, const Entry *entry, void *into)
{
    ItemList names = {0};
    field_read_names(context, field, entry, &names);
    vector_each (name, names)
        if (field_choose(context, field, *name) >= 0)
            vector_push(context->arena, (Command *)into, (*name)->text);
}

void fields_read(Context *context, const Item *mapping, const char *what, const Field *fields, void *into)
{
    if (!field_expect(context, mapping, ITEM_MAPPING, what))
        return;
    vector_each (entry, mapping->entries) {
        SymbolList keys = {0};
        const Field *field = fields;
        const char *key = strchr(entry->key->text, '.') ? "." : entry->key->text;
        for (; field->key && strcmp(field->key, key) != 0; field++)
            if (*field->key != '.')
                vector_push(context->arena, &keys, field->key);
        if (!field->key) {
            Diagnostic *error =
                report_error(context, entry->key->span, "unknown key `%s` in `%s`", entry->key->text, what);
            suggest_among(context, error, entry->key->text, keys);
        } else if (!entry->value->is_null || strcmp(field->key, "null") == 0) {
            field->read(context, field, entry, (char *)into + field->offset);
        }
    }
}
