/* Finds the passwords in a URI, so that sio can keep them out of nodes, and nodes out of what they print. Every slice
 * points into the caller's text. */
#pragma once

#include "runtime/core/slice.h"

/* Whether an option of that name holds a password, a token or a private key. Only the name's end counts, whatever its
 * case. */
SIO_API bool sio_names_secret(SioSlice name);

/* The first stretch of a password, at or after `from`, that is spelt out rather than taken from a ${VAR}. It is empty
 * if there is none. The text is a URI, or holds one. */
SIO_API SioSlice sio_next_secret(const char *text, const char *from);

/* Overwrites each of those with stars. */
SIO_API void sio_hide_secrets(char *text);

/* The same for the value of each ${VAR} of a URI, in a message that a library or a server has worded. */
SIO_API void sio_hide_variables(char *message, const char *uri);
