/* What a codec provides so that it can read and write values of any type. The compiler walks a type, once for the
 * interpreter and once for compiled code, and calls these functions under the prefixes that formats.def gives. A codec
 * therefore knows its own syntax, and nothing of types. It owns no memory here: slices given to an encoder are
 * borrowed, and those that a decoder returns are owned.
 *
 * A decoder is a cursor. Failure is sticky: after it every read gives zero, an empty slice or false, so loops end,
 * and the caller asks once, with `finish`.
 *
 *   Maybe   if (null) Nothing, else Just what follows; null_scalar also takes words for a missing number
 *   list    begin_array; while (next_item) read an item
 *   tuple   begin_array; for each part { next_part; read it } end_tuple
 *   record  begin_object; for each field that next_field gives, read it (the last of repeats wins) or skip;
 *           then `missing` for each absent field that is not a Maybe
 *   Map     with String keys: begin_object; while (next_key) take the key and read a value; else a list of pairs
 *   data    begin_constructor; if (key_is its name) for each argument { next_part; read it }
 *           else unknown_constructor; end_constructor
 *   Json    kind; unless that is null, read what it names: a Bool, an Int, a Float, a String, a list or a Map
 *
 * An encoder keeps no state but the writer, so the compiler can run it ahead of time on whatever is constant.
 *
 *   array   open; for each item { separator; write it } close
 *   object  open; for each member { separator; string; colon; write it } close
 *   data    its name as a string; or, with arguments, an object of that name and an array of them
 *   Json    null, or what its constructor holds */
#pragma once

#include "runtime/core/writer.h"

/* `next_field` takes a key, and gives its field's number, or the number of fields if it is unknown. `names` has a `?`
 * for a Maybe or else a dot, the name and a NUL for each field, and `place` counts the calls for this object. The
 * decoder may keep hints in `*memory`, which starts NULL and is freed with the instance. `next_field_slowly` has none.
 */
enum { SIO_NO_MORE_FIELDS = -1 };

/* What `kind` says is next, in the order of the constructors in stdlib/Json.sio. It takes a null, and nothing else. */
enum { SIO_NEXT_NULL, SIO_NEXT_BOOL, SIO_NEXT_INT, SIO_NEXT_FLOAT, SIO_NEXT_STRING, SIO_NEXT_ARRAY, SIO_NEXT_OBJECT };

/* X(codec, Cursor, shape, result, operation) for each function of a decoder. */
#define SIO_DECODER(X, codec, Cursor)                                                                                  \
    X(codec, Cursor, ASK, bool, finish)                                                                                \
    X(codec, Cursor, LOOK, bool, failed)                                                                               \
    X(codec, Cursor, ASK, int64_t, kind)                                                                               \
    X(codec, Cursor, ASK, int64_t, int)                                                                                \
    X(codec, Cursor, ASK, double, float)                                                                               \
    X(codec, Cursor, ASK, bool, bool)                                                                                  \
    X(codec, Cursor, ASK, int64_t, time)                                                                               \
    X(codec, Cursor, TAKE, SioSlice, string)                                                                           \
    X(codec, Cursor, TAKE, SioSlice, bytes)                                                                            \
    X(codec, Cursor, STEP, void, skip_string)                                                                          \
    X(codec, Cursor, STEP, void, skip)                                                                                 \
    X(codec, Cursor, ASK, bool, null)                                                                                  \
    X(codec, Cursor, ASK, bool, null_scalar)                                                                           \
    X(codec, Cursor, STEP, void, begin_array)                                                                          \
    X(codec, Cursor, ASK, bool, next_item)                                                                             \
    X(codec, Cursor, STEP, void, next_part)                                                                            \
    X(codec, Cursor, STEP, void, end_tuple)                                                                            \
    X(codec, Cursor, STEP, void, begin_object)                                                                         \
    X(codec, Cursor, ASK, bool, next_key)                                                                              \
    X(codec, Cursor, TAKE, SioSlice, key)                                                                              \
    X(codec, Cursor, MATCH, bool, key_is)                                                                              \
    X(codec, Cursor, RECALL, int64_t, next_field)                                                                      \
    X(codec, Cursor, FIND, int64_t, next_field_slowly)                                                                 \
    X(codec, Cursor, REPORT, void, missing)                                                                            \
    X(codec, Cursor, STEP, void, begin_constructor)                                                                    \
    X(codec, Cursor, REPORT, void, unknown_constructor)                                                                \
    X(codec, Cursor, STEP, void, end_constructor)

/* The parameters of each shape. A cursor's memory is of the type `CursorOrder`. */
/* NOLINTBEGIN(bugprone-macro-parentheses): these are types. */
#define SIO_PARAMETERS_STEP(Cursor) Cursor *
#define SIO_PARAMETERS_ASK(Cursor) Cursor *
#define SIO_PARAMETERS_LOOK(Cursor) const Cursor *
#define SIO_PARAMETERS_TAKE(Cursor) SioInstance *, Cursor *
#define SIO_PARAMETERS_MATCH(Cursor) const Cursor *, const char *, size_t
#define SIO_PARAMETERS_RECALL(Cursor) SioInstance *, Cursor *, Cursor##Order **, size_t, const char *
#define SIO_PARAMETERS_FIND(Cursor) Cursor *, const char *
#define SIO_PARAMETERS_REPORT(Cursor) Cursor *, const char *
/* NOLINTEND(bugprone-macro-parentheses) */

/* X(codec, operation, parameters...) for each function of an encoder. `open` is told whether it is an object and how
 * many items it has, `separator` how many have gone before, and `close` whether it is an object. */
#define SIO_ENCODER(X, codec)                                                                                          \
    X(codec, int, SioWriter *, int64_t)                                                                                \
    X(codec, float, SioWriter *, double)                                                                               \
    X(codec, bool, SioWriter *, bool)                                                                                  \
    X(codec, time, SioWriter *, int64_t)                                                                               \
    X(codec, string, SioWriter *, SioSlice)                                                                            \
    X(codec, bytes, SioWriter *, SioSlice)                                                                             \
    X(codec, null, SioWriter *)                                                                                        \
    X(codec, open, SioWriter *, bool, int64_t)                                                                         \
    X(codec, separator, SioWriter *, int64_t)                                                                          \
    X(codec, colon, SioWriter *)                                                                                       \
    X(codec, close, SioWriter *, bool)
