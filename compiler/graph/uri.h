/* What the compiler needs to know of an endpoint's URI. It splits one as a node does (runtime/io/uri.h). */
#pragma once

#include "compiler/base/context.h"
#include "compiler/base/text.h"
#include "runtime/io/extensions.h"
#include "runtime/io/uri.h"

/* That of files for NULL, and SIO_CONNECTOR_COUNT if the scheme is unknown. */
SioConnectorId uri_connector(const char *uri);

/* Whether it is known to name something other than a file that is read to its end, or a standard stream. */
bool uri_is_live(const char *uri);

bool uri_is_recording(const char *uri);

/* Whether it names a broker, which can carry links. */
bool uri_is_broker(const char *uri);

/* As a node would choose it, unless that takes a variable. */
SioFormat uri_format(const char *uri);

/* The file or device that it names, with no options; or nothing. */
SioSlice uri_local_path(const char *uri);

/* The header that declares its sio_add_NAME; or NULL if a node is not given it in that way. */
const char *connector_header(SioConnectorId connector);

/* The NAME of driver://NAME/..., which starts the names of its C functions; NULL if it is none. The arena owns it. */
const char *uri_driver(Arena *arena, const char *uri);

/* The first adds NAME=VALUE, which is already encoded. The second takes names that are each followed by a space. */
const char *uri_with_option(Arena *arena, const char *uri, const char *option);
const char *uri_dropping(Arena *arena, const char *uri, const char *names);

/* Adds those options of another source that say how to read it, rather than how to connect, unless it has them. */
const char *uri_with_reading_options(Arena *arena, const char *uri, const char *other);

/* For `sio record` and `sio infer`: the source without whatever would take a deployed node's place at its broker, or
 * leave a session behind there. The arena owns it. */
const char *uri_for_onlooker(Arena *arena, const char *given);

/* All before its query. The arena owns it. */
const char *uri_without_options(Arena *arena, const char *uri);

#define INSTANCE_VARIABLE "${SIO_INSTANCE}"

/* With that variable expanded. The arena owns it. */
const char *uri_for_instance(Arena *arena, const char *uri, const char *instance);

/* As the value of an option. */
void uri_append_encoded(Text *text, const char *value);

/* The reverse, as a node does it. The arena owns the result. */
const char *uri_decoded(Arena *arena, const char *value, size_t size);
