/* A cursor that reads one JSON value of a type that its client knows. Failure is sticky: after it every read gives
 * zero, an empty slice or false, so loops end, and the client asks once, at the end. Slices returned are owned.
 *
 *   Maybe   if (sio_json_null(json)) Nothing, else Just what follows
 *   list    sio_json_begin_array(json); while (sio_json_next_item(json)) read an item;
 *   tuple   sio_json_begin_array(json); for each part { sio_json_next_part(json); read it; } sio_json_end_tuple(json);
 *   record  sio_json_begin_object(json);
 *           for each field that sio_json_next_field gives, read it (the last of repeats wins) or sio_json_skip(json);
 *           then sio_json_missing(json, "ts") for each absent field that is not a Maybe
 *   Map     with String keys, an object: while (sio_json_next_key(json)) take sio_json_key(json) and read a value;
 *           else as a list of pairs
 *   data    sio_json_begin_constructor(json);
 *           if (sio_json_key_is(json, "Node", 4)) for each argument { sio_json_next_part(json); read it; }
 *           else sio_json_unknown_constructor(json, "Leaf, Node");
 *           sio_json_end_constructor(json);
 */
#pragma once

#include "runtime/slice.h"

#include <string.h>

typedef struct SioJson SioJson;

/* For Json.decode: a cursor on borrowed text. Closing frees it, and returns what sio_json_finish does. */
SIO_API SioJson *sio_json_open(SioSlice text);
SIO_API bool sio_json_close(SioJson *json);

/* Whether the value was read without failure, and nothing follows it. If not, release what was read. */
SIO_API bool sio_json_finish(SioJson *json);
SIO_API bool sio_json_failed(const SioJson *json);

SIO_API int64_t sio_json_int(SioJson *json);
SIO_API double sio_json_float(SioJson *json);
SIO_API bool sio_json_bool(SioJson *json);
SIO_API int64_t sio_json_time(SioJson *json);
SIO_API SioSlice sio_json_string(SioJson *json);
SIO_API SioSlice sio_json_bytes(SioJson *json);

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
SIO_API SioSlice sio_json_key(SioJson *json);
SIO_API void sio_json_missing(SioJson *json, const char *field);

/* The way through a record. It remembers the order and spelling of its keys in `*memory`: a pointer that
 * starts NULL, and is never freed. `names` has a `?` for a Maybe or else a dot, the name and a NUL for each field, and
 * `place` counts the calls for this object. Takes a key, and gives its field's number, or the number of fields if it is
 * unknown. A field that has no key of its very name takes one that is like it (words.h). */
typedef struct SioJsonOrder SioJsonOrder;
enum { SIO_NO_MORE_FIELDS = -1 };
SIO_API int64_t sio_json_next_field(SioJson *json, SioJsonOrder **memory, size_t place, const char *names);

/* The same, with no memory. */
SIO_API int64_t sio_json_next_field_slowly(SioJson *json, const char *names);

/* The constructor's name becomes the key. */
SIO_API void sio_json_begin_constructor(SioJson *json);
SIO_API void sio_json_unknown_constructor(SioJson *json, const char *known);
SIO_API void sio_json_end_constructor(SioJson *json);

/* Whether the key just taken is this one. False after failure. */
SIO_INLINE bool sio_json_key_is(const SioJson *json, const char *name, size_t size)
{
    const SioSlice *key = (const SioSlice *)json; /* A cursor starts with its key. */
    return key->length == (int64_t)size && memcmp(key->start, name, size) == 0;
}
