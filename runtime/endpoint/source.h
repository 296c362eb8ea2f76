/* A source: a file, a pipe or a connection. Its format is known only when the node starts, so the client offers each
 * one that suits the source's type: sio_csv_create and sio_jsonl_create for any type, lines.h and text.h for a String,
 * and raw.h for Bytes. A format that was not offered is refused with a message. The node owns the source. */
#pragma once

#include "runtime/format/source_reader.h"

/* `uri` is the default, which --in overrides. */
SIO_API SioSource *sio_source_create(SioNode *node, const char *name, const char *uri, void *context);
SIO_API SioInput *sio_source_input(SioSource *source);

/* Makes it a table, which is read to its end before the node's `start`, each time that the node starts. */
SIO_API void sio_source_make_table(SioSource *source);

/* For callbacks: the topic of the current message, or else the path, as an owned String. */
SIO_API SioSlice sio_source_topic(SioInstance *instance, const SioSource *source);

/* For callbacks: whether the current message is one that an MQTT broker had retained. */
SIO_API bool sio_source_is_retained(const SioSource *source);

/* Makes a regular file an error that suggests streamTimed. `place` is the time window's "file:line:column". */
SIO_API void sio_source_needs_times(SioSource *source, const char *place);

/* For callbacks: whether events have arrival times, and that of the current value or whole batch. */
SIO_API bool sio_source_is_timed(const SioSource *source);
SIO_API int64_t sio_source_time(const SioSource *source);

/* Remembers the current row, for reports of late values. It is cheap. */
SIO_API void sio_source_moved_clock(SioSource *source);
