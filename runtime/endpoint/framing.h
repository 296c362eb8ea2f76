/* Framing: passes a source's text to the reader of its format, and keeps the incomplete last row. It ensures that no
 * one row can block the others, by its length, by a quote that is never closed, or by crashing the program. The source
 * owns the text. */
#pragma once

#include "runtime/format/source_reader.h"

/* The last `fresh` bytes of the text are new. */
SIO_API void sio_source_deliver(SioSource *source, size_t fresh, bool is_last);

/* A stray quote or brace opens a row that takes in the lines after it. This reads them as at the end of a file, where
 * the stray costs only its own line. */
SIO_API void sio_source_close_open_lines(SioSource *source);

/* After each read from a connection: does that for a row that stays open. A writer with a buffer may pause within a
 * row, but then finishes it with the next that it writes. */
SIO_API void sio_source_watch_open_row(SioSource *source);

/* The next text starts a new file or message. */
SIO_API void sio_source_start_afresh(SioSource *source);
