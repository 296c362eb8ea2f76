/* Writes typed rows in the line protocol, as a SioRowFormat does. */
#pragma once

#include "runtime/io/row.h"

SIO_API void *sio_influx_configure_writer(const SioEndpoint *endpoint, const SioRowColumns *columns, const char *sink);
SIO_API const char *sio_influx_write(void *state, SioWriter *writer, SioSlice row);
