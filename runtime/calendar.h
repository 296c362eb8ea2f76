/* Times as text. A time is nanoseconds since 1970, UTC. Operands are borrowed; a result is owned by the caller.
 *
 * Formats know %Y %y %m %d %e %j %H %I %M %S %f (decimals of a second) %p %b %B %a %A %s %z %Z %F %T and %%. */
#pragma once

#include "runtime/slice.h"

enum { SIO_TIME_SIZE = 32 };

/* The primitives. A time without %z is UTC. */
SIO_API bool sio_time_parse(SioSlice format, SioSlice text, int64_t *result);
SIO_API SioSlice sio_time_format(SioSlice format, int64_t time);

/* Writes RFC 3339 with 3, 6 or 9 decimals, in under SIO_TIME_SIZE bytes, and returns the end. */
SIO_API char *sio_print_time(char *out, int64_t time);
