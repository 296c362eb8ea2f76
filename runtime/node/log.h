/* A node's messages: one line each, to its host's log. All text is borrowed. */
#pragma once

#include "runtime/core/slice.h"
#include "runtime/node/component.h"

enum { SIO_QUOTE_SIZE = 200 };

SIO_API void sio_log(const SioNode *node, const char *format, ...) SIO_PRINTF(2);
SIO_API void sio_node_warn(const SioNode *node, const char *format, ...) SIO_PRINTF(2);

/* Reports an error, unless there has been one, and stops the node with that exit status. */
SIO_API void sio_node_fail(SioNode *node, int status, const char *format, ...) SIO_PRINTF(3);

/* Rate limiting: counts one more, and says whether to report it. The first few are reported, and then only some. */
SIO_API bool sio_tally(const SioNode *node, SioTally *tally, const char *plural);

/* Input made fit for a message: cut short, and with control characters as escapes. Returns `buffer`. */
SIO_API const char *sio_quote(char buffer[SIO_QUOTE_SIZE], SioSlice text);

/* Asks "did you mean" the nearest of some words, each followed by a space, or else lists them. Returns `buffer`. */
SIO_API const char *sio_suggest(char buffer[SIO_QUOTE_SIZE], SioSlice word, const char *words);
