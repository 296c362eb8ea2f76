/* Writes values as JSON. Slices are borrowed. `show` of a pair of an Int and a String is
 *
 *     SioWriter *writer = sio_writer_create(instance);
 *     sio_write_literal(writer, "[", 1), sio_write_int(writer, first), sio_write_literal(writer, ",", 1);
 *     sio_write_string(writer, second), sio_write_literal(writer, "]", 1);
 *     return sio_writer_finish(writer);
 *
 * JSON is written without spaces. `()` is `[]`. */
#pragma once

#include "runtime/core/writer.h"

SIO_API void sio_write_int(SioWriter *writer, int64_t value);
SIO_API void sio_write_float(SioWriter *writer, double value);
SIO_API void sio_write_bool(SioWriter *writer, bool value);
SIO_API void sio_write_time(SioWriter *writer, int64_t time);
SIO_API void sio_write_string(SioWriter *writer, SioSlice text); /* Quoted and escaped, so also for keys. */
SIO_API void sio_write_bytes(SioWriter *writer, SioSlice bytes);
