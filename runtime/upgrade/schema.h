/* The type of a value that is coded as on a link (wire.h), so that a node can read what another program wrote.
 *
 *     schema = ['"' name '"'] (scalar | opener schema* ')' | '^' number ';')
 *
 * A name is that of a field or a constructor, with `%XX` for awkward bytes. A number refers to an earlier schema of the
 * same text, counting from 0 in the order in which they begin. The caller frees what is parsed, which borrows the
 * text. */
#pragma once

#include "runtime/core/wire.h"

enum {
    SIO_SCHEMA_INT = 'i',
    SIO_SCHEMA_TIME = 't',
    SIO_SCHEMA_COUNT = 'n',
    SIO_SCHEMA_BOOL = 'b',
    SIO_SCHEMA_FLOAT = 'f',
    SIO_SCHEMA_STRING = 's',
    SIO_SCHEMA_BYTES = 'y',

    SIO_SCHEMA_TUPLE = '(',
    SIO_SCHEMA_RECORD = '{',
    SIO_SCHEMA_CHOICE = '|', /* Of several constructors, each of which is a named tuple. */
    SIO_SCHEMA_SINGLE = '&', /* Of one, which has no tag. */
    SIO_SCHEMA_LIST = '[',
    SIO_SCHEMA_SET = '<', /* Or a Map, as a set of pairs. */
    SIO_SCHEMA_MAYBE = '?',
    SIO_SCHEMA_SIZED = '~', /* A value after the count of its bytes. */
};

typedef struct SioSchema {
    const struct SioSchema *type;         /* Itself, or the one that it refers to; which has the kind and the parts. */
    const struct SioSchema *first, *next; /* Of the parts. */
    SioSlice name;
    size_t count;
    char kind;
    bool is_open, is_shared;
} SioSchema;

/* NULL if the text is not valid. */
SIO_API SioSchema *sio_schema_parse(const char *text);

/* Whether every value of the one has a meaning in the other. A record may lose fields and gain Maybe ones, a type may
 * gain constructors, and a value may become a Maybe. Fields and constructors go by their names. */
SIO_API bool sio_schema_fits(const char *from, const char *to);

/* Reads a value, and writes it in a schema that it fits. If `to` is NULL, it only passes over the value. */
SIO_API void sio_schema_convert(const SioSchema *from, const SioSchema *to, SioReader *reader, SioWriter *writer);
