/* The formats, the connectors and the options of a URI, as formats.def, connectors.def and options.def declare them.
 * The runtime and the compiler both ask here. Everything is static. */
#pragma once

#include "runtime/core/slice.h"

#define SIO_UNWRAP(...) __VA_ARGS__

/* Formats */

typedef enum {
#define COLUMN_FORMAT(id, ...) SIO_FORMAT_##id,
#define ROW_FORMAT(id, ...) SIO_FORMAT_##id,
#define CODEC_FORMAT(id, ...) SIO_FORMAT_##id,
#define TEXT_FORMAT(id, ...) SIO_FORMAT_##id,
#include "runtime/io/formats.def"
    SIO_FORMAT_COUNT
} SioFormat;

typedef enum { SIO_ROWS_ANY, SIO_ROWS_STRING, SIO_ROWS_BYTES } SioRowType;

/* What becomes of a run of NULs within a line. */
typedef enum { SIO_NULS_SPOIL_ROW, SIO_NULS_END_ROW, SIO_NULS_ARE_TEXT } SioNuls;

typedef struct {
    const char *name, *extensions;
    SioRowType rows;
    unsigned feature; /* That a node needs to read it; or 0. */
    bool has_lines;   /* Otherwise a row is a whole file or message. */
    bool has_header;
    char opens_long_row; /* A row that has this character may go on past its line. */
    SioNuls nuls;
    bool is_binary;
    bool is_optional; /* A node holds it only if a URI or the catalog asks for it. */
    /* For HTTP. Without the first it is plain text, and without the second a batch has the first. */
    const char *media_type, *media_type_of_batch;
    bool is_sent_in_batches;
} SioFormatTraits;

SIO_API const SioFormatTraits *sio_format_traits(SioFormat format);

/* What follows the last dot of a path, before any .gz; or nothing. */
SIO_API SioSlice sio_path_extension(SioSlice path);
SIO_API bool sio_path_is_compressed(SioSlice path);

/* Whether a sink with this path needs the connector file_set. A ${VAR} is not a {field}. */
SIO_API bool sio_path_is_file_set(SioSlice path);

/* Options */

typedef enum {
    SIO_OPTION_TEXT,
    SIO_OPTION_FLAG,
    SIO_OPTION_CHOICE,
    SIO_OPTION_LIST,        /* Of words between commas. */
    SIO_OPTION_REPEATED,    /* It may be given more than once. */
    SIO_OPTION_TIME_FORMAT, /* Its own `%` codes need no escape. */
    SIO_OPTION_SQL,
    SIO_OPTION_READ_FILE,
    SIO_OPTION_WRITTEN_FILE,
    SIO_OPTION_SECRET_FILE,
} SioOptionType;

/* What a URI is used for. The last is not a use, but flags the options of a serial line. */
typedef enum { SIO_USE_SOURCE = 1, SIO_USE_SINK = 2, SIO_USE_LINK = 4, SIO_USE_STATE = 8, SIO_USE_SERIAL = 16 } SioUse;

/* A list of them ends with one that has no name. */
typedef struct {
    const char *name;
    SioOptionType type;
    unsigned uses;
    const char *choices;     /* Each followed by a space; or NULL. */
    const char *description; /* NULL in a node. */
} SioOption;

/* Connectors */

typedef enum {
#define CONNECTOR(name, ...) SIO_CONNECTOR_##name,
#include "runtime/io/connectors.def"
    SIO_CONNECTOR_COUNT
} SioConnectorId;

typedef struct {
    const char *name;
    const char *schemes; /* Each followed by a space. */
    const SioOption *options;
    bool has_messages; /* Each stands alone, and a sink sends one for each row. */
    /* Each message, if it has any, is like a whole file. A sink gives it each row as that would be in a file. */
    bool has_documents;
    bool is_database;     /* It takes typed rows (row.h), and gives CSV. */
    bool is_url;          /* Its query is the server's, so its options follow a `#`. */
    bool has_path;        /* What follows its scheme is a file's path, */
    bool has_serial_path; /* or a device's if it starts with a slash. */
    bool only_reads;
    bool is_one_table; /* After a restart, CSV without a header has the columns that it had before. */
    bool takes_dotted_options;
    char topic_separator; /* 0 unless it is a broker, which can carry links. */
    bool has_partitions;
    bool loses_unread_input; /* Nothing makes the other end wait. */
    /* For the planner: the memory that its library takes on a node, and the most that each sink's buffers do. */
    unsigned library_kb, buffer_kb;
} SioConnectorTraits;

SIO_API const SioConnectorTraits *sio_connector_traits(SioConnectorId connector);

/* That of files for an empty scheme, and SIO_CONNECTOR_COUNT for an unknown one. */
SIO_API SioConnectorId sio_connector_of_scheme(SioSlice scheme);

/* The connector that serves a path of that scheme's: its own, unless the path is a set of files or a recording. */
SIO_API SioConnectorId sio_connector_of_path(SioConnectorId scheme, SioUse use, SioSlice path);

/* That of an endpoint without format=. */
SIO_API SioFormat sio_default_format(SioConnectorId connector, SioSlice path);

/* Gives each option that serves that use with that connector in turn, starting from an index of 0; and then NULL. */
SIO_API const SioOption *sio_next_option(SioConnectorId connector, SioUse use, size_t *index);

/* In any letter case; or NULL. */
SIO_API const SioOption *sio_find_option(SioConnectorId connector, SioUse use, SioSlice name);
