/* One session with a PostgreSQL server, through libpq. Every function but the first and the last blocks, and is for a
 * worker's call. Its connection owns it, and a result lasts until the next request. */
#pragma once

#include "runtime/connectors/blocking/sql.h"

#ifndef SIO_LACKS_LIBRARY
#if __has_include(<postgresql/libpq-fe.h>)
#include <postgresql/libpq-fe.h>
#else
#include <libpq-fe.h>
#endif

typedef struct {
    SioSql sql;
    PGconn *session; /* NULL while there is none. */
    PGresult *result;
    SioWriter address;
    SioWriter data; /* Room for rows on their way. */
    const char *sslmode;
} SioPostgres;

SIO_API void sio_postgres_configure(SioBlocking *client);
SIO_API SioOutcome sio_postgres_connect(SioPostgres *postgres);
SIO_API void sio_postgres_disconnect(SioPostgres *postgres);

/* With no parameters, it may be several statements. */
SIO_API SioOutcome sio_postgres_run(SioPostgres *postgres, const char *statement, int count,
                                    const char *const *parameters);
SIO_API int sio_postgres_row_count(const SioPostgres *postgres);
SIO_API const char *sio_postgres_value(const SioPostgres *postgres, int row, int column);

/* After running a COPY FROM STDIN. */
SIO_API void sio_postgres_copy(SioPostgres *postgres, SioSlice text);
SIO_API SioOutcome sio_postgres_end_copy(SioPostgres *postgres);

/* Runs the source's query, and writes its rows as sql.h says. */
SIO_API SioOutcome sio_postgres_query(SioPostgres *postgres);

SIO_API void sio_postgres_release(SioBlocking *client);
#endif
