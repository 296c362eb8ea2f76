/* Reads a source as a sequence of CBOR items (RFC 8742), and calls back as jsonl.h describes. The source owns the
 * reader. */
#pragma once

#include "runtime/format/cbor/cbor.h"
#include "runtime/format/csv/csv.h"

typedef void SioOnCbor(void *context, SioCbor *cbor);

/* Unless the source's type `is_array`, an array holds several rows. */
SIO_API void sio_cbor_create(SioSource *source, SioOnCbor *on_row, bool is_array, SioCsv *batches);
