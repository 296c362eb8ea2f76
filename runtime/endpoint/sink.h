/* A sink: a file, standard output or a connection, in a format known only when the node starts. The node owns it,
 * and flushes it whenever no input waits. Slices are borrowed. Unless sio_sink_verbatim takes it, a row is written as
 *
 *     for CSV, a sio_cell_ call on sio_sink_cells(sink) for each column;
 *     else the format's encoder, or JSON's, on sio_sink_writer(sink);
 *     sio_sink_end_row(sink);
 *
 * Before either, if sio_sink_wants_fields(sink), the row is written as JSON to sio_sink_fields(sink).
 */
#pragma once

#include "runtime/format/cell_writer.h"
#include "runtime/node/node.h"

typedef struct SioSink SioSink;

/* `uri` is the default, which --out overrides. */
SIO_API SioSink *sio_sink_create(SioNode *node, const char *name, const char *uri);

/* Call it for each input upstream on this node. Their origin decides whether a file is replaced or appended to. */
SIO_API void sio_sink_fed_by(SioSink *sink, SioInput *input);

/* For the CSV header, in order, named as csv.h says. By default there is a header if some name is a field's. */
SIO_API void sio_sink_add_column(SioSink *sink, const char *name, int64_t kind, bool is_optional);

/* Lets it have an optional format. `writer` is NULL unless that is a ROW_FORMAT. */
SIO_API void sio_sink_add_format(SioSink *sink, int64_t format, const SioRowFormat *writer);

/* Whether its URI has {fields}, and its format is not the JSON that those are taken from. */
SIO_API bool sio_sink_wants_fields(const SioSink *sink);
SIO_API SioWriter *sio_sink_fields(SioSink *sink);

/* Writes a String or Bytes as a whole row, if the format takes text as it is. Otherwise it returns false. */
SIO_API bool sio_sink_verbatim(SioSink *sink, SioSlice text);

/* A SioFormat. It is CSV for whatever takes cells. */
SIO_API int64_t sio_sink_format(const SioSink *sink);
SIO_API SioWriter *sio_sink_writer(SioSink *sink);
SIO_API SioCellWriter *sio_sink_cells(SioSink *sink);
SIO_API void sio_sink_end_row(SioSink *sink);
