/* A YAML file as a tree in which everything knows its place. The context's arena owns it. */
#pragma once

#include "compiler/base/context.h"
#include "compiler/core/type.h"

typedef enum { ITEM_SCALAR, ITEM_SEQUENCE, ITEM_MAPPING } ItemKind;

typedef struct Item Item;

typedef struct {
    const Item *key; /* A scalar; NULL in a sequence. */
    const Item *value;
} Entry;

struct Item {
    ItemKind kind;
    Span span;
    Symbol text; /* Of a scalar. */
    bool is_quoted;
    bool is_null; /* A scalar that is `~`, `null` or nothing at all. */
    VECTOR(Entry) entries;
    size_t weight; /* Its items, with aliases written out. */
};

typedef VECTOR(const Item *) ItemList;

/* NULL if there were errors. An empty file is a null. Aliases and `<<` are resolved. */
const Item *document_parse(Context *context, const Source *source);

/* Mappings are merged key by key; anything else is replaced. */
const Item *document_override(Context *context, const Item *earlier, const Item *later);

/* NULL if the key is absent. */
const Entry *document_find(const Item *mapping, const char *key);

/* "true" or "false", for any of YAML's spellings of a boolean; or NULL. */
const char *document_boolean(const Item *item);

/* An Item as JSON, for a value of this type, which may be NULL. Scalars are as described below. */
const char *document_json(Arena *arena, const Item *item, const Type *type);

/* An Item as the setting of a parameter of this type, which may be NULL: a scalar's text, or else JSON. In that a
 * scalar is a string, unless the type wants a Bool, or it is a number, `true`, `false` or null, has no quotes,
 * and is not wanted as a String. */
const char *document_setting(Arena *arena, const void *written, const Type *type);
