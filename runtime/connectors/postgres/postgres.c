/* A batch is one transaction. Its rows go by COPY; or for an upsert as one JSON parameter, since COPY has no clause for
 * conflicts. After any failure that is not a row's the session is ended, and the next one checks the table again.
 * Settings are made for each transaction, which also works through a pool of connections. */
#include "runtime/connectors/postgres/postgres.h"

#include "runtime/connectors/postgres/postgres_client.h"
#include "runtime/core/arithmetic.h"
#include "runtime/core/json_text.h"
#include "runtime/core/number.h"
#include "runtime/core/text.h"
#include "runtime/io/connector_registry.h"
#include "runtime/posix/host.h"

#include <stdlib.h>

#ifndef SIO_LACKS_LIBRARY

enum { SIO_COPY_PIECE = 32 * 1024 };

static const char *const sio_postgres_types[] = {
    "bigint", "double precision", "boolean", "timestamptz", "text", "bytea", "jsonb"};

static SioOutcome sio_postgres_do(SioPostgres *postgres, const char *template)
{
    return sio_postgres_run(postgres, sio_sql_statement(&postgres->sql, template, sio_postgres_types), 0, NULL);
}

/* The table */

/* By the category of a type, and the name of the one that it is a domain over, or else its own. */
static unsigned sio_postgres_kinds_of(char category, const char *name)
{
    SioSlice type = sio_text_of(name);
    if (category == 'N')
        return 1U << SIO_COLUMN_INT | (sio_text_among(type, "float4 float8 numeric ") >= 0) << SIO_COLUMN_FLOAT;
    if (category == 'S')
        return 1U << SIO_COLUMN_STRING | 1U << SIO_COLUMN_JSON;
    int64_t kind = category == 'B'                                       ? SIO_COLUMN_BOOL
                   : sio_text_among(type, "timestamptz timestamp ") >= 0 ? SIO_COLUMN_TIME
                   : sio_text_among(type, "bytea ") >= 0                 ? SIO_COLUMN_BYTES
                   : sio_text_among(type, "json jsonb ") >= 0            ? SIO_COLUMN_JSON
                                                                         : SIO_COLUMN_STRING;
    return category == 'A' ? 0 : 1U << kind;
}

/* It has no rows if there is no such table. */
static SioOutcome sio_postgres_describe(SioPostgres *postgres, const char *table)
{
    static const char query[] =
        "SELECT attname, format_type(atttypid, atttypmod), own.typcategory, coalesce(base.typname, own.typname), "
        "attnotnull, atthasdef OR attidentity <> '' FROM pg_attribute JOIN pg_type own ON own.oid = atttypid "
        "LEFT JOIN pg_type base ON base.oid = own.typbasetype "
        "WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped ORDER BY attnum";
    return sio_postgres_run(postgres, query, 1, (const char *[]){sio_sql_statement(&postgres->sql, table, NULL)});
}

/* It looks first, since CREATE TABLE IF NOT EXISTS needs the right to create even if the table is there. */
static SioOutcome sio_postgres_find_or_create(SioPostgres *postgres, const char *table, const char *create)
{
    SioOutcome outcome = sio_postgres_describe(postgres, table);
    if (outcome || sio_postgres_row_count(postgres) > 0)
        return outcome;
    outcome = sio_postgres_do(postgres, create);
    return outcome ? outcome : sio_postgres_describe(postgres, table);
}

static SioOutcome sio_postgres_match(SioPostgres *postgres)
{
    int count = sio_postgres_row_count(postgres);
    SioSqlColumn *columns = sio_allocate_zeroed(((size_t)count + 1) * sizeof *columns);
    for (int row = 0; row < count; row++)
        columns[row] = (SioSqlColumn){
            sio_postgres_value(postgres, row, 0), sio_postgres_value(postgres, row, 1),
            sio_postgres_kinds_of(*sio_postgres_value(postgres, row, 2), sio_postgres_value(postgres, row, 3)),
            *sio_postgres_value(postgres, row, 4) == 't', *sio_postgres_value(postgres, row, 5) == 't'};
    SioOutcome outcome = sio_sql_match(&postgres->sql, columns, (size_t)count, sio_postgres_types);
    free(columns);
    return outcome;
}

/* Rows */

/* The server keeps microseconds, and would round the last instant of a day into the next. */
static SioCell sio_postgres_get(SioReader *row, int64_t kind)
{
    SioCell cell = sio_row_get(row, kind);
    if (kind == SIO_COLUMN_TIME)
        cell.integer = sio_saturating_add(cell.integer, -sio_mod(cell.integer, 1000));
    return cell;
}

static void sio_postgres_write_hex(SioWriter *writer, const char *start, SioSlice bytes)
{
    sio_write_text(writer, sio_text_of(start));
    for (int64_t index = 0; index < bytes.length; index++) {
        unsigned char byte = (unsigned char)bytes.start[index];
        sio_write_literal(writer, (char[]){"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]}, 2);
    }
}

static void sio_postgres_write_escaped(SioWriter *writer, SioSlice text)
{
    char *out = sio_writer_reserve(writer, 2 * (size_t)text.length);
    for (int64_t index = 0; index < text.length; index++) {
        char byte = text.start[index], letter = (char)(byte == '\n'   ? 'n'
                                                       : byte == '\r' ? 'r'
                                                       : byte == '\t' ? 't'
                                                                      : byte);
        if (byte == '\\' || letter != byte)
            *out++ = '\\';
        *out++ = letter;
    }
    sio_writer_commit(writer, out);
}

static void sio_postgres_write_line(SioWriter *writer, const SioRowColumns *columns, SioSlice row)
{
    SioReader cells = sio_row_reader(row);
    for (size_t index = 0; index < columns->count; index++) {
        int64_t kind = columns->items[index].kind;
        SioCell cell = sio_postgres_get(&cells, kind);
        if (!cell.is_present)
            sio_write_literal(writer, "\\N", 2);
        else if (kind == SIO_COLUMN_BYTES)
            sio_postgres_write_hex(writer, "\\\\x", cell.text);
        else if (kind >= SIO_COLUMN_STRING)
            sio_postgres_write_escaped(writer, cell.text);
        else
            sio_row_write_cell(writer, kind, cell);
        sio_write_byte(writer, index + 1 < columns->count ? '\t' : '\n');
    }
}

static SioOutcome sio_postgres_insert(SioPostgres *postgres, const SioBatchRow *rows, size_t count)
{
    SioWriter *data = &postgres->data;
    SioOutcome outcome = sio_postgres_do(postgres, "COPY @t (@c) FROM STDIN");
    if (outcome)
        return outcome;
    for (const SioBatchRow *row = rows; row < rows + count;) {
        for (data->size = 0; row < rows + count && data->size < SIO_COPY_PIECE; row++)
            sio_postgres_write_line(data, &postgres->sql.client.connection.columns, row->payload);
        sio_postgres_copy(postgres, sio_writer_text(data));
    }
    return sio_postgres_end_copy(postgres);
}

static void sio_postgres_write_member(SioWriter *writer, int64_t kind, SioCell cell)
{
    if (!cell.is_present) {
        sio_write_null(writer);
    } else if (kind == SIO_COLUMN_STRING) {
        sio_write_string(writer, cell.text);
    } else if (kind == SIO_COLUMN_JSON) {
        sio_write_text(writer, cell.text);
    } else {
        sio_write_byte(writer, '"');
        if (kind == SIO_COLUMN_BYTES)
            sio_postgres_write_hex(writer, "\\\\x", cell.text);
        else
            sio_row_write_cell(writer, kind, cell);
        sio_write_byte(writer, '"');
    }
}

/* One statement may not change a row twice, so of the rows with one key only the last is taken. */
static SioOutcome sio_postgres_upsert(SioPostgres *postgres, const SioBatchRow *rows, size_t count)
{
    static const char template[] =
        "INSERT INTO @t (@c) SELECT DISTINCT ON (@k) @c FROM json_array_elements($1) WITH ORDINALITY "
        "AS given(\"sio row\", \"sio place\"), json_populate_record(NULL::@t, \"sio row\") ORDER BY @k, \"sio place\" "
        "DESC @u";
    const SioRowColumns *columns = &postgres->sql.client.connection.columns;
    SioWriter *data = &postgres->data;
    data->size = 0;
    sio_write_byte(data, '[');
    for (size_t place = 0; place < count; place++) {
        SioReader cells = sio_row_reader(rows[place].payload);
        sio_write_separator(data, (int64_t)place);
        for (size_t index = 0; index < columns->count; index++) {
            sio_write_byte(data, index > 0 ? ',' : '{');
            sio_write_string(data, sio_text_of(postgres->sql.fields[index].column));
            sio_write_colon(data);
            sio_postgres_write_member(data, columns->items[index].kind,
                                      sio_postgres_get(&cells, columns->items[index].kind));
        }
        sio_write_byte(data, '}');
    }
    sio_write_literal(data, "]", sizeof "]");
    return sio_postgres_run(postgres, sio_sql_statement(&postgres->sql, template, NULL), 1,
                            (const char *[]){data->start});
}

/* There is always a savepoint, at the last rows that went in. */
static SioOutcome sio_postgres_send(SioBatchSink *sink, const SioBatchRow *rows, size_t count)
{
    SioPostgres *postgres = (SioPostgres *)sink;
    SioOutcome outcome = (postgres->sql.has_key ? sio_postgres_upsert : sio_postgres_insert)(postgres, rows, count);
    if (outcome > SIO_CALL_BAD_ROWS)
        return outcome;
    return sio_postgres_do(postgres, outcome ? "ROLLBACK TO sio" : "RELEASE sio; SAVEPOINT sio") ? SIO_CALL_DOWN
                                                                                                 : outcome;
}

/* Transactions */

/* Sets the sink's position if `last_row` is not negative. Either way it locks that and gives it, so it waits for the
 * transaction of an earlier session that may yet commit. */
static SioOutcome sio_postgres_use_position(SioPostgres *postgres, int64_t *last_row)
{
    static const char template[] =
        "INSERT INTO @p AS old VALUES ($1, $2, $3) ON CONFLICT (sink) DO UPDATE SET table_name = excluded.table_name, "
        "last_row = CASE WHEN excluded.last_row < 0 THEN old.last_row ELSE excluded.last_row END RETURNING last_row";
    char own[SIO_NUMBER_SIZE], last[SIO_NUMBER_SIZE];
    *sio_print_int(own, postgres->sql.client.sink.own_id) = '\0';
    *sio_print_int(last, *last_row) = '\0';
    SioOutcome outcome = sio_postgres_run(postgres, sio_sql_statement(&postgres->sql, template, NULL), 3,
                                          (const char *[]){own, postgres->sql.table, last});
    if (!outcome)
        sio_text_to_int(sio_text_of(sio_postgres_value(postgres, 0, 0)), last_row);
    return outcome;
}

/* The timeouts free the lock of a node that has gone without a word. A commit must be on disk when it is answered, and
 * a constraint must fail with its row. */
static SioOutcome sio_postgres_store(SioPostgres *postgres)
{
    static const char begin[] =
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = '60s'; "
        "SET LOCAL tcp_keepalives_idle = 30; SET LOCAL tcp_keepalives_interval = 10; SET LOCAL tcp_keepalives_count = "
        "3; "
        "SELECT set_config('synchronous_commit', 'local', true) WHERE current_setting('synchronous_commit') = 'off'; "
        "SET CONSTRAINTS ALL IMMEDIATE";
    SioBatchSink *sink = &postgres->sql.client.sink;
    int64_t stored = -1, last = sink->rows[sink->count - 1].id;
    SioOutcome outcome = sio_postgres_do(postgres, begin);
    outcome = outcome || !sink->own_id ? outcome : sio_postgres_use_position(postgres, &stored);
    sio_batch_pass_stored(sink, stored);
    outcome = outcome ? outcome : sio_postgres_do(postgres, "SAVEPOINT sio");
    outcome = outcome ? outcome : sio_batch_send(sink, sink->count - sink->done, sio_postgres_send);
    outcome = outcome || !sink->own_id ? outcome : sio_postgres_use_position(postgres, &last);
    return outcome ? outcome : sio_postgres_do(postgres, "COMMIT");
}

/* Storing no rows shows at once whether it has the rights, and an index for the key. */
static SioOutcome sio_postgres_set_up(SioPostgres *postgres)
{
    SioOutcome outcome = sio_postgres_connect(postgres);
    outcome = outcome ? outcome : sio_postgres_find_or_create(postgres, "@t", "CREATE TABLE @t (@d)");
    outcome = outcome ? outcome : sio_postgres_match(postgres);
    if (!outcome && postgres->sql.client.sink.own_id)
        outcome = sio_postgres_find_or_create(postgres, "@p", "CREATE TABLE @p " SIO_SQL_POSITION_COLUMNS);
    return outcome ? outcome : (postgres->sql.has_key ? sio_postgres_upsert : sio_postgres_insert)(postgres, NULL, 0);
}

static SioOutcome sio_postgres_deliver(SioWorker *worker)
{
    SioPostgres *postgres = (SioPostgres *)worker;
    SioBatchSink *sink = &postgres->sql.client.sink;
    SioOutcome outcome =
        postgres->session ? SIO_CALL_DONE : sio_sql_explain(&postgres->sql, sio_postgres_set_up(postgres));
    outcome = outcome || sink->count == 0 ? outcome : sio_postgres_store(postgres);
    if (outcome) {
        sink->done = 0;
        sio_postgres_disconnect(postgres);
    }
    return outcome == SIO_CALL_BAD_ROWS ? SIO_CALL_BUSY : outcome;
}

static SioOutcome sio_postgres_fetch(SioWorker *worker)
{
    SioPostgres *postgres = (SioPostgres *)worker;
    SioOutcome outcome = postgres->session ? SIO_CALL_DONE : sio_postgres_connect(postgres);
    if (!outcome)
        outcome = sio_postgres_do(postgres, "BEGIN READ ONLY; SET LOCAL DateStyle = ISO; SET LOCAL TimeZone = 'UTC'; "
                                            "SET LOCAL extra_float_digits = 3");
    outcome = outcome ? outcome : sio_postgres_query(postgres);
    if (!outcome)
        sio_sql_end_query(&postgres->sql);
    if (outcome || postgres->sql.client.poller.interval < 0 || sio_postgres_do(postgres, "COMMIT"))
        sio_postgres_disconnect(postgres);
    return outcome == SIO_CALL_BAD_ROWS ? SIO_CALL_MISFIT : outcome;
}

static const SioBlockingConnector sio_postgres_connector = {SIO_BLOCKING_CONNECTOR(postgres, SioPostgres),
                                                            sio_postgres_configure, sio_postgres_fetch,
                                                            sio_postgres_deliver, sio_postgres_release};
#else
static const SioBlockingConnector sio_postgres_connector = {
    .connector = {.id = SIO_CONNECTOR_postgres, SIO_LIBRARY_IS_MISSING}};
#endif

SIO_API void sio_add_postgres(SioNode *node)
{
    sio_connector_add(node, &sio_postgres_connector.connector, sizeof(SioRegistration), NULL);
}
