#include "compiler/catalog/schema.h"

#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/base/text.h"
#include "compiler/catalog/catalog.h"
#include "compiler/catalog/keys.h"
#include "compiler/catalog/uri_check.h"

#define NUMBER_PATTERN "^([0-9]+\\.?[0-9]*|\\.[0-9]+)([eE][-+]?[0-9]+)? *"
#define PERCENT_PATTERN "^(100(\\.0*)?|[0-9]?[0-9](\\.[0-9]*)?|\\.[0-9]+) *%$"
#define FLAG_PATTERN "^([Tt][Rr][Uu][Ee]|[Ff][Aa][Ll][Ss][Ee]|[Yy]([Ee][Ss])?|[Nn][Oo]?|[Oo][Nn]|[Oo][Ff][Ff])$"

static json_t *any_text(void)
{
    return json_pack("{s:[s,s,s,s]}", "type", "string", "number", "boolean", "null");
}

/* A suggestion that is a digit may be written as a number. */
static json_t *text_schema(const Field *field)
{
    if (!field->choices && !field->suggestions)
        return field->is_required ? json_pack("{s:[s,s,s]}", "type", "string", "number", "boolean") : any_text();
    json_t *choices = json_pack("[n]");
    for (const char *const *choice = field->choices; choice && *choice; choice++)
        json_array_append_new(choices, json_string(*choice));
    for (const char *word = field->suggestions, *end; word && (end = strchr(word, ' ')); word = end + 1) {
        json_array_append_new(choices, json_stringn(word, (size_t)(end - word)));
        if (end - word == 1 && *word >= '0' && *word <= '9')
            json_array_append_new(choices, json_integer(*word - '0'));
    }
    return json_pack("{s:o}", "enum", choices);
}

static const char *units_pattern(Arena *arena, Quantity quantity)
{
    Text pattern = {.arena = arena};
    for (const char *units = quantity_units(arena, quantity); *units; units++)
        if (*units != ' ')
            text_append_bytes(&pattern, *units == ',' ? "|" : units, 1);
    if (quantity == QUANTITY_RATE) /* As in 1/5min. */
        text_format(&pattern, "|/[0.]*[1-9][0-9.]* *(%s)", units_pattern(arena, QUANTITY_TIME));
    return text_string(&pattern);
}

/* Only zero may go without its unit. */
static json_t *quantity_schema(Arena *arena, Quantity quantity)
{
    if (quantity == QUANTITY_NUMBER)
        return json_pack("{s:[s,s],s:i}", "type", "number", "null", "minimum", 0);
    bool is_share = quantity == QUANTITY_SHARE;
    return json_pack(
        "{s:[s,s,s],s:i,s:i,s:s}", "type", "string", "number", "null", "minimum", 0, "maximum", is_share, "pattern",
        is_share ? PERCENT_PATTERN : arena_format(arena, NUMBER_PATTERN "(%s)$", units_pattern(arena, quantity)));
}

static json_t *transport_schema(Arena *arena)
{
    SymbolList schemes = {0};
    Text pattern = {.arena = arena};
    text_append(&pattern, "^/");
    uri_list_schemes(arena, SIO_USE_LINK, &schemes);
    vector_each (scheme, schemes)
        text_format(&pattern, "|^%s", *scheme);
    return json_pack("{s:[{s:[s,s,n]},{s:s,s:s}]}", "anyOf", "enum", "tcp", "tls", "type", "string", "pattern",
                     text_string(&pattern));
}

static json_t *field_schema(Arena *arena, const Field *field);

static json_t *section_schema(Arena *arena, const Field *fields)
{
    if (!fields)
        return json_pack("{s:[s,s]}", "type", "object", "null");
    json_t *properties = json_object(), *patterns = json_object(), *required = json_array();
    for (const Field *field = fields; field->key; field++) {
        json_t *schema = field_schema(arena, field);
        json_object_set_new(schema, "description", json_string(field->description));
        json_object_set_new(*field->key == '.' ? patterns : properties, *field->key == '.' ? "\\." : field->key,
                            schema);
        if (field->is_required)
            json_array_append_new(required, json_string(field->key));
    }
    return json_pack("{s:[s,s],s:b,s:o,s:o,s:o}", "type", "object", "null", "additionalProperties", false, "properties",
                     properties, "patternProperties", patterns, "required", required);
}

static json_t *mapping_of(json_t *values)
{
    return json_pack("{s:[s,s],s:o}", "type", "object", "null", "additionalProperties", values);
}

static json_t *field_schema(Arena *arena, const Field *field)
{
    switch (field->form) {
    case FORM_TEXT:
        return text_schema(field);
    case FORM_NAMES:
        return json_pack("{s:[o,{s:s,s:o}]}", "anyOf", text_schema(field), "type", "array", "items",
                         text_schema(field));
    case FORM_FLAG:
        return json_pack("{s:[s,s,s],s:s}", "type", "boolean", "string", "null", "pattern", FLAG_PATTERN);
    case FORM_QUANTITY:
        return quantity_schema(arena, field->quantity);
    case FORM_POSITIVE:
        return json_pack("{s:[o,{s:i,s:s}]}", "allOf", quantity_schema(arena, field->quantity), "exclusiveMinimum", 0,
                         "pattern", "^[0.]*[1-9]");
    case FORM_COUNT:
        return json_pack("{s:[s,s],s:i,s:i}", "type", "integer", "null", "minimum", 1, "maximum", field->most);
    case FORM_SIZES:
        return mapping_of(quantity_schema(arena, QUANTITY_SIZE));
    case FORM_ADDRESS:
        return json_pack("{s:[s,s],s:s}", "type", "string", "null", "pattern", "^[^/ ]+:[0-9]{1,5}$|\\$\\{");
    case FORM_TRANSPORT:
        return transport_schema(arena);
    case FORM_VERSION:
        return json_pack("{s:[i,s,n]}", "enum", (int)strtol(CATALOG_VERSION, NULL, 10), CATALOG_VERSION);
    case FORM_SECTION:
        return section_schema(arena, field->fields);
    case FORM_NAMED_SECTIONS:
        return mapping_of(section_schema(arena, field->fields));
    case FORM_LIST_OF_SECTIONS:
        return json_pack("{s:[s,s],s:o}", "type", "array", "null", "items", section_schema(arena, field->fields));
    }
    return NULL;
}

const char *catalog_schema(Arena *arena)
{
    json_t *schema = json_pack("{s:s,s:s,s:s}", "$schema", "http://json-schema.org/draft-07/schema#", "title",
                               "sio catalog", "description",
                               "The machines, requirements, bindings and estimates of a sio program. Every key is "
                               "optional, and null puts one back to its default.");
    json_object_update_new(schema, section_schema(arena, catalog_fields(arena)));
    char *text = json_dumps(schema, JSON_INDENT(2));
    const char *copy = arena_format(arena, "%s\n", text);
    free(text);
    json_decref(schema);
    return copy;
}
