/* Which parts of each stream's values can affect what a program writes. The program's arena owns everything. */
#pragma once

#include "compiler/graph/graph.h"

/* What is read of a value. NULL is none of it; any other reads a list's length, or which constructor data has. */
typedef struct Use {
    bool is_whole;
    VECTOR(const struct Use *) parts; /* Else beside the type's: a list's items, or each constructor's fields. */
} Use;

const Use *use_part(const Use *use, size_t index);

/* Remembers what it has found of each function, and of the last graph. */
typedef struct Reads Reads;

Reads *reads_create(Program *program);

/* What is read of the output of this vertex. Whatever is put in the other parts, the program takes the same branches
 * and writes the same. */
const Use *reads_of(Reads *reads, const Graph *graph, size_t vertex);

/* The same, if all that goes to another node is read: that node may run a later edit of the program. */
const Use *reads_on_node(Reads *reads, const Graph *graph, const size_t *node_of, size_t vertex);

/* What the pipeline of a streamByKey reads of its input, if all of its results are read. */
const Use *reads_of_pipeline(Reads *reads, const Graph *inner);

/* What a closed function reads of its one argument. */
const Use *reads_of_argument(Reads *reads, const Expr *function);
