/* Inside the lowering of a node: what it knows of each vertex, and how its parts call each other. */
#pragma once

#include "codegen/lower/lowering.h"
#include "compiler/plan/deployment.h"

/* What can happen on a stream. */
typedef enum { SIGNAL_VALUE, SIGNAL_TICK, SIGNAL_MARK, SIGNAL_END, SIGNAL_COUNT } Signal;

typedef struct {
    size_t node;
    const IrExpr *handle;
} Sender;

/* A vertex, as this node sees it. */
typedef struct {
    const char *name;
    const Expr *machine;        /* If it runs here and is no source or sink. */
    const IrExpr *state;        /* The machine's, or a sink's handle. */
    const IrFunction **entries; /* For each input and signal, once they are asked for. */
    VECTOR(Sender) senders;     /* To the other nodes that need its stream. */
    const IrExpr *input;        /* Its SioInput in `main`, if its stream enters the node by a source or a link. */
    const IrExpr *probe;        /* NULL unless the node is profiled. */
} Station;

typedef struct {
    Lowering *lowering;
    const Deployment *deployment;
    size_t index;
    Station *stations;
    IrBlock *main;
    const IrExpr *handle, *listener;
    int64_t plan_hash;
} Node;

static inline const Vertex *vertex_at(const Node *node, size_t vertex)
{
    return &node->deployment->graph->vertices.items[vertex];
}

static inline bool runs_here(const Node *node, size_t vertex)
{
    return node->deployment->node_of[vertex] == node->index;
}

/* machines.c */

const char *signal_name(Signal signal);

/* The time that goes with a signal. Of an event it is (), a Time or a Maybe Time, by what is known of the stream. */
const Type *signal_time_type(Program *program, Facts facts, Signal signal);

/* The operator's machine from stdlib/machines/, applied to its arguments. */
const Expr *machine_for(Node *node, size_t vertex);
const Expr *machine_part(Program *program, const Expr *record, const char *field);

/* A flat function from the state, the time and any value to the next state. */
FlatFunction *machine_entry(Node *node, size_t vertex, size_t input, Signal signal);

/* streams.c */

/* Passes a signal on the vertex's stream to all that take it, here and on other nodes. It consumes the value. */
void stream_send(Node *node, IrBlock *block, size_t vertex, Signal signal, const IrExpr *time, const IrExpr *value);

LowerEffect stream_lower_effect;

/* Between a signal's time and the runtime's way of saying it: whether there is one, and then which. */
const IrExpr *time_from_parts(Node *node, const Type *type, const IrExpr *is_timed, const IrExpr *time);
IrExprList time_to_parts(Node *node, const Type *type, const IrExpr *time);

/* Starts a function that the runtime calls, with the context that it gives them all. */
IrFunction *callback_start(Node *node, const char *verb, size_t vertex, IrTypeKind result);

/* The callback that passes on a tick, a mark or the end from a source or link. */
const IrExpr *callback_for(Node *node, size_t vertex, Signal signal);

/* sources.c, sinks.c and links.c add to `main` what declares their endpoint to the runtime. */

void source_declare(Node *node, size_t vertex);
void sink_declare(Node *node, size_t vertex);
void sink_write(Node *node, IrBlock *block, size_t vertex, const IrExpr *value);
void link_declare_sender(Node *node, size_t vertex, size_t to);
void link_declare_receiver(Node *node, size_t vertex);
void link_send(Node *node, IrBlock *block, size_t vertex, const Sender *sender, Signal signal, const IrExpr *time,
               const IrExpr *value);

/* probes.c */

void probes_declare(Node *node, IrBlock *start, IrBlock *finish);

/* Counts a value that the vertex emits, which it borrows. */
void probe_value(Node *node, IrBlock *block, size_t vertex, const IrExpr *time, const IrExpr *value);

/* From here on, time is the vertex's. */
void probe_enter(Node *node, IrBlock *block, size_t vertex);

/* flow.c */

/* Tells the runtime what lies downstream of an input, so that it can hold the input back. */
void flow_declare(Node *node, size_t vertex);
