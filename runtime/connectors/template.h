/* Text with {fields} of a row in it, such as a topic or a path. Fields are taken from the row's JSON. The caller owns
 * the writers. */
#pragma once

#include "runtime/core/writer.h"

/* Appends a field's text, made safe for its place. */
typedef void SioEscape(SioWriter *writer, SioSlice text);

/* Replaces what `filled` holds. `{pos.lat}` gives that field as `show` does, but a String without its quotes; and
 * `{at:%F}` gives a Time in that format, which is not escaped. `escape` may be NULL. False if the row lacks a field,
 * and `filled` then holds the message for that, with a NUL after it. */
SIO_API bool sio_template_fill(SioInstance *instance, const char *template, SioSlice row, SioEscape *escape,
                               SioWriter *filled);

/* Percent-encodes control characters, and the `special` ones. */
SIO_API void sio_write_percent_encoded(SioWriter *writer, SioSlice text, const char *special);
