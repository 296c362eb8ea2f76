/* Refuses the schemes and options that a node would refuse when it starts, by the runtime's own lists. Their values
 * are left to the node. The context's arena owns the errors. */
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

/* Adds to a list the schemes that serve that use, each with its `://`. */
void uri_list_schemes(Arena *arena, SioUse use, SymbolList *schemes);
