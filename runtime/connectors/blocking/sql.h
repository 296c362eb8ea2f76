/* What SQL databases share: the options, matching a sink's fields to the columns of its table, the parts of statements
 * that name those, and the CSV that the rows of a query become. A connection owns its SioSql. Only names go into
 * statements, and always in quotes. */
#pragma once

#include "runtime/connectors/blocking/blocking.h"
#include "runtime/format/cell_writer.h"

/* Where a database keeps the id of the last row that each sink has stored. */
#define SIO_SQL_POSITIONS "sio_positions"
#define SIO_SQL_POSITION_COLUMNS "(sink BIGINT PRIMARY KEY, table_name TEXT, last_row BIGINT)"

/* Its strings are borrowed. */
typedef struct {
    const char *name, *type;
    unsigned takes; /* A bit for each SIO_COLUMN_ kind that it holds without change. */
    bool refuses_null, has_default;
} SioSqlColumn;

typedef struct {
    char *column; /* Its name in the table, once that is known. */
    bool is_key;
} SioSqlField;

typedef struct {
    SioBlocking client;
    const char *table;
    SioWriter name;      /* The table's, in quotes, with a NUL after it. */
    size_t schema_size;  /* Of the part of that which names its schema. */
    SioSqlField *fields; /* Beside the connection's columns. */
    bool has_key;
    SioWriter text; /* The statement being made, or the rows of a query. */
    SioCellWriter cells;
} SioSql;

/* If it `has_schemas`, a dot in table= ends the name of one. */
SIO_API void sio_sql_configure(SioSql *sql, bool has_schemas);
SIO_API void sio_sql_release(SioSql *sql);

/* Makes a statement from a template, in `text`, and returns it. In the template
 *
 *     @t is the table, and @p the table of positions
 *     @c is its columns, @k those of the key, and @v a `?` for each column
 *     @d defines the columns and the key, with `types` for the SIO_COLUMN_ kinds
 *     @u is the clause that makes an INSERT an upsert, if there is a key */
SIO_API const char *sio_sql_statement(SioSql *sql, const char *template, const char *const *types);

/* Finds each field's column. Unless they all fit, the outcome's reason names each that does not. */
SIO_API SioOutcome sio_sql_match(SioSql *sql, const SioSqlColumn *columns, size_t count, const char *const *types);

/* Puts a failure to set up the table in sio's terms, where it can. Returns the outcome. */
SIO_API SioOutcome sio_sql_explain(SioSql *sql, SioOutcome outcome);

/* For a source: gives its query. Then write the names of the columns and each row to `cells`, ending each of those with
 * sio_sql_end_row, and finish with sio_sql_end_query. */
SIO_API const char *sio_sql_begin_query(SioSql *sql);
SIO_API SioOutcome sio_sql_end_row(SioSql *sql);
SIO_API void sio_sql_end_query(SioSql *sql);
