/* The values of one field for a batch of rows, as the parsers leave them. The reader owns it. */
#pragma once

#include "runtime/core/slice.h"
#include "runtime/io/row.h"

enum { SIO_BATCH_ROWS = 256 };

typedef struct {
    union {
        int64_t ints[SIO_BATCH_ROWS];
        double floats[SIO_BATCH_ROWS];
        const char *starts[SIO_BATCH_ROWS];
    };
    uint32_t lengths[SIO_BATCH_ROWS];
    bool is_present[SIO_BATCH_ROWS];
    const char *name;
    int64_t kind;
    size_t place; /* Of its cell in a row. */
    bool is_optional, is_used;
} SioColumn;

/* Only for an optional column. A cell that is not present has no value. */
SIO_INLINE bool sio_column_is_present(const SioColumn *column, size_t row)
{
    return column->is_present[row];
}

/* An Int or a Time. */
SIO_INLINE int64_t sio_column_int(const SioColumn *column, size_t row)
{
    return column->ints[row];
}

SIO_INLINE double sio_column_float(const SioColumn *column, size_t row)
{
    return column->floats[row];
}

SIO_INLINE bool sio_column_bool(const SioColumn *column, size_t row)
{
    return column->ints[row] != 0;
}

/* A String or Bytes that dies with the batch, so no part of it may be kept. */
SIO_INLINE SioSlice sio_column_view(const SioColumn *column, size_t row)
{
    return sio_slice_literal(column->starts[row], column->lengths[row]);
}

/* An owned String or Bytes. */
SIO_INLINE SioSlice sio_column_text(SioInstance *instance, const SioColumn *column, size_t row)
{
    return sio_slice_from_bytes(instance, column->starts[row], column->lengths[row]);
}
