/* A batch is one transaction. After any failure the file is closed, which rolls that back, and the next call opens it
 * and checks its table again. */
#include "runtime/connectors/sqlite/sqlite_client.h"

#include "runtime/connectors/blocking/sql.h"
#include "runtime/core/calendar.h"
#include "runtime/core/text.h"
#include "runtime/io/connector_registry.h"
#include "runtime/node/dynamic_library.h"

#include <stdlib.h>

#ifndef SIO_LACKS_LIBRARY
#include <sqlite3.h>

/* clang-format off */
#define SIO_SQLITE(X) \
    X(sqlite3_open_v2) X(sqlite3_close_v2) X(sqlite3_busy_timeout) X(sqlite3_exec) X(sqlite3_errcode) X(sqlite3_errmsg) \
    X(sqlite3_file_control) X(sqlite3_prepare_v2) X(sqlite3_step) X(sqlite3_reset) X(sqlite3_finalize) \
    X(sqlite3_get_autocommit) X(sqlite3_bind_null) X(sqlite3_bind_int64) X(sqlite3_bind_double) X(sqlite3_bind_text) \
    X(sqlite3_bind_blob) X(sqlite3_column_count) X(sqlite3_column_name) X(sqlite3_column_type) X(sqlite3_column_int64) \
    X(sqlite3_column_double) X(sqlite3_column_text) X(sqlite3_column_blob) X(sqlite3_column_bytes)
/* clang-format on */

static struct {
    SIO_SQLITE(SIO_LIBRARY_MEMBER)
} sio_sqlite = {SIO_SQLITE(SIO_LIBRARY_ADDRESS)};

enum { SIO_SQLITE_BUSY_MS = 1000 };

typedef struct {
    SioSql sql;
    sqlite3 *database;
    sqlite3_stmt *insert;
    SioWriter times; /* Room for the text of each Time of a row. */
} SioSqlite;

static const char *const sio_sqlite_types[] = {"INTEGER", "REAL", "INTEGER", "TEXT", "TEXT", "BLOB", "TEXT"};

static SioOutcome sio_sqlite_fail(SioSqlite *sqlite)
{
    int code = sio_sqlite.sqlite3_errcode(sqlite->database);
    SioOutcome outcome = code == SQLITE_BUSY || code == SQLITE_LOCKED || code == SQLITE_PROTOCOL ? SIO_CALL_DOWN
                         : code == SQLITE_ERROR || code == SQLITE_NOTADB                         ? SIO_CALL_MISFIT
                                                                                                 : SIO_CALL_REFUSED;
    return sio_call_fail(&sqlite->sql.client.worker, outcome, "%s", sio_sqlite.sqlite3_errmsg(sqlite->database));
}

static SioOutcome sio_sqlite_run(SioSqlite *sqlite, const char *template)
{
    const char *text = sio_sql_statement(&sqlite->sql, template, sio_sqlite_types);
    return sio_sqlite.sqlite3_exec(sqlite->database, text, NULL, NULL, NULL) ? sio_sqlite_fail(sqlite) : SIO_CALL_DONE;
}

static sqlite3_stmt *sio_sqlite_prepare(SioSqlite *sqlite, const char *text)
{
    sqlite3_stmt *statement = NULL;
    sio_sqlite.sqlite3_prepare_v2(sqlite->database, text, -1, &statement, NULL);
    return statement;
}

/* Runs a statement whose parameters are the table's name, the sink's id and a number. Its first result, if it has one,
 * replaces the number. */
static SioOutcome sio_sqlite_ask(SioSqlite *sqlite, const char *text, int64_t *number)
{
    sqlite3_stmt *statement = sio_sqlite_prepare(sqlite, text);
    if (!statement)
        return sio_sqlite_fail(sqlite);
    sio_sqlite.sqlite3_bind_text(statement, 1, sqlite->sql.table, -1, SQLITE_STATIC);
    sio_sqlite.sqlite3_bind_int64(statement, 2, sqlite->sql.client.sink.own_id);
    sio_sqlite.sqlite3_bind_int64(statement, 3, *number);
    int code = sio_sqlite.sqlite3_step(statement);
    if (code == SQLITE_ROW)
        *number = sio_sqlite.sqlite3_column_int64(statement, 0);
    SioOutcome outcome = code == SQLITE_ROW || code == SQLITE_DONE ? SIO_CALL_DONE : sio_sqlite_fail(sqlite);
    sio_sqlite.sqlite3_finalize(statement);
    return outcome;
}

/* A name such as :memory: or file:x would otherwise be no file's. */
static SioOutcome sio_sqlite_open(SioSqlite *sqlite, int flags)
{
    const char *path = sqlite->sql.client.connection.endpoint.path;
    SioWriter name = {0};
    sio_write_format(&name, "%s%s", *path == '/' ? "" : "./", path);
    int code = sio_sqlite.sqlite3_open_v2(name.start, &sqlite->database, flags | SQLITE_OPEN_NOMUTEX, NULL);
    sio_writer_release(&name);
    if (code != SQLITE_OK)
        return sio_sqlite_fail(sqlite);
    sio_sqlite.sqlite3_busy_timeout(sqlite->database, SIO_SQLITE_BUSY_MS);
    return SIO_CALL_DONE;
}

static void sio_sqlite_close(SioSqlite *sqlite)
{
    if (!sqlite->database)
        return;
    sio_sqlite.sqlite3_finalize(sqlite->insert);
    sio_sqlite.sqlite3_close_v2(sqlite->database);
    sqlite->insert = NULL;
    sqlite->database = NULL;
}

/* The table */

/* By SQLite's rules of affinity. A numeric column would turn the String "007" into 7. */
static unsigned sio_sqlite_kinds_of(const char *type)
{
    const unsigned whole = 1U << SIO_COLUMN_INT | 1U << SIO_COLUMN_BOOL, real = 1U << SIO_COLUMN_FLOAT;
    const unsigned text = 1U << SIO_COLUMN_TIME | 1U << SIO_COLUMN_JSON;
    if (strcasestr(type, "INT"))
        return whole;
    if (strcasestr(type, "CHAR") || strcasestr(type, "CLOB") || strcasestr(type, "TEXT"))
        return text | 1U << SIO_COLUMN_STRING;
    if (!*type || strcasestr(type, "BLOB") || strcasecmp(type, "ANY") == 0)
        return ~0U;
    if (strcasestr(type, "REAL") || strcasestr(type, "FLOA") || strcasestr(type, "DOUB"))
        return real | 1U << SIO_COLUMN_INT;
    return whole | real | text;
}

/* An INTEGER PRIMARY KEY numbers the rows by itself. */
static SioOutcome sio_sqlite_check_table(SioSqlite *sqlite)
{
    sqlite3_stmt *statement = sio_sqlite_prepare(
        sqlite, "SELECT name, type, \"notnull\", dflt_value IS NOT NULL OR (pk AND upper(type) = 'INTEGER') "
                "FROM pragma_table_info(?1)");
    if (!statement)
        return sio_sqlite_fail(sqlite);
    SioWriter list = {0};
    int code;
    sio_sqlite.sqlite3_bind_text(statement, 1, sqlite->sql.table, -1, SQLITE_STATIC);
    while ((code = sio_sqlite.sqlite3_step(statement)) == SQLITE_ROW) {
        SioSqlColumn column = {strdup((const char *)sio_sqlite.sqlite3_column_text(statement, 0)),
                               strdup((const char *)sio_sqlite.sqlite3_column_text(statement, 1)),
                               .refuses_null = sio_sqlite.sqlite3_column_int64(statement, 2),
                               .has_default = sio_sqlite.sqlite3_column_int64(statement, 3)};
        column.takes = sio_sqlite_kinds_of(column.type);
        sio_write_literal(&list, (const char *)&column, sizeof column);
    }
    const SioSqlColumn *columns = (const SioSqlColumn *)list.start;
    size_t count = list.size / sizeof *columns;
    SioOutcome outcome =
        code == SQLITE_DONE ? sio_sql_match(&sqlite->sql, columns, count, sio_sqlite_types) : sio_sqlite_fail(sqlite);
    sio_sqlite.sqlite3_finalize(statement);
    for (size_t index = 0; index < count; index++) {
        free((char *)columns[index].name);
        free((char *)columns[index].type);
    }
    sio_writer_release(&list);
    return outcome;
}

/* A new file gets a write-ahead log, so that its readers and the node do not hold each other up. */
static SioOutcome sio_sqlite_set_up(SioSqlite *sqlite)
{
    int64_t pages = 0;
    SioOutcome outcome = sio_sqlite_open(sqlite, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    outcome = outcome ? outcome : sio_sqlite_ask(sqlite, "PRAGMA page_count", &pages);
    outcome = outcome || pages > 0 ? outcome : sio_sqlite_run(sqlite, "PRAGMA journal_mode = WAL");
    outcome =
        outcome ? outcome : sio_sqlite_run(sqlite, "PRAGMA synchronous = EXTRA; CREATE TABLE IF NOT EXISTS @t (@d)");
    outcome = outcome ? outcome : sio_sqlite_check_table(sqlite);
    if (!outcome && sqlite->sql.client.sink.own_id)
        outcome = sio_sqlite_run(sqlite, "CREATE TABLE IF NOT EXISTS @p " SIO_SQL_POSITION_COLUMNS);
    if (outcome)
        return outcome;
    sqlite->insert = sio_sqlite_prepare(
        sqlite, sio_sql_statement(&sqlite->sql, "INSERT OR ABORT INTO @t (@c) VALUES (@v) @u", NULL));
    return sqlite->insert ? SIO_CALL_DONE : sio_sqlite_fail(sqlite);
}

/* Rows */

static int sio_sqlite_bind(SioSqlite *sqlite, int index, int64_t kind, SioCell cell)
{
    sqlite3_stmt *insert = sqlite->insert;
    if (!cell.is_present)
        return sio_sqlite.sqlite3_bind_null(insert, index + 1);
    if (kind == SIO_COLUMN_INT || kind == SIO_COLUMN_BOOL)
        return sio_sqlite.sqlite3_bind_int64(insert, index + 1, cell.integer);
    if (kind == SIO_COLUMN_FLOAT)
        return sio_sqlite.sqlite3_bind_double(insert, index + 1, cell.real);
    if (kind == SIO_COLUMN_BYTES)
        return sio_sqlite.sqlite3_bind_blob(insert, index + 1, cell.text.start, (int)cell.text.length, SQLITE_STATIC);
    char *time = sqlite->times.start + (size_t)index * SIO_TIME_SIZE;
    SioSlice text = kind == SIO_COLUMN_TIME ? sio_text_between(time, sio_print_time(time, cell.integer)) : cell.text;
    return sio_sqlite.sqlite3_bind_text(insert, index + 1, text.start, (int)text.length, SQLITE_STATIC);
}

/* Of one row. A trigger that rolls back takes the earlier rows with it, so that is not this row's fault alone. */
static SioOutcome sio_sqlite_insert(SioBatchSink *sink, const SioBatchRow *row, size_t count)
{
    (void)count;
    SioSqlite *sqlite = (SioSqlite *)sink;
    const SioRowColumns *columns = &sink->worker.connection.columns;
    SioReader cells = sio_row_reader(row->payload);
    int code = SQLITE_OK;
    for (size_t index = 0; index < columns->count && code == SQLITE_OK; index++)
        code = sio_sqlite_bind(sqlite, (int)index, columns->items[index].kind,
                               sio_row_get(&cells, columns->items[index].kind));
    code = code ? code : sio_sqlite.sqlite3_step(sqlite->insert);
    SioOutcome outcome = code == SQLITE_DONE ? SIO_CALL_DONE : sio_sqlite_fail(sqlite);
    sio_sqlite.sqlite3_reset(sqlite->insert);
    bool is_about_row = code == SQLITE_CONSTRAINT || code == SQLITE_MISMATCH || code == SQLITE_TOOBIG;
    return is_about_row && !sio_sqlite.sqlite3_get_autocommit(sqlite->database) ? SIO_CALL_BAD_ROWS : outcome;
}

static SioOutcome sio_sqlite_store(SioSqlite *sqlite)
{
    SioBatchSink *sink = &sqlite->sql.client.sink;
    int64_t stored = -1, last = sink->rows[sink->count - 1].id;
    SioOutcome outcome = sio_sqlite_run(sqlite, "BEGIN IMMEDIATE");
    if (!outcome && sink->own_id)
        outcome = sio_sqlite_ask(sqlite, "SELECT last_row FROM " SIO_SQL_POSITIONS " WHERE sink = ?2", &stored);
    sio_batch_pass_stored(sink, stored);
    while (!outcome && sink->done < sink->count)
        outcome = sio_batch_send(sink, 1, sio_sqlite_insert);
    if (!outcome && sink->own_id)
        outcome = sio_sqlite_ask(sqlite, "REPLACE INTO " SIO_SQL_POSITIONS " VALUES (?2, ?1, ?3)", &last);
    return outcome ? outcome : sio_sqlite_run(sqlite, "COMMIT");
}

/* Rows that went to a file that has been deleted would be lost with it. */
static SioOutcome sio_sqlite_deliver(SioWorker *worker)
{
    SioSqlite *sqlite = (SioSqlite *)worker;
    SioBatchSink *sink = &sqlite->sql.client.sink;
    int has_moved = 0;
    if (sqlite->database)
        sio_sqlite.sqlite3_file_control(sqlite->database, "main", SQLITE_FCNTL_HAS_MOVED, &has_moved);
    if (has_moved)
        sio_sqlite_close(sqlite);
    SioOutcome outcome = sqlite->database ? SIO_CALL_DONE : sio_sql_explain(&sqlite->sql, sio_sqlite_set_up(sqlite));
    outcome = outcome || sink->count == 0 ? outcome : sio_sqlite_store(sqlite);
    if (outcome) {
        sink->done = 0;
        sio_sqlite_close(sqlite);
    }
    return outcome;
}

/* Queries */

static void sio_sqlite_write_cell(SioCellWriter *cells, sqlite3_stmt *query, int index)
{
    int type = sio_sqlite.sqlite3_column_type(query, index);
    if (type == SQLITE_NULL) {
        sio_cell_empty(cells);
    } else if (type == SQLITE_INTEGER) {
        sio_cell_int(cells, sio_sqlite.sqlite3_column_int64(query, index));
    } else if (type == SQLITE_FLOAT) {
        sio_cell_float(cells, sio_sqlite.sqlite3_column_double(query, index));
    } else {
        const char *bytes = type == SQLITE_BLOB ? sio_sqlite.sqlite3_column_blob(query, index)
                                                : (const void *)sio_sqlite.sqlite3_column_text(query, index);
        SioSlice value = sio_slice_literal(bytes, sio_sqlite.sqlite3_column_bytes(query, index));
        (type == SQLITE_BLOB ? sio_cell_bytes : sio_cell_string)(cells, value);
    }
}

static SioOutcome sio_sqlite_read(SioSqlite *sqlite, sqlite3_stmt *query)
{
    SioSql *sql = &sqlite->sql;
    int count = sio_sqlite.sqlite3_column_count(query), code = SQLITE_ROW;
    for (int index = 0; index < count; index++)
        sio_cell_string(&sql->cells, sio_text_of(sio_sqlite.sqlite3_column_name(query, index)));
    SioOutcome outcome;
    while (!(outcome = sio_sql_end_row(sql)) && (code = sio_sqlite.sqlite3_step(query)) == SQLITE_ROW)
        for (int index = 0; index < count; index++)
            sio_sqlite_write_cell(&sql->cells, query, index);
    return outcome || code == SQLITE_DONE ? outcome : sio_sqlite_fail(sqlite);
}

static SioOutcome sio_sqlite_fetch(SioWorker *worker)
{
    SioSqlite *sqlite = (SioSqlite *)worker;
    SioOutcome outcome = sio_sqlite_open(sqlite, SQLITE_OPEN_READONLY);
    sqlite3_stmt *query = outcome ? NULL : sio_sqlite_prepare(sqlite, sio_sql_begin_query(&sqlite->sql));
    outcome = outcome ? outcome : query ? sio_sqlite_read(sqlite, query) : sio_sqlite_fail(sqlite);
    if (!outcome)
        sio_sql_end_query(&sqlite->sql);
    sio_sqlite.sqlite3_finalize(query);
    sio_sqlite_close(sqlite);
    return outcome;
}

/* The connector */

static void sio_sqlite_configure(SioBlocking *client)
{
    SioSqlite *sqlite = (SioSqlite *)client;
    const SioEndpoint *endpoint = &client->connection.endpoint;
    if (!*endpoint->path)
        sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: give a file, as in sqlite:///var/lib/plant.db",
                      endpoint->label);
    sio_sql_configure(&sqlite->sql, false);
    sio_writer_reserve(&sqlite->times, client->connection.columns.count * SIO_TIME_SIZE);
    sio_library_load(endpoint->node, "libsqlite3.so.0", "libsqlite3-0", SIO_SQLITE(SIO_LIBRARY_NAME), &sio_sqlite);
}

static void sio_sqlite_release(SioBlocking *client)
{
    SioSqlite *sqlite = (SioSqlite *)client;
    sio_sqlite_close(sqlite);
    sio_writer_release(&sqlite->times);
    sio_sql_release(&sqlite->sql);
}

static const SioBlockingConnector sio_sqlite_connector = {SIO_BLOCKING_CONNECTOR(sqlite, SioSqlite),
                                                          sio_sqlite_configure, sio_sqlite_fetch, sio_sqlite_deliver,
                                                          sio_sqlite_release};
#else
static const SioBlockingConnector sio_sqlite_connector = {
    .connector = {.id = SIO_CONNECTOR_sqlite, SIO_LIBRARY_IS_MISSING}};
#endif

SIO_API void sio_add_sqlite(SioNode *node)
{
    sio_connector_add(node, &sio_sqlite_connector.connector, sizeof(SioRegistration), NULL);
}
