/* Hashes that say whether two graphs make a stream in the same way. They go by text, so they hold from one run of the
 * compiler to the next. Start with `Fingerprints prints = {.program = program}`; its arena owns everything. */
#pragma once

#include "compiler/graph/graph.h"

typedef struct {
    Program *program;
    Table known;
} Fingerprints;

/* Of an operator and all that is upstream of it. Relays, replicas and fields that nothing reads make no
 * difference. */
uint64_t fingerprint_of(Fingerprints *prints, const Operator *op);

/* Of a whole graph, in hexadecimal: the `form` by which a catalog names a variant. */
const char *fingerprint_form(Fingerprints *prints, const Graph *graph);
