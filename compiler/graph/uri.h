/* What the compiler needs to know of an endpoint's URI, which only the node reads in full. */
#pragma once

#include "compiler/base/context.h"
#include "compiler/base/text.h"

/* The connector that it needs: `tcp`, `mqtt`, `kafka` or `driver`. NULL for any other URI. */
const char *uri_connector(const char *uri);

/* The NAME of driver://NAME/..., which starts the names of its C functions; NULL if it is none. The arena owns it. */
const char *uri_driver(Arena *arena, const char *uri);

#define INSTANCE_VARIABLE "${SIO_INSTANCE}"

/* With that variable expanded. The arena owns it. */
const char *uri_for_instance(Arena *arena, const char *uri, const char *instance);

/* As the value of an option. */
void uri_append_encoded(Text *text, const char *value);

/* Whether it spells out a password, rather than naming a variable. */
bool uri_shows_password(const char *uri);
