/* A password that a URI spells out is replaced by a variable as soon as the URI is read, so no plan, node or cache ever
 * holds it. A command that runs nodes sets those variables, and one that builds them refuses. The context keeps the
 * passwords, and its arena owns all that is returned. */
#pragma once

#include "compiler/catalog/uri_check.h"

/* Gives the URI with variables for its passwords. */
const char *secrets_set_aside(Context *context, const char *uri, UriPlace place);

/* Sets those variables in this process, for the nodes that it starts. */
void secrets_export(const Context *context);

/* Reports each place that spelt one out, and says what to write instead. */
void secrets_report(Context *context, Severity severity);
