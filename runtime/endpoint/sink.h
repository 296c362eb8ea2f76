/* A sink: a file, standard output or a connection, in a format known only when the node starts. The node owns it,
 * and flushes it whenever no input waits. Slices are borrowed. Unless sio_sink_verbatim takes it, a row is written as
 *
 *     for CSV, a sio_cell_ call for each column; else the format's encoder, or JSON's, on sio_sink_writer(sink);
 *     sio_sink_end_row(sink);
 */
#pragma once

#include "runtime/core/writer.h"
#include "runtime/node/node.h"

typedef struct SioSink SioSink;

/* `uri` is the default, which --out overrides. */
SIO_API SioSink *sio_sink_create(SioNode *node, const char *name, const char *uri);

/* Call it for each input upstream on this node. Their origin decides whether a file is replaced or appended to. */
SIO_API void sio_sink_fed_by(SioSink *sink, SioInput *input);

/* For the CSV header, in order, named as csv.h says. By default there is a header if some name is a field's. */
SIO_API void sio_sink_add_column(SioSink *sink, const char *name);

/* Writes a String or Bytes as a whole row, if the format takes text as it is. Otherwise it returns false. */
SIO_API bool sio_sink_verbatim(SioSink *sink, SioSlice text);

/* A SioFormat. */
SIO_API int64_t sio_sink_format(const SioSink *sink);
SIO_API SioWriter *sio_sink_writer(SioSink *sink);
SIO_API void sio_sink_end_row(SioSink *sink);

SIO_API void sio_cell_empty(SioSink *sink);
SIO_API void sio_cell_int(SioSink *sink, int64_t value);
SIO_API void sio_cell_float(SioSink *sink, double value);
SIO_API void sio_cell_bool(SioSink *sink, bool value);
SIO_API void sio_cell_time(SioSink *sink, int64_t time);
SIO_API void sio_cell_string(SioSink *sink, SioSlice text);
SIO_API void sio_cell_bytes(SioSink *sink, SioSlice bytes);

/* Between these, write the value as JSON. A constructor without arguments comes out as its bare name. */
SIO_API SioWriter *sio_cell_begin_json(SioSink *sink);
SIO_API void sio_cell_end_json(SioSink *sink);
