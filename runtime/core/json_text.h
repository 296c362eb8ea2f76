/* The encoder of JSON, as runtime/format/codec.h describes one. It writes no spaces. Slices are borrowed. */
#pragma once

#include "runtime/core/writer.h"

SIO_API void sio_write_int(SioWriter *writer, int64_t value);
SIO_API void sio_write_float(SioWriter *writer, double value);
SIO_API void sio_write_bool(SioWriter *writer, bool value);
SIO_API void sio_write_time(SioWriter *writer, int64_t time);
SIO_API void sio_write_string(SioWriter *writer, SioSlice text); /* Quoted and escaped, so also for keys. */
SIO_API void sio_write_bytes(SioWriter *writer, SioSlice bytes);
SIO_API void sio_write_null(SioWriter *writer);

SIO_API void sio_write_open(SioWriter *writer, bool is_object, int64_t count);
SIO_API void sio_write_separator(SioWriter *writer, int64_t index);
SIO_API void sio_write_colon(SioWriter *writer);
SIO_API void sio_write_close(SioWriter *writer, bool is_object);
