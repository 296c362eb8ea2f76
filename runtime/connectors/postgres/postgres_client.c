#include "runtime/connectors/postgres/postgres_client.h"

#include "runtime/core/text.h"
#include "runtime/node/dynamic_library.h"

#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#ifndef SIO_LACKS_LIBRARY

/* clang-format off */
#define SIO_LIBPQ(X) \
    X(PQconnectStartParams) X(PQconnectPoll) X(PQstatus) X(PQsocket) X(PQfinish) X(PQerrorMessage) \
    X(PQsetErrorVerbosity) X(PQsetNoticeProcessor) X(PQconnectionNeedsPassword) X(PQexec) X(PQexecParams) \
    X(PQsendQueryParams) X(PQsetSingleRowMode) X(PQgetResult) X(PQresultStatus) X(PQresultErrorField) X(PQclear) \
    X(PQntuples) X(PQnfields) X(PQfname) X(PQftype) X(PQgetvalue) X(PQgetisnull) X(PQunescapeBytea) X(PQfreemem) \
    X(PQputCopyData) X(PQputCopyEnd)
/* clang-format on */

static struct {
    SIO_LIBPQ(SIO_LIBRARY_MEMBER)
} sio_libpq = {SIO_LIBPQ(SIO_LIBRARY_ADDRESS)};

enum { SIO_POSTGRES_CONNECT_MS = 40000, SIO_POSTGRES_BYTEA = 17 };

/* Connecting */

/* No host, or one that starts with an encoded slash, is a socket in the file system. */
static bool sio_postgres_is_local(const char *path)
{
    SioSlice host = sio_slice_literal(path, (int64_t)(*path == '[' ? strcspn(path, "]/") : strcspn(path, ":/")));
    bool is_loopback = strncmp(path, "127.", strlen("127.")) == 0 && strspn(path, "0123456789.") == (size_t)host.length;
    if (memchr(path, ',', strcspn(path, "/")))
        return false;
    return host.length == 0
               ? !getenv("PGHOST")
               : is_loopback || strncasecmp(path, "%2F", 3) == 0 || sio_text_among(host, "localhost [::1 ") >= 0;
}

/* libpq's own default would go on without TLS, and checks no certificate. */
SIO_API void sio_postgres_configure(SioBlocking *client)
{
    SioPostgres *postgres = (SioPostgres *)client;
    const SioEndpoint *endpoint = &client->connection.endpoint;
    sio_sql_configure(&postgres->sql, true);
    sio_write_format(&postgres->address, "postgresql://%s", endpoint->path);
    sio_option_choice(endpoint, "sslmode");
    postgres->sslmode = sio_option(endpoint, "sslmode") ? sio_option(endpoint, "sslmode") : getenv("PGSSLMODE");
    if (!postgres->sslmode)
        postgres->sslmode =
            sio_postgres_is_local(endpoint->path) && !sio_option(endpoint, "ca_file") ? "prefer" : "verify-full";
    sio_library_load(endpoint->node, "libpq.so.5", "libpq5", SIO_LIBPQ(SIO_LIBRARY_NAME), &sio_libpq);
}

static const char *sio_postgres_authorities(const SioPostgres *postgres)
{
    static const char *const usual[] = {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"};
    const char *given = sio_option(&postgres->sql.client.connection.endpoint, "ca_file");
    if (given || getenv("PGSSLROOTCERT") || strncmp(postgres->sslmode, "verify", strlen("verify")) != 0)
        return given;
    return usual[access(usual[0], R_OK) != 0];
}

static void sio_postgres_ignore_notice(void *context, const char *notice)
{
    (void)context, (void)notice;
}

/* While connecting, only a verbose message has the server's code: 28 for credentials, and 3D for the database. */
static SioOutcome sio_postgres_fail_to_connect(SioPostgres *postgres, bool has_timed_out)
{
    SioWorker *worker = &postgres->sql.client.worker;
    const char *message = has_timed_out ? "no answer" : sio_libpq.PQerrorMessage(postgres->session);
    const char *location = strstr(message, "\nLOCATION:");
    bool lacks_tls = strstr(message, "does not support SSL"), is_untrusted = strstr(message, "certificate");
    bool is_refused = strstr(message, ":  28") || strstr(message, ":  3D000") || strstr(message, "invalid ") ||
                      sio_libpq.PQconnectionNeedsPassword(postgres->session);
    return sio_call_fail(worker,
                         is_refused || lacks_tls ? SIO_CALL_MISFIT
                         : is_untrusted          ? SIO_CALL_REFUSED
                                                 : SIO_CALL_DOWN,
                         "%.*s%s", (int)(location ? (size_t)(location - message) : strlen(message)), message,
                         lacks_tls                     ? "; to go without TLS, add sslmode=disable"
                         : is_untrusted && !is_refused ? "; ca_file= names the authority to trust"
                                                       : "");
}

/* The timeouts end a session whose server has gone without a word. */
SIO_API SioOutcome sio_postgres_connect(SioPostgres *postgres)
{
    const SioEndpoint *endpoint = &postgres->sql.client.connection.endpoint;
    const char *const names[] = {"dbname",
                                 "user",
                                 "password",
                                 "sslmode",
                                 "sslrootcert",
                                 "sslcert",
                                 "sslkey",
                                 "client_encoding",
                                 "fallback_application_name",
                                 "keepalives_idle",
                                 "keepalives_interval",
                                 "keepalives_count",
                                 "tcp_user_timeout",
                                 NULL};
    const char *const values[] = {postgres->address.start,
                                  sio_option_or_variable(endpoint, "username"),
                                  sio_option_or_variable(endpoint, "password"),
                                  postgres->sslmode,
                                  sio_postgres_authorities(postgres),
                                  sio_option(endpoint, "cert_file"),
                                  sio_option(endpoint, "key_file"),
                                  "UTF8",
                                  "sio",
                                  "15",
                                  "5",
                                  "3",
                                  "30000",
                                  NULL};
    PGconn *session = postgres->session = sio_libpq.PQconnectStartParams(names, values, true);
    if (sio_libpq.PQstatus(session) == CONNECTION_BAD)
        return sio_postgres_fail_to_connect(postgres, false);
    sio_libpq.PQsetErrorVerbosity(session, PQERRORS_VERBOSE);
    sio_libpq.PQsetNoticeProcessor(session, sio_postgres_ignore_notice, NULL);
    for (PostgresPollingStatusType status = PGRES_POLLING_WRITING; status != PGRES_POLLING_OK;) {
        struct pollfd socket = {sio_libpq.PQsocket(session), status == PGRES_POLLING_READING ? POLLIN : POLLOUT, 0};
        int ready = poll(&socket, 1, SIO_POSTGRES_CONNECT_MS);
        if (ready == 0 || (ready > 0 && (status = sio_libpq.PQconnectPoll(session)) == PGRES_POLLING_FAILED))
            return sio_postgres_fail_to_connect(postgres, ready == 0);
    }
    sio_libpq.PQsetErrorVerbosity(session, PQERRORS_TERSE);
    return SIO_CALL_DONE;
}

static void sio_postgres_set_result(SioPostgres *postgres, PGresult *result)
{
    sio_libpq.PQclear(postgres->result);
    postgres->result = result;
}

SIO_API void sio_postgres_disconnect(SioPostgres *postgres)
{
    if (!postgres->session)
        return;
    sio_postgres_set_result(postgres, NULL);
    sio_libpq.PQfinish(postgres->session);
    postgres->session = NULL;
}

SIO_API void sio_postgres_release(SioBlocking *client)
{
    SioPostgres *postgres = (SioPostgres *)client;
    sio_postgres_disconnect(postgres);
    sio_writer_release(&postgres->address);
    sio_writer_release(&postgres->data);
    sio_sql_release(&postgres->sql);
}

/* Requests */

/* By the class of the server's code. Two sessions that create one table at once get 42P07 or 42710, and 25 is for
 * writing where only reading is allowed. */
static SioOutcome sio_postgres_outcome_of(const char *code)
{
    SioSlice class = sio_slice_literal(code, 2);
    if (sio_text_among(class, "22 23 44 54 P0 ") >= 0)
        return SIO_CALL_BAD_ROWS;
    if (sio_text_among(class, "25 ") >= 0)
        return SIO_CALL_REFUSED;
    if (sio_text_among(class, "08 40 57 ") >= 0 || sio_text_among(sio_text_of(code), "42P07 42710 ") >= 0)
        return SIO_CALL_DOWN;
    return sio_text_among(class, "0A 28 3D 3F 42 ") >= 0 ? SIO_CALL_MISFIT : SIO_CALL_BUSY;
}

static SioOutcome sio_postgres_take(SioPostgres *postgres, PGresult *result)
{
    SioWorker *worker = &postgres->sql.client.worker;
    sio_postgres_set_result(postgres, result);
    if (result && sio_libpq.PQresultStatus(result) != PGRES_FATAL_ERROR &&
        sio_libpq.PQresultStatus(result) != PGRES_BAD_RESPONSE)
        return SIO_CALL_DONE;
    const char *code = sio_libpq.PQresultErrorField(result, PG_DIAG_SQLSTATE);
    const char *message = sio_libpq.PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
    if (!code || strlen(code) < 2 || !message)
        return sio_call_fail(worker, SIO_CALL_DOWN, "%s", sio_libpq.PQerrorMessage(postgres->session));
    return sio_call_fail(worker, sio_postgres_outcome_of(code), "%s", message);
}

SIO_API SioOutcome sio_postgres_run(SioPostgres *postgres, const char *statement, int count,
                                    const char *const *parameters)
{
    PGconn *session = postgres->session;
    return sio_postgres_take(
        postgres, count == 0 ? sio_libpq.PQexec(session, statement)
                             : sio_libpq.PQexecParams(session, statement, count, NULL, parameters, NULL, NULL, 0));
}

SIO_API int sio_postgres_row_count(const SioPostgres *postgres)
{
    return sio_libpq.PQntuples(postgres->result);
}

SIO_API const char *sio_postgres_value(const SioPostgres *postgres, int row, int column)
{
    const char *value = sio_libpq.PQgetvalue(postgres->result, row, column);
    return value ? value : "";
}

/* A failure shows at the end. */
SIO_API void sio_postgres_copy(SioPostgres *postgres, SioSlice text)
{
    if (text.length > 0)
        sio_libpq.PQputCopyData(postgres->session, text.start, (int)text.length);
}

SIO_API SioOutcome sio_postgres_end_copy(SioPostgres *postgres)
{
    bool is_sent = sio_libpq.PQputCopyEnd(postgres->session, NULL) == 1;
    SioOutcome outcome = sio_postgres_take(postgres, is_sent ? sio_libpq.PQgetResult(postgres->session) : NULL);
    return outcome || sio_libpq.PQresultStatus(postgres->result) == PGRES_COMMAND_OK
               ? outcome
               : sio_postgres_take(postgres, NULL);
}

/* Queries */

static void sio_postgres_write_cell(SioCellWriter *cells, const PGresult *row, int column)
{
    const char *text = sio_libpq.PQgetvalue(row, 0, column);
    size_t size = 0;
    unsigned char *bytes = sio_libpq.PQftype(row, column) == SIO_POSTGRES_BYTEA
                               ? sio_libpq.PQunescapeBytea((const unsigned char *)text, &size)
                               : NULL;
    if (sio_libpq.PQgetisnull(row, 0, column))
        sio_cell_empty(cells);
    else if (bytes)
        sio_cell_bytes(cells, sio_slice_literal((const char *)bytes, (int64_t)size));
    else
        sio_cell_string(cells, sio_text_of(text));
    sio_libpq.PQfreemem(bytes);
}

/* Rows come one at a time, so that the limit on their size holds. The last result has none. */
SIO_API SioOutcome sio_postgres_query(SioPostgres *postgres)
{
    SioSql *sql = &postgres->sql;
    sio_libpq.PQsendQueryParams(postgres->session, sio_sql_begin_query(sql), 0, NULL, NULL, NULL, NULL, 0);
    sio_libpq.PQsetSingleRowMode(postgres->session);
    SioOutcome outcome = sio_postgres_take(postgres, sio_libpq.PQgetResult(postgres->session));
    int count = sio_libpq.PQnfields(postgres->result);
    for (int column = 0; column < count; column++)
        sio_cell_string(&sql->cells, sio_text_of(sio_libpq.PQfname(postgres->result, column)));
    while (!outcome && !(outcome = sio_sql_end_row(sql)) &&
           sio_libpq.PQresultStatus(postgres->result) == PGRES_SINGLE_TUPLE) {
        for (int column = 0; column < count; column++)
            sio_postgres_write_cell(&sql->cells, postgres->result, column);
        outcome = sio_postgres_take(postgres, sio_libpq.PQgetResult(postgres->session));
    }
    return outcome;
}

#endif
