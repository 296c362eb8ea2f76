/* Splits a URI, SCHEME://USER@PATH?NAME=VALUE&..., for the runtime and the compiler alike. All but the path may be
 * absent. A URL keeps its query as part of its path, and has its options after a `#`. Nothing is decoded or expanded
 * here, and every slice points into the caller's text. */
#pragma once

#include "runtime/core/slice.h"

typedef struct {
    SioSlice scheme;
    SioSlice user;     /* USER or USER:PASSWORD. Its start is NULL if there is none. */
    SioSlice path;     /* For a connector, it starts with the host. */
    const char *query; /* At the mark before its options, or at the end. */
    char mark;
} SioUri;

SIO_API SioUri sio_uri_split(const char *text);

/* Given what follows `://`: the USER or USER:PASSWORD before its `@`. The start is NULL if there is none. */
SIO_API SioSlice sio_find_user(const char *authority);

/* Where the part that messages may show ends. The path and the query of a URL often hold a key. */
SIO_API const char *sio_uri_end_of_label(SioUri uri);

/* Whether it is `-`, with any options. */
SIO_API bool sio_uri_is_standard(SioUri uri);

typedef struct {
    SioSlice name;
    SioSlice value; /* Its start is NULL if there is no `=`. */
} SioUriOption;

/* Takes an option from a query, and moves that past it. False if there are no more. */
SIO_API bool sio_uri_next_option(const char **query, SioUriOption *option);

/* The first option of that name, in any letter case. The start of its name is NULL if there is none. */
SIO_API SioUriOption sio_uri_option(const char *text, const char *name);

/* The byte that a `%XX` at `next` stands for; or 0 if it is none, and the `%` is then literal. */
SIO_API int sio_uri_escape(const char *next, const char *end);
