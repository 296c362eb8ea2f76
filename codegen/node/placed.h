/* The internal interface of node lowering: what is known of each vertex, and the functions that the files here and in
 * endpoints/ share. The lowering's arena owns everything. */
#pragma once

#include "codegen/lower/lowering.h"
#include "codegen/node/node.h"
#include "compiler/graph/clocks.h"
#include "compiler/graph/lineage.h"
#include "compiler/graph/outside.h"
#include "runtime/io/extensions.h"

#define NO_OWNER SIZE_MAX

/* What can happen on a stream. */
typedef enum { SIGNAL_VALUE, SIGNAL_TICK, SIGNAL_WATERMARK, SIGNAL_END, SIGNAL_COUNT } Signal;

typedef struct {
    size_t node;
    const IrExpr *handle;
} Sender;

/* See clock_events.c. */
typedef enum { CLOCK_EVENT_JUMP, CLOCK_EVENT_SILENCE, CLOCK_EVENT_COUNT } ClockEvent;

typedef struct Keyed Keyed;
typedef struct EventTime EventTime;

/* The globals in which an input of a merge shows that it is not quiet. */
typedef struct {
    const IrExpr *events, *time;
} Activity;

/* A vertex, as this node sees it. */
typedef struct {
    Vertex vertex;
    const char *name;
    size_t node;
    size_t owner; /* The streamByKey that it is inside, or NO_OWNER. */
    ClockFacts clock;

    /* If it runs here: */
    const Expr *summary;         /* What a window makes in place of a list, or NULL. */
    const Expr *rolling;         /* What it keeps beside its list, or NULL. */
    bool is_summarised;          /* Its values hold such things in place of lists. */
    size_t window_size;          /* Of a library's window that is kept in memory of a fixed size; else 0. */
    const Expr *machine;         /* Unless it is a source, a sink or a streamByKey. */
    const Expr *timing;          /* The Timing of a streamTimed or a streamLate, */
    int64_t traits;              /* what the runtime is told of it, */
    EventTime *event_time;       /* and its way of working on live input. */
    const Expr *silence_machine; /* A streamTimeout's machine for silences, which emits no watermarks. */
    const IrExpr *watch;         /* Of a merge, */
    Activity *activities;        /* beside whose inputs these are. */
    Keyed *keyed;                /* Of a streamByKey, */
    size_t first_inner;          /* whose inner vertices start here. */
    const IrExpr *state;         /* The machine's; or the handle of a source, a sink, a clock, a fleet or keys. */
    const IrFunction **entries;  /* For each input and signal, once they are asked for. */
    const IrFunction *clock_event_entries[CLOCK_EVENT_COUNT][2]; /* For the first input, and for the others. */
    VECTOR(Sender) senders;                                      /* To the other nodes that need its stream. */
    const IrExpr *probe;                                         /* NULL unless the node is profiled. */
    const IrExpr *tap;                                           /* Whether to show its values; or NULL. */
    const IrExpr *count; /* Of the values that it has emitted. NULL inside a streamByKey. */
    bool counts;         /* Or else it shares its input's count. */

    const IrExpr *input; /* Its SioInput in `main`, if its stream enters the node by a source or a link. */
} PlacedOperator;

typedef struct Node Node;

/* What a library does in place of a process (codegen/library/). */
typedef struct {
    void (*write)(Node *node, IrBlock *block, size_t sink, const IrExpr *value);
    void (*report_late)(Node *node, IrBlock *block, const IrExpr *time, const IrExpr *latest);
} Embedding;

struct Node {
    Lowering *lowering;
    const Deployment *deployment;
    size_t index;
    const Embedding *embedding;       /* NULL unless it is a library. */
    VECTOR(PlacedOperator) operators; /* Those of the deployment's graph come first, under the same indexes. */
    IrBlock *main;
    const IrExpr *handle, *listener, *state, *security, *taps;
    Table showers; /* From a type to the function that shows a tapped value of it. */
    bool has_connector[SIO_CONNECTOR_COUNT], has_broker;
    bool has_format[SIO_FORMAT_COUNT]; /* Of those that are optional. */
    Signer signer;
    const Lineage *lineages; /* Of the deployment's graph, once they are wanted. */
    Table outsides; /* From each parameter, table, C function and link through a broker to what stands for it. */
    NodeSurvey survey;
};

static inline PlacedOperator *placed_at(const Node *node, size_t vertex)
{
    return &node->operators.items[vertex];
}

static inline const Vertex *vertex_at(const Node *node, size_t vertex)
{
    return &placed_at(node, vertex)->vertex;
}

static inline bool runs_here(const Node *node, size_t vertex)
{
    return placed_at(node, vertex)->node == node->index;
}

static inline bool is_on_fleet(const Node *node, size_t vertex)
{
    return node->deployment->nodes.items[placed_at(node, vertex)->node].fleet > 0;
}

/* The runtime's function that sends a signal or a clock event on a link. */
static inline const char *sender_function(const Node *node, const char *what)
{
    return arena_format(node->lowering->arena, "sio_%s_%s", node->embedding ? "outlet" : "send", what);
}

/* node.c: gives the node its lowering and its operators, and starts the function that takes the instance. */
IrFunction *node_begin(Program *program, Node *node);

/* placed.c */

void place_operators(Node *node);

/* Whether this is the last vertex inside a streamByKey. */
bool is_key_result(const Node *node, size_t vertex);

/* machines.c */

const char *signal_name(Signal signal);

/* The time that goes with a signal. Of an event it is (), a Time or a Maybe Time, by what is known of the stream. */
const Type *signal_time_type(Program *program, Facts facts, Signal signal);

/* Gives the operator its machine from stdlib/machines/, applied to the operator's arguments. */
void machine_choose(Node *node, size_t vertex);
const Expr *machine_part(Program *program, const Expr *record, const char *field);

/* Flat functions from the state to the next: for a signal, with its time and any value; and an action of a Timing. */
FlatFunction *machine_entry(Node *node, size_t vertex, size_t input, Signal signal);
FlatFunction *machine_timing(Node *node, size_t vertex, const char *action);
FlatFunction *machine_clock_event(Node *node, size_t vertex, ClockEvent event);

/* Applies the operator's last argument, such as its key, to a value that it borrows. */
const IrExpr *machine_apply_last(Node *node, IrBlock *block, size_t vertex, const char *name, const IrExpr *value);

/* states.c */

bool has_state(const Node *node, size_t vertex);
const Type *state_type(Node *node, size_t vertex);        /* Unless it is a streamByKey. */
const Type *state_stored_type(Node *node, size_t vertex); /* The part of that which a checkpoint holds. */
void state_declare(Node *node, size_t vertex);
void state_start(Node *node, IrBlock *block, size_t vertex);
void state_release(Node *node, IrBlock *block, size_t vertex);

/* Calls a function of the machine that takes an argument, unless that is NULL, and then borrows the state. */
const IrExpr *state_ask(Node *node, size_t vertex, const char *question, const IrExpr *argument);

/* The least watermark later than `given` that would make the operator act, or INT64_MAX. */
const IrExpr *state_deadline(Node *node, size_t vertex, const IrExpr *given);
const IrExpr *state_ask_of(Node *node, size_t vertex, const Expr *record, const char *question, const IrExpr *argument);

/* keyed.c */

void keyed_declare(Node *node, size_t vertex);
const IrExpr *keyed_add_member(Node *node, size_t vertex, const char *name, const IrType *type);
const IrExpr *keyed_create(Node *node, size_t vertex);
void keyed_entry(Node *node, IrFunction *entry, size_t vertex, Signal signal);

/* Lets the key table prefetch for this value, which it borrows and which is coming in that row of a batch. */
void keyed_expect(Node *node, IrBlock *block, size_t vertex, const IrExpr *value, const IrExpr *row);

/* Starts a function that takes a key's state, and makes it the current one. */
IrFunction *keyed_callback(Node *node, size_t vertex, const char *verb);

/* The same, with the two times that a SioOnKeyVisit takes. */
IrFunction *keyed_visitor(Node *node, size_t vertex, const char *verb);
void keyed_heed(Node *node, IrBlock *block, size_t vertex, ClockEvent event, IrExprList times);

const IrExpr *keyed_current(const Node *node, size_t vertex);

/* What a key's state holds: those of these inner vertices, and its latest watermark unless that is NULL. */
IndexList keyed_members(const Node *node, size_t vertex);
bool keyed_has_pointers(Node *node, size_t vertex); /* Whether the state of a key may point into the heap. */
const IrExpr *keyed_promise(const Node *node, size_t vertex);

/* Takes a signal from the last inner vertex, and consumes its value. */
void keyed_result(Node *node, IrBlock *block, size_t inner, Signal signal, const IrExpr *time, const IrExpr *value);

/* gather.c */

void gather_declare(Node *node, size_t vertex);
void gather_entry(Node *node, IrFunction *entry, size_t vertex, Signal signal);

/* downstream.c */

/* Whether an operator here may still hold some String or Bytes of the vertex's value once that has been sent. */
bool downstream_may_keep_text(Node *node, size_t vertex);

/* The first streamByKey here on the way from a vertex, or NO_OWNER; and whether the values reach it unchanged, and its
 * key can be worked out from them ahead of time. */
typedef struct {
    size_t keyed;
    bool foresees_key;
} KeyedPath;

KeyedPath downstream_keyed(Node *node, size_t vertex);

/* streams.c */

/* An operator here that takes a stream, and by which of its inputs. */
typedef struct {
    size_t vertex, input;
} Taker;

typedef VECTOR(Taker) TakerList;

TakerList takers_of(const Node *node, size_t vertex);
const IrFunction *stream_entry(Node *node, size_t vertex, size_t input, Signal signal);

/* Passes a signal on the vertex's stream to all that take it, here and on other nodes. It consumes the value. */
void stream_send(Node *node, IrBlock *block, size_t vertex, Signal signal, const IrExpr *time, const IrExpr *value);

/* A merge of nothing is over at once. */
void stream_end_if_empty(Node *node, IrBlock *block, size_t vertex);

LowerEffect stream_lower_effect;

/* Between a signal's time and the runtime's way of saying it: whether there is one, and then which. */
const IrExpr *time_from_parts(Node *node, const Type *type, const IrExpr *is_timed, const IrExpr *time);
IrExprList time_to_parts(Node *node, const Type *type, const IrExpr *time);

/* Starts a function that the runtime calls, with the context that it gives them all. */
IrFunction *callback_start(Node *node, const char *verb, size_t vertex, IrTypeKind result);
IrFunction *callback_named(Node *node, const char *verb, const char *subject, IrTypeKind result);

/* Gives a callback the parameters of a tick, a watermark or the end, and makes it pass that on the vertex's stream. */
void callback_pass_on(Node *node, IrFunction *callback, size_t vertex, Signal signal);
const IrExpr *callback_for(Node *node, size_t vertex, Signal signal);

/* A SioOnValue, which passes a coded value on the vertex's stream. */
const IrExpr *value_callback(Node *node, size_t vertex);

/* clock_events.c. A jump has two times, and a silence one. */

IrExprList clock_event_parameters(IrFunction *function, ClockEvent event);
void clock_event_send(Node *node, IrBlock *block, size_t vertex, ClockEvent event, IrExprList times);
const IrExpr *clock_event_callback(Node *node, size_t vertex, ClockEvent event);

/* event_time.c. These do nothing for an operator that does not read times. One is declared before any entry is lowered,
 * and connected before any input is. */

void event_time_declare(Node *node, size_t vertex);
void event_time_connect(Node *node, size_t vertex);
void event_time_fed_by(const Node *node, size_t vertex, const IrExpr *input);

/* The entry that chooses between the runtime and the machine, whose entry is `batch`. */
IrFunction *event_time_entry(Node *node, size_t vertex, Signal signal, IrFunction *batch);
IrBlock *event_time_unless_live(const Node *node, IrBlock *block, size_t vertex);
void event_time_adopt(Node *node, IrBlock *block, size_t vertex, const IrExpr *time, const IrExpr *value);

/* For the clock, which is kept beside the machine's state. */
const IrExpr *event_time_is_idle(const Node *node, size_t vertex, const IrExpr *machine_is_idle);
void event_time_release(const Node *node, IrBlock *block, size_t vertex);
void event_time_transfer(const Node *node, IrBlock *block, size_t vertex, bool loads, const IrExpr *end);

/* merges.c. Likewise, for a merge. */

void merge_declare(Node *node, size_t vertex);
void merge_connect(Node *node, size_t vertex);
void merge_note(const Node *node, IrBlock *block, Taker taker, Signal signal, const IrExpr *time);

/* sources.c, sinks.c and links.c add to `main` what declares their endpoint to the runtime. */

void source_declare(Node *node, size_t vertex);
const IrFunction *source_settle(Node *node, size_t vertex); /* To call after each batch of its rows; or NULL. */
void table_declare(Node *node, const Operator *source, const char *uri, const IrExpr *rows);
void sink_declare(Node *node, size_t vertex);
void sink_write(Node *node, IrBlock *block, size_t vertex, const IrExpr *value);
void link_declare_sender(Node *node, size_t vertex, size_t to);
uint64_t link_shape(const Node *node, size_t vertex);
void link_declare_receiver(Node *node, size_t vertex);
void link_send(Node *node, IrBlock *block, size_t vertex, const Sender *sender, Signal signal, const IrExpr *time,
               const IrExpr *value);

/* connectors.c */

void connectors_declare(Node *node);
void connectors_add_for(Node *node, const char *uri, bool is_sink);
bool connectors_has_format(const Node *node, SioFormat format);

/* For links through a broker: has a sender go that way, and has the node's listener take what comes that way, or from
 * libraries. */
void tunnel_carry(Node *node, const DeployedLink *link, const IrExpr *sender);
void tunnels_serve(Node *node);

/* outside.c. Parameters are declared before anything is lowered, and tables after. */

void parameters_declare(Node *node);
const IrExpr *parameter_place(Node *node, const Outside *parameter); /* Declares its Maybe. */

/* Those of the operator as it was planned: folding a window moves its readers' functions out of their arguments. */
OutsideList outsides_read_at(const Node *node, size_t vertex);
void tables_declare(Node *node);
const IrExpr *outside_lower(Node *node, IrBlock *block, const Step *step, const IrExpr *const *operands);

/* Its parameters are still to be added. */
IrFunction *foreign_declare(Ir *ir, const char *symbol, const IrType *result);
const IrExpr *foreign_lower(Node *node, IrBlock *block, const Step *step, const IrExpr *const *operands);

/* replicas.c */

const IrExpr *replica_lower(Node *node, IrBlock *block, const Step *step, const IrExpr *const *operands);

/* checkpoints.c */

/* The operator's name, made unique in the plan and fit for one line. */
const char *placed_label(const Node *node, size_t vertex);

void counts_declare(Node *node);
VertexOutline checkpoints_outline(Node *node, size_t vertex);
void checkpoints_declare(Node *node, size_t vertex);

/* Saves an operator's state to a writer, or replaces it with one from a reader. */
void checkpoints_transfer(Node *node, IrBlock *block, size_t vertex, bool loads, const IrExpr *end);

/* descriptions.c. An operator's state must have been declared. */

const char *describe_operator(Node *node, size_t vertex);
const char *describe_sink(Node *node, size_t vertex);
const char *describe_link(Node *node, size_t vertex, size_t to);

/* Adds to `main` the call that gives a component its description. */
void describe_component(Node *node, const IrExpr *part, const char *description);

/* probes.c */

void probes_declare(Node *node, IrBlock *start, IrBlock *finish);

/* Counts a value that the vertex emits, which it borrows. */
void probe_value(Node *node, IrBlock *block, size_t vertex, const IrExpr *time, const IrExpr *value);

/* Charges the time from here on to the vertex. */
void probe_keys(Node *node, IrBlock *block, size_t vertex); /* Once a streamByKey has found a value's key. */
void probe_enter(Node *node, IrBlock *block, size_t vertex);

/* taps.c */

void taps_declare(Node *node);

/* For a vertex that has a `tap`. It borrows the value. */
void tap_value(Node *node, IrBlock *block, size_t vertex, const IrExpr *time, const IrExpr *value);

/* backpressure.c */

/* Tells the runtime what lies downstream of an input, so that it can apply backpressure to that input. */
void flow_declare(Node *node, size_t vertex);

/* deadlines.c: tells an input with arrival times when it next needs to wake. */
void deadlines_declare(Node *node, size_t vertex);

/* Call it last. Has each sender report on its source, if an operator downstream depends on that. */
void flow_describe_links(Node *node);
