/* Maps the cells of a CSV row to columns: by the names in a header, by `columns=`, or in declared order. The CSV reader
 * owns the layout. */
#pragma once

#include "runtime/format/csv/cell.h"
#include "runtime/format/source_reader.h"

enum { SIO_TITLE_LINES = 32 };

typedef struct {
    SioColumn *column;   /* Its place is SIO_ABSENT if the source lacks it. */
    size_t found;        /* Its place by the last names that were tried. */
    size_t former_place; /* Before a header was tried. */
} SioField;

/* It owns its fields and their columns. */
typedef struct {
    SioField *fields;
    size_t count;
    SioDialect dialect;
    int has_header;      /* -1 if no option says. */
    const char *columns; /* The option, or NULL. */
    size_t named_width;  /* How many columns it names. */
    bool goes_by_names;  /* A header would place the fields. */
    bool is_typed;       /* Some field does not take just any text. */
    bool may_continue;   /* Rows without a header are laid out as those before them were. */
    bool has_rows;       /* Some have been read since the start of the file. */
    SioWriter header;    /* Its text; or nothing. */
    uint64_t names;      /* What sio_layout_sum_cells gives for it. */
    size_t width;        /* No cell from here on may be filled. */
    size_t fullest;      /* The most cells that a row has had, up to that. */
    SioRow row;          /* The current one. */
    SioWriter scratch;

    /* For header.c. */
    uint32_t title[SIO_TITLE_LINES]; /* Hashes of the last lines above the table. */
    uint64_t units;                  /* A hash of those under the first header. */
    size_t title_size;
    size_t tried_size; /* Of text in which no table was found. */
    bool has_commented_header;
    bool has_noted_comment, has_noted_units, has_noted_repeat;
} SioLayout;

/* How a row looks under the current layout. Data has typed cells that all parse. Names have words where values belong,
 * and an empty row has nothing there. */
typedef enum { SIO_ROW_SHORT, SIO_ROW_EMPTY, SIO_ROW_BAD, SIO_ROW_NAMES, SIO_ROW_TEXT, SIO_ROW_DATA } SioRowLook;

SIO_API void sio_layout_configure(SioLayout *layout, SioSource *source);

/* Sets where each field is found among the names in the row, and returns how many are. */
SIO_API size_t sio_layout_find_names(SioLayout *layout);
SIO_API void sio_layout_place_as_found(SioLayout *layout);

/* Around a trial of other places. */
SIO_API void sio_layout_save_places(SioLayout *layout);
SIO_API void sio_layout_restore_places(SioLayout *layout);

/* Forgets the header. */
SIO_API void sio_layout_place_in_order(SioLayout *layout);

/* Takes the row, which is on that line, as the header. It reports a column that is missing. */
SIO_API void sio_layout_take_header(SioLayout *layout, SioSource *source, int64_t line);

/* A hash of the current row's cells that does not depend on their order. */
SIO_API uint64_t sio_layout_sum_cells(const SioLayout *layout);

/* Stores the row as row `index` of the columns. Returns NULL, or what is wrong with `*field` or else the row. */
SIO_API const char *sio_layout_read_row(SioLayout *layout, size_t index, const SioField **field);

/* For a last row without a line end: whether its last value may be only the start of one. */
SIO_API bool sio_layout_is_cut_short(const SioLayout *layout);

/* For a cell that is not empty: whether it is a name or a unit, such as `m3/h` or `1/s`, rather than a value, even a
 * spoilt one such as `4o` or `$5`. */
SIO_API bool sio_is_word(SioSlice cell);

/* Both of these overwrite row 0 of the columns. The second lets the dialect learn from the row. */
SIO_API SioRowLook sio_layout_look(SioLayout *layout);
SIO_API void sio_layout_learn(SioLayout *layout);

/* Saves or restores the places of the fields. Those of another program are found again, by their names. */
SIO_API void sio_layout_keep(SioLayout *layout, SioSource *source, SioSnapshot *snapshot, bool is_known);

SIO_API void sio_layout_release(SioLayout *layout);
