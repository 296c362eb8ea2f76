/* A source: a file, a pipe or a connection. Its format is known only when the node starts, so the client offers
 * each one that suits the source's type: sio_csv_create and sio_jsonl_create for any type, and lines.h for a
 * String and for Bytes. A format that was not offered is refused with a message. The node owns the source. */
#pragma once

#include "runtime/node.h"
#include "runtime/slice.h"

typedef struct SioSource SioSource;

/* The callback owns the slice. */
typedef void SioOnText(void *context, SioSlice text);

/* `uri` is the default, which --in overrides. */
SIO_API SioSource *sio_source_create(SioNode *node, const char *name, const char *uri, void *context);
SIO_API SioInput *sio_source_input(SioSource *source);

/* Makes it a table, which is read to its end before the node's `start`, each time that the node starts. */
SIO_API void sio_source_make_table(SioSource *source);

/* For callbacks: the topic of the message in hand, or else the path, as an owned String. */
SIO_API SioSlice sio_source_topic(const SioSource *source);

/* Makes a regular file an error that suggests streamTimed. `place` is the time window's "file:line:column". */
SIO_API void sio_source_needs_times(SioSource *source, const char *place);

/* For callbacks: whether events have arrival times, and that of the value or whole batch in hand. */
SIO_API bool sio_source_is_timed(const SioSource *source);
SIO_API int64_t sio_source_time(const SioSource *source);

/* For a source with a streamTimed directly on it. Registering the callback allows `idle=` and `max_ahead=`. Once the
 * source has been silent for `idle=`, and then every 20 ms, it gives the nanoseconds of silence since the last call. */
typedef void SioOnIdle(void *context, int64_t advance);
SIO_API void sio_source_on_idle(SioSource *source, SioOnIdle *on_idle);

/* Says which row of a batch is about to be emitted, so that a report about it can give its line. */
SIO_API void sio_source_at_row(SioSource *source, size_t row);

/* These two are cheap, and are about the row in hand. The first gives false, having
 * rejected the row, if its time is more than `max_ahead=` after its arrival. The second remembers the row, for
 * reports of late values. */
SIO_API bool sio_source_admits(SioSource *source, int64_t time);
SIO_API void sio_source_moved_clock(SioSource *source);
