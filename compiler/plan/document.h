/* A YAML file as a tree in which everything knows its place. The context's arena owns it. */
#pragma once

#include "compiler/base/context.h"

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

/* As JSON. A scalar is a string, unless it is a number, `true`, `false` or null, and has no quotes. */
const char *document_json(Arena *arena, const Item *item);
