/* InfluxDB's line protocol: MEASUREMENT,TAG=VALUE FIELD=VALUE TIMESTAMP. Each tag or field is a column, as csv.h names
 * them. A source owns its reader. */
#pragma once

#include "runtime/format/csv/csv.h"
#include "runtime/io/row.h"

/* It fills the columns of `batches`, and calls that back. */
SIO_API void sio_influx_create(SioSource *source, SioCsv *batches);

SIO_API const SioRowFormat *sio_influx_writer(void);
