/* Shows the values that operators emit. Each operator has a flag, which is off until someone asks for it, and generated
 * code writes a value only while that is on. A tap is printed to standard error, or sent to a caller on the Unix socket
 * of --socket. The node owns it all.
 *
 * A caller sends one line. For `metrics` it gets the text of /metrics. For `tap NAME` it gets `ok` and then a line of
 * JSON for each value; or else `unknown`, and a line for each name that there is. */
#pragma once

#include "runtime/core/writer.h"
#include "runtime/node/node.h"

typedef struct SioTaps SioTaps;

/* Gives the node the flags --socket and --tap. Call it before any other component is made. */
SIO_API SioTaps *sio_taps_create(SioNode *node);

/* Several names may share a flag. One that `is_printed` is on from the start, and loses nothing. */
SIO_API void sio_taps_add(SioTaps *taps, const char *name, bool *is_on, bool is_printed);

/* A value is written between these two, as JSON. */
SIO_API SioWriter *sio_tap_begin(SioTaps *taps, bool is_timed, int64_t time);
SIO_API void sio_tap_end(SioTaps *taps, bool *is_on);
