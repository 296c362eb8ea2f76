/* A node as a library for the user's own C program: its operators are lowered as on any node, but the host pushes the
 * values, keeps the time and takes the results. The program's arena owns everything. */
#pragma once

#include "codegen/library/api_types.h"
#include "compiler/graph/deployment.h"

/* A source, a sink, a parameter, or a node that it sends to. */
typedef struct {
    const char *name; /* As the program or the catalog has it, */
    const char *word; /* and as the end of an identifier. */
    const Type *type; /* NULL for a peer. */
    const ApiType *api;
    size_t index;     /* Its vertex, or its node. */
    size_t member;    /* Of the options, unless it is a source. */
    bool needs_times; /* Of a source. */
} Port;

typedef VECTOR(Port) PortList;

enum { NARROW_POINTER = 4, WIDE_POINTER = 8 };

typedef struct {
    const DeployedNode *node;
    const Ir *ir;
    Api api;
    const char *prefix; /* Of its functions: `watch`. */
    PortList sources, sinks, parameters, peers;
    uint64_t identity;     /* Of its saved states. */
    const char *unsaved;   /* The place of an operator whose state cannot be saved, or NULL. */
    const char *unbounded; /* Why it may allocate after its start; NULL if it never does. */
    size_t memory[2];      /* That is fixed, with narrow and with wide pointers. */
    size_t saved_size;     /* The most that a saved state takes, if it is bounded. */
} Library;

/* The IR has these roots, with N for the place of a source or sink. Each takes the program and then:
 *
 *     declare_node                the instance alone
 *     sio_entry_push_N, sio_entry_end_N   a pointer to the value; nothing
 *     sio_entry_advance, sio_entry_step   a pointer to the time
 *     sio_entry_save, sio_entry_load      a writer; a reader
 *     sio_harness_push_N              a reader of a value, and a function to show that to      } only for the harness
 *     sio_harness_write_N             a writer, and a pointer to the value that goes to it     }
 *
 * Look at the context's error count afterwards. */
const Library *library_lower(Program *program, const Deployment *deployment, size_t index, bool has_harness);

/* NODE.h, NODE.c and NODE.cmake. The second may hold the text of the first, in place of including it. */
const char *library_header(const Library *library);
const char *library_source(const Library *library, bool holds_header);
const char *library_cmake(const Library *library, const ForeignCode *foreign);

/* One file with the library and the harness that runs it on an emulated board. */
const char *library_with_harness(const Library *library);
