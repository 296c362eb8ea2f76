/* Refuses the schemes and options that a node would refuse when it starts, by the runtime's own lists. Values are
 * checked where they are one of a few words, and are otherwise left to the node. The context's arena owns the errors.
 */
#pragma once

#include "compiler/base/context.h"
#include "runtime/io/extensions.h"

/* Where a URI, or one of its options, was given. */
typedef struct {
    SioUse use;
    const char *owner; /* As messages name it. */
    Span span;         /* None for the command line. */
} UriPlace;

void uri_check(Context *context, const char *text, UriPlace place);

/* For an option that is to be added to that URI. Gives its declaration, if it has one. */
const SioOption *uri_check_option(Context *context, const char *uri, const char *name, UriPlace place);

/* For a value, decoded, of that option, which may be NULL. */
void uri_check_value(Context *context, const SioOption *option, const char *value, UriPlace place);

/* Adds to a list the schemes that serve that use, each with its `://`. */
void uri_list_schemes(Arena *arena, SioUse use, SymbolList *schemes);
