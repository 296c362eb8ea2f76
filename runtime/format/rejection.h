/* A source's bad rows, which it counts, reports and keeps in the file that `rejects=` names. On a live source nothing
 * that depends on a row stops the node, unless `on_error=stop` asks for that. */
#pragma once

#include "runtime/format/source_reader.h"

/* For a row of the current text. `row` is without its line end. */
SIO_API void sio_source_reject(SioSource *source, int64_t line, SioSlice row, const char *problem);

/* Stops the node, for a fault that is not in one row. */
SIO_API void sio_source_fail(SioSource *source, int64_t line, const char *problem);

/* The hooks of its SioInput. */
SIO_API SioInputRow sio_source_row_in_hand(const SioInput *input);
SIO_API int64_t sio_source_clock_line(const SioInput *input);
SIO_API void sio_source_reject_row(SioInput *input, SioInputRow row, const char *problem);
