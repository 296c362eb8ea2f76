#include "runtime/connectors/blocking/sql.h"

#include "runtime/core/text.h"
#include "runtime/format/words.h"
#include "runtime/node/log.h"
#include "runtime/posix/host.h"

#include <stdlib.h>

enum { SIO_LARGEST_RESULT = 256 << 20 };

static void sio_sql_quote(SioWriter *writer, SioSlice name)
{
    sio_write_byte(writer, '"');
    for (int64_t index = 0; index < name.length; index++)
        sio_write_literal(writer, (char[]){name.start[index], '"'}, 1 + (name.start[index] == '"'));
    sio_write_byte(writer, '"');
}

static void sio_sql_read_key(SioSql *sql)
{
    const SioConnection *connection = &sql->client.connection;
    const char *list = sio_option(&connection->endpoint, "key");
    for (SioSlice name; sio_list_next(&list, &name);) {
        size_t index = sio_row_find_column(&connection->columns, name, &connection->endpoint, "key");
        if (index == connection->columns.count)
            return;
        if (connection->columns.items[index].is_optional)
            sio_option_refuse(&connection->endpoint, "key", "a Maybe cannot be part of it, since NULL equals nothing");
        sql->has_key = sql->fields[index].is_key = true;
    }
}

SIO_API void sio_sql_configure(SioSql *sql, bool has_schemas)
{
    const SioConnection *connection = &sql->client.connection;
    const SioEndpoint *endpoint = &connection->endpoint;
    const char *table = sio_option(endpoint, "table"), *query = sio_option(endpoint, "query");
    if (!(table && *table) == !(query && *query))
        sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: %s", endpoint->label,
                      connection->handler ? "give either table= or query=" : "name the table, as in ?table=readings");
    sql->table = table = table ? table : "";
    const char *dot = has_schemas ? strchr(table, '.') : NULL;
    if (dot) {
        sio_sql_quote(&sql->name, sio_text_between(table, dot));
        sio_write_byte(&sql->name, '.');
    }
    sql->schema_size = sql->name.size;
    sio_sql_quote(&sql->name, sio_text_of(dot ? dot + 1 : table));
    sio_write_byte(&sql->name, '\0');
    sql->fields = sio_allocate_zeroed((connection->columns.count + 1) * sizeof *sql->fields);
    sio_sql_read_key(sql);
}

SIO_API void sio_sql_release(SioSql *sql)
{
    for (size_t index = 0; sql->fields && index < sql->client.connection.columns.count; index++)
        free(sql->fields[index].column);
    free(sql->fields);
    sio_writer_release(&sql->name);
    sio_writer_release(&sql->text);
}

/* Statements */

/* `form` is c, k, v or d as in a template; or s, for the assignments of an upsert. False if the list is empty. */
static bool sio_sql_list(SioSql *sql, char form, const char *const *types)
{
    const SioRowColumns *columns = &sql->client.connection.columns;
    size_t start = sql->text.size;
    for (size_t index = 0; index < columns->count; index++) {
        const SioSqlField *field = &sql->fields[index];
        SioSlice name = sio_text_of(field->column && form != 'd' ? field->column : columns->items[index].name);
        if (field->is_key ? form == 's' : form == 'k')
            continue;
        sio_write_literal(&sql->text, ", ", sql->text.size > start ? 2 : 0);
        if (form == 'v')
            sio_write_byte(&sql->text, '?');
        else
            sio_sql_quote(&sql->text, name);
        if (form == 'd')
            sio_write_format(&sql->text, " %s", types[columns->items[index].kind]);
        if (form == 's') {
            sio_write_text(&sql->text, sio_text_of(" = excluded."));
            sio_sql_quote(&sql->text, name);
        }
    }
    return sql->text.size > start;
}

static void sio_sql_write_upsert(SioSql *sql)
{
    sio_write_text(&sql->text, sio_text_of("ON CONFLICT ("));
    sio_sql_list(sql, 'k', NULL);
    sio_write_text(&sql->text, sio_text_of(") DO "));
    size_t action = sql->text.size;
    sio_write_text(&sql->text, sio_text_of("UPDATE SET "));
    if (sio_sql_list(sql, 's', NULL))
        return;
    sql->text.size = action;
    sio_write_text(&sql->text, sio_text_of("NOTHING"));
}

static void sio_sql_fill(SioSql *sql, char code, const char *const *types)
{
    if (code == 't')
        sio_write_text(&sql->text, sio_text_of(sql->name.start));
    else if (code == 'p')
        sio_write_format(&sql->text, "%.*s" SIO_SQL_POSITIONS, (int)sql->schema_size, sql->name.start);
    else if (code != 'u')
        sio_sql_list(sql, code, types);
    if (code == 'u' && sql->has_key)
        sio_sql_write_upsert(sql);
    if (code == 'd' && sql->has_key) {
        sio_write_text(&sql->text, sio_text_of(", PRIMARY KEY ("));
        sio_sql_list(sql, 'k', NULL);
        sio_write_byte(&sql->text, ')');
    }
}

SIO_API const char *sio_sql_statement(SioSql *sql, const char *template, const char *const *types)
{
    sql->text.size = 0;
    for (; *template; template ++)
        if (*template == '@')
            sio_sql_fill(sql, *++template, types);
        else
            sio_write_byte(&sql->text, *template);
    sio_write_byte(&sql->text, '\0');
    return sql->text.start;
}

/* Matching */

static bool sio_sql_is_taken(const SioSql *sql, const SioSqlColumn *column)
{
    for (size_t index = 0; index < sql->client.connection.columns.count; index++)
        if (sql->fields[index].column && strcmp(sql->fields[index].column, column->name) == 0)
            return true;
    return false;
}

static void sio_sql_check_column(const SioRowColumn *field, const SioSqlColumn *column, SioWriter *problems)
{
    static const char *const kinds[] = {"an Int", "a Float", "a Bool", "a Time", "a String", "Bytes", "JSON"};
    if (!(column->takes & 1U << field->kind))
        sio_write_format(problems, "; the column `%s` is %s, which cannot hold %s", column->name, column->type,
                         kinds[field->kind]);
    else if (field->is_optional && column->refuses_null)
        sio_write_format(problems, "; the column `%s` is NOT NULL, but its field is a Maybe", column->name);
}

/* Gives each field without a column a free one that has its very name, or else one that is like it. */
static void sio_sql_assign(SioSql *sql, const SioSqlColumn *columns, size_t count, bool is_exact, SioWriter *problems)
{
    const SioRowColumns *fields = &sql->client.connection.columns;
    for (size_t index = 0; index < fields->count; index++) {
        const char *name = fields->items[index].name;
        for (const SioSqlColumn *column = columns; column < columns + count && !sql->fields[index].column; column++) {
            if (!(is_exact ? strcmp(column->name, name) == 0 : sio_names_alike(sio_text_of(column->name), name)) ||
                sio_sql_is_taken(sql, column))
                continue;
            if (!(sql->fields[index].column = strdup(column->name)))
                sio_out_of_memory();
            sio_sql_check_column(&fields->items[index], column, problems);
        }
    }
}

static void sio_sql_forget_columns(SioSql *sql)
{
    for (size_t index = 0; index < sql->client.connection.columns.count; index++) {
        free(sql->fields[index].column);
        sql->fields[index].column = NULL;
    }
}

SIO_API SioOutcome sio_sql_match(SioSql *sql, const SioSqlColumn *columns, size_t count, const char *const *types)
{
    const SioRowColumns *fields = &sql->client.connection.columns;
    SioWriter problems = {0};
    sio_sql_forget_columns(sql);
    sio_sql_assign(sql, columns, count, true, &problems);
    sio_sql_assign(sql, columns, count, false, &problems);
    for (size_t index = 0; index < fields->count; index++)
        if (!sql->fields[index].column)
            sio_write_format(&problems, "; it has no column `%s` (add it by ALTER TABLE %s ADD COLUMN \"%s\" %s)",
                             fields->items[index].name, sql->name.start, fields->items[index].name,
                             types[fields->items[index].kind]);
    for (const SioSqlColumn *column = columns; column < columns + count; column++)
        if (column->refuses_null && !column->has_default && !sio_sql_is_taken(sql, column))
            sio_write_format(&problems, "; the column `%s` needs a value, and no field has its name", column->name);
    SioOutcome outcome = problems.size == 0
                             ? SIO_CALL_DONE
                             : sio_call_fail(&sql->client.worker, SIO_CALL_MISFIT,
                                             "the table `%s` does not fit the rows:%s", sql->table, problems.start + 1);
    if (outcome)
        sio_sql_forget_columns(sql);
    sio_writer_release(&problems);
    return outcome;
}

SIO_API SioOutcome sio_sql_explain(SioSql *sql, SioOutcome outcome)
{
    SioWorker *worker = &sql->client.worker;
    if (outcome != SIO_CALL_MISFIT || !strstr(worker->reason, "ON CONFLICT"))
        return outcome;
    return sio_call_fail(worker, outcome, "the table `%s` has no unique index for key=; add one by %s", sql->table,
                         sio_sql_statement(sql, "CREATE UNIQUE INDEX a_name ON @t (@k)", NULL));
}

/* Queries */

SIO_API const char *sio_sql_begin_query(SioSql *sql)
{
    const char *query = sio_option(&sql->client.connection.endpoint, "query");
    query = query && *query ? query : sio_sql_statement(sql, "SELECT * FROM @t", NULL);
    sql->text.size = 0;
    sql->cells = (SioCellWriter){&sql->text, .delimiter = ',', .point = '.'};
    return query;
}

SIO_API SioOutcome sio_sql_end_row(SioSql *sql)
{
    sio_cells_end_row(&sql->cells);
    sio_write_byte(&sql->text, '\n');
    return sql->text.size <= SIO_LARGEST_RESULT
               ? SIO_CALL_DONE
               : sio_call_fail(&sql->client.worker, SIO_CALL_MISFIT, "the rows of the query come to more than 256 MB");
}

SIO_API void sio_sql_end_query(SioSql *sql)
{
    sio_poller_add(&sql->client.poller, (SioSlice){0}, sio_writer_text(&sql->text));
    sio_writer_release(&sql->text);
}
