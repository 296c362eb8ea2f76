/* The decoder of JSON: a cursor that reads one value of a type that its client knows, by the steps that codec.h
 * describes. Slices returned are owned. */
#pragma once

#include "runtime/core/text.h"
#include "runtime/core/writer.h"
#include "runtime/format/codec.h"
#include "runtime/format/json/usual_keys.h"
#include "runtime/format/time_syntax.h"

#include <string.h>

typedef struct SioJson SioJson;

/* For Json.decode: a cursor on borrowed text. Closing frees it, and returns what sio_json_finish does. */
SIO_API SioJson *sio_json_open(SioInstance *instance, SioSlice text);
SIO_API bool sio_json_close(SioInstance *instance, SioJson *json);

/* Whether the value was read without failure, and nothing follows it. If not, release what was read. */
SIO_API bool sio_json_finish(SioJson *json);
SIO_API bool sio_json_failed(const SioJson *json);

/* A number is an Int if it has neither a fraction nor an exponent. A cell that is not JSON is a String. */
SIO_API int64_t sio_json_kind(SioJson *json);

SIO_API int64_t sio_json_int(SioJson *json);
SIO_API double sio_json_float(SioJson *json);
SIO_API bool sio_json_bool(SioJson *json);
SIO_API int64_t sio_json_time(SioJson *json);
SIO_API SioSlice sio_json_string(SioInstance *instance, SioJson *json);
SIO_API SioSlice sio_json_bytes(SioInstance *instance, SioJson *json);

/* Checks a String that is not used, without copying it. */
SIO_API void sio_json_skip_string(SioJson *json);

/* Checks and passes over any value. */
SIO_API void sio_json_skip(SioJson *json);

/* Takes a null, a bare NaN, or what the source's `null=` names, if one is next. True after failure. The second is for
 * a number, a Bool or a Time, and also takes the strings that stand for a missing value (words.h). */
SIO_API bool sio_json_null(SioJson *json);
SIO_API bool sio_json_null_scalar(SioJson *json);

SIO_API void sio_json_begin_array(SioJson *json);
SIO_API bool sio_json_next_item(SioJson *json); /* False once it has taken the closing bracket. */
SIO_API void sio_json_next_part(SioJson *json);
SIO_API void sio_json_end_tuple(SioJson *json);

SIO_API void sio_json_begin_object(SioJson *json);
SIO_API bool sio_json_next_key(SioJson *json); /* False once it has taken the closing brace. */
SIO_API SioSlice sio_json_key(SioInstance *instance, SioJson *json);
SIO_API void sio_json_missing(SioJson *json, const char *field);

/* `memory` keeps the order and spelling of a record's keys. A field that has no key of its very name takes one that is
 * like it (words.h). */
SIO_API int64_t sio_json_next_field(SioInstance *instance, SioJson *json, SioJsonOrder **memory, size_t place,
                                    const char *names);

/* The same, with no memory. */
SIO_API int64_t sio_json_next_field_slowly(SioJson *json, const char *names);

/* The constructor's name becomes the key. */
SIO_API void sio_json_begin_constructor(SioJson *json);
SIO_API void sio_json_unknown_constructor(SioJson *json, const char *known);
SIO_API void sio_json_end_constructor(SioJson *json);

/* Whether the key just taken is this one. False after failure. */
SIO_API bool sio_json_key_is(const SioJson *json, const char *name, size_t size);

/* The rest is for readers that keep a cursor and report its failures. */

enum { SIO_JSON_DEPTH = 1000, SIO_JSON_PATH = 8 };

/* A type of record that a source's cursor has read. Its sets have a bit for each of the first fields. */
typedef struct SioJsonRecord {
    const char *names;
    const SioJsonOrder *order; /* Or NULL. */
    uint64_t seen, reported;
    struct SioJsonRecord *next;
} SioJsonRecord;

struct SioJson {
    SioSlice key; /* Its length is -1 after failure. */
    const char *next, *end;
    SioSpelling *spelling;
    SioWriter scratch; /* The last string that had escapes. */
    int depth;
    bool is_padded;     /* Whole words may be loaded from past the end, which no number or string runs on into. */
    bool is_first;      /* Nothing has been taken from the innermost array or object. */
    bool is_bare;       /* The constructor in hand was only a name, or the String that is next has no quotes. */
    bool is_cell;       /* The whole text may be a constructor's name, or the String of a Json, without quotes. */
    bool has_loose_key; /* Some key of the value is like a field's name, but is not that name. */
    SioJsonRecord *records;
    const char *objects[SIO_JSON_PATH]; /* Where the array or object at each depth begins. */
    const char *problem, *detail;
    SioSlice found;
    SioSlice path[SIO_JSON_PATH]; /* At each depth, the key as it was written; or no start, and the count of items. */
};

/* Points a cursor, which is zeroed but for its spelling or has been used before, at borrowed text. */
SIO_API void sio_json_reset(SioJson *json, SioSlice text);

/* Why the cursor failed and where, under the field `outer`, which may be "". */
SIO_API void sio_json_explain(const SioJson *json, const char *outer, char *message, size_t size);

/* Frees what a cursor that is part of something else holds. */
SIO_API void sio_json_release(SioJson *json);

/* Warns, once, of each Maybe field that no object has had so far. */
SIO_API void sio_json_warn_of_absence(SioJson *json);
