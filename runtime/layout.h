/* Works out how a CSV source is laid out from its first rows: the delimiter, the header, which cell feeds which
 * column, the decimal mark, and the order of day and month. */
#pragma once

#include "runtime/cell.h"
#include "runtime/format.h"

typedef struct {
    SioColumn *column;
    size_t place; /* Of its cell in a row; SIO_ABSENT if the source lacks it. */
    size_t former_place;
} SioField;

/* It owns its fields and their columns. */
typedef struct {
    SioField *fields;
    size_t count;
    SioDialect dialect;
    int has_header;      /* -1 if no option says. */
    const char *columns; /* The option, or NULL. */
    bool may_continue;   /* Rows without a header are laid out as those before them were. */
    SioWriter header;    /* The row by which the fields were last placed; or nothing. */
    SioRow row;
    SioWriter scratch;
} SioLayout;

SIO_API void sio_layout_configure(SioLayout *layout, SioSource *source);

/* Moves `*next` to the first row of data. False if it needs more text, or has stopped the node. */
SIO_API bool sio_layout_detect(SioLayout *layout, SioSource *source, const char **next, const char *end, bool is_last);

/* Stores the layout's row as row `index` of the columns. Returns NULL, or what is wrong with `*field`. */
SIO_API const char *sio_layout_read_row(SioLayout *layout, size_t index, const SioField **field);

/* Saves or restores the places of the fields. Those of another program are found again, by their names. */
SIO_API void sio_layout_keep(SioLayout *layout, SioSource *source, SioStore *store, bool is_known);

SIO_API void sio_layout_release(SioLayout *layout);
