/* Fills a struct from a YAML mapping, by a table of its fields. Faults are reported to the context, whose arena owns
 * what is read. */
#pragma once

#include "compiler/catalog/quantity.h"
#include "compiler/catalog/yaml.h"

typedef struct Field Field;
typedef void FieldReader(Context *context, const Field *field, const Entry *entry, void *into);

/* What a field's value looks like, for the JSON Schema. */
typedef enum {
    FORM_TEXT,
    FORM_NAMES, /* One, or a list. */
    FORM_FLAG,
    FORM_QUANTITY,
    FORM_POSITIVE,
    FORM_COUNT,
    FORM_SIZES,
    FORM_ADDRESS,
    FORM_TRANSPORT,
    FORM_VERSION,
    FORM_SECTION,
    FORM_NAMED_SECTIONS,
    FORM_LIST_OF_SECTIONS,
} FieldForm;

struct Field {
    const char *key;
    FieldReader *read;
    FieldForm form;
    const char *description;
    size_t offset;
    Quantity quantity;
    const char *const *choices; /* Ended by NULL. */
    const char *suggestions;    /* The choices of an option, which only a node checks. Each is followed by a space. */
    int most;                   /* Of a count. */
    bool is_required;
    const Field *fields; /* Of a section; NULL if its keys are the user's. */
};

bool field_expect(Context *context, const Item *item, ItemKind kind, const char *what);
FieldReader field_read_quantity;
FieldReader field_read_positive;

/* Its place among the field's choices, or -1 after an error. */
int field_choose(Context *context, const Field *field, const Item *item);

/* The item, but spelt `true` or `false` if it is a boolean. */
const Item *field_plain_boolean(Context *context, const Item *item);

FieldReader field_read_text;
FieldReader field_read_flag;

/* One name stands for a list of one. */
FieldReader field_read_names;

FieldReader field_read_string;
const char *path_beside_catalog(Arena *arena, const Item *item, const char *path);
FieldReader field_read_path;

/* A list of words, or one text to be split as a shell would. */
FieldReader field_read_words;

FieldReader field_read_choices;

/* `fields` is ended by a NULL key. A null value leaves the default. */
void fields_read(Context *context, const Item *mapping, const char *what, const Field *fields, void *into);
