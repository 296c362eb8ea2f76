/* Looks for laws: runs every short pipeline of a few operators on the same random cases, and sees which agree.
 * The program's arena owns the result. */
#pragma once

#include "compiler/core/program.h"

typedef struct {
    size_t pipeline_count, case_count;
    size_t implied_count;      /* Laws that the program's rules, the library's among them, already give. */
    VECTOR(const char *) laws; /* The others, each as the text of a rule. */
} Discoveries;

Discoveries discover_laws(Program *program, uint64_t seed);
