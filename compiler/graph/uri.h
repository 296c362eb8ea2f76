/* What the compiler needs to know of an endpoint's URI, which only the node reads in full. */
#pragma once

#include "compiler/base/context.h"
#include "compiler/base/text.h"

typedef struct SioConnector SioConnector;

/* The runtime's own description of each connector in turn, and then NULL. They are static. */
const SioConnector *connector_at(size_t index);

/* That of the connector that a URI needs, or NULL. */
const SioConnector *connector_for(const char *uri);

/* Of what stands before its `://`; 0 if it has none. */
size_t uri_scheme_size(const char *uri);

/* The name of the connector that it needs: `tcp`, `mqtt`, `kafka` or `driver`. NULL for any other URI. */
const char *uri_connector(const char *uri);

/* The NAME of driver://NAME/..., which starts the names of its C functions; NULL if it is none. The arena owns it. */
const char *uri_driver(Arena *arena, const char *uri);

#define INSTANCE_VARIABLE "${SIO_INSTANCE}"

/* With that variable expanded. The arena owns it. */
const char *uri_for_instance(Arena *arena, const char *uri, const char *instance);

/* As the value of an option. */
void uri_append_encoded(Text *text, const char *value);

/* The reverse, as a node does it. The arena owns the result. */
const char *uri_decoded(Arena *arena, const char *value, size_t size);
