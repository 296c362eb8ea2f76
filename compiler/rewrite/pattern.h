/* The rules that are written as text. The program's arena owns everything.
 *
 * A rule's pattern is its left side, wired up once with a local for each value that it takes and a hole for each
 * stream. A list of streams is one hole too: the input of a merge that leads to it stands for any number of inputs. */
#pragma once

#include "compiler/rewrite/rewriter.h"

typedef struct Pattern Pattern;

typedef enum { PARAMETER_TERM, PARAMETER_STREAM, PARAMETER_STREAMS } ParameterKind;

ParameterKind parameter_kind(const Type *type);

/* Warns if the rule can never match. */
Pattern *pattern_create(Program *program, const Rule *rule);

void pattern_apply(Site site, Pattern *pattern, OperatorList *replacements);

/* A stream of which only this is known. */
const Operator *hole_make(Program *program, Symbol name, const Type *value, bool is_ordered);

/* With a sink, so that rules can be tried on it. */
const Graph *graph_of_stream(Program *program, const Operator *stream);

/* Whether a Local or a hole is in it. */
bool stream_mentions(const Operator *stream, const void *parameter);
