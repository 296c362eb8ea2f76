/* The stream graph: operators whose arguments are closed core terms. Operators are immutable, so the variants of a
 * program share them. The program's arena owns everything. */
#pragma once

#include "compiler/base/components.h"
#include "compiler/core/program.h"
#include "compiler/graph/operators.h"

/* What a streamGather tags values with where there is no fleet. */
#define LONE_TAG "main"

/* An operator as the user wrote it. Catalogs speak of these, and rewriting carries them along. */
typedef struct Origin {
    size_t index; /* Its place in graph_operators() of the graph as written. */
    OperatorKind kind;
    Symbol name;      /* Unique in the program: `intSqrt`, `window`, `map#2`. */
    Symbol bare_name; /* Without the `#2`. */
    Span span;
    bool is_named;      /* By streamNamed. */
    bool is_pinned;     /* The catalog fixes its node, so no rule may consume it. The planner sets this. */
    bool is_measured;   /* The catalog gives its service time or its selectivity. */
    uint64_t estimates; /* A hash of its entry in the catalog, or 0. Rules combine operators only if these are equal. */
} Origin;

typedef enum { TIMING_NEVER, TIMING_SOMETIMES, TIMING_ALWAYS } Timing;

/* What is known of a stream while compiling. */
typedef struct {
    Timing timing; /* A source's is SOMETIMES: whether it is a file is known only when the node starts. */
    bool may_tick;
    bool may_watermark;
    bool is_monotone; /* Times never decrease, so the time of each event is a valid watermark. */
    bool is_ordered;  /* Monotone, always timed and free of ticks. */
} Facts;

typedef struct Operator Operator;
typedef struct Graph Graph;
typedef struct Replication Replication;
typedef VECTOR(const Operator *) OperatorList;

struct Operator {
    OperatorKind kind;
    OperatorList inputs;
    ExprList arguments; /* operators.def gives their roles. Each function that the user gave is in an EXPR_TAG. */
    const Type *type;   /* Of the values that it emits; for a sink, of those that it writes. */
    Symbol endpoint;    /* The name of a source or sink. */
    bool keeps_topic;   /* Of a source: it reads only the `value` of its type, and adds the `topic`. */
    bool hides_fields;  /* Of a map that a rule made: it drops fields that nothing reads, or puts blanks in their place.
                         */
    bool has_share_of_keys; /* Of a BY_KEY: a rule has left it only as large a share of its keys as of its values. */
    ExprList prefilters;  /* Of a BY_KEY: the tests that were written after it, and that rules have moved before it. */
    const Origin *origin; /* NULL for one that a rule made and that stands for no single written operator. */
    Facts facts;          /* Of its output. */
    const Graph *inner; /* Of a BY_KEY. It has no sinks; its first vertex is the KEY_INPUT, and its last the result. */
    const Replication *replication; /* The replicated stage that it is in or around, or NULL; */
    size_t replica;                 /* and of which replica it is, from 0. */
};

/* An operator's place in one graph. Indexes are into that graph's vertices. */
typedef struct {
    const Operator *op;
    IndexList inputs;
    IndexList consumers; /* One entry for each input that it feeds. */
} Vertex;

struct Graph {
    OperatorList sinks;
    VECTOR(Vertex) vertices; /* In order of flow: each comes after its inputs. */
};

/* Copies a filled-in operator to the arena, and works out its facts (a hole, or one that serves replicas, keeps those
 * given). An inner graph is made again if its facts no longer follow from the input's. */
const Operator *operator_make(Program *program, Operator op);

/* Of what each key's pipeline reads, given those of the streamByKey's input. */
Facts facts_of_each_key(Facts outer);

/* The type of what a source reads. */
static inline const Type *operator_row_type(const Operator *source)
{
    return source->keeps_topic ? source->type->parts.items[source->type->parts.count - 1] : source->type;
}

/* Whether a source also adds `retained`, which sorts before its other two fields. */
static inline bool operator_keeps_retained(const Operator *source)
{
    return source->keeps_topic && source->type->parts.count > 2;
}

/* Its row of operators.def. */
static inline const OperatorInfo *operator_info(const Operator *op)
{
    return operator_kind_info(op->kind);
}

static inline bool operator_has(const Operator *op, OperatorTrait trait)
{
    return operator_kind_has(op->kind, trait);
}

static inline bool operator_is_endpoint(const Operator *op)
{
    return op->kind == OPERATOR_SOURCE || op->kind == OPERATOR_SINK;
}

static inline bool operator_is_window(const Operator *op)
{
    return operator_info(op)->times == TIMES_WINDOWED;
}

/* Whether it only applies its one argument to each value, and emits what that gives. */
static inline bool operator_is_map(const Operator *op)
{
    ValueFlow values = operator_info(op)->values;
    return (values == VALUES_MAPPED || values == VALUES_MAPPED_MAYBE) && op->arguments.count == 1 &&
           operator_kind_is_stateless(op->kind);
}

/* Whether a program gives it its inputs as a list. */
static inline bool operator_takes_list(const Operator *op)
{
    return operator_info(op)->inputs == INPUTS_LIST && !operator_has(op, TRAIT_FROM_PLANNER);
}

/* Whether the compiler added it in a way that leaves the meaning of its stream alone. */
static inline bool operator_is_transparent(const Operator *op)
{
    return operator_has(op, TRAIT_FROM_PLANNER) || op->hides_fields;
}

ArgumentRole operator_role(const Operator *op, size_t argument);

/* Its first argument with this role, or NULL. */
const Expr *operator_argument(const Operator *op, ArgumentRole role);

/* The operands of its window maker, if it has one, and otherwise its arguments. */
ExprList operator_operands(const Operator *op);

/* The kind that its state is saved under. The two kinds of window keep the same state, so they share a name. */
const char *operator_state_name(const Operator *op);

/* The name of its kind, but "timedWithin" and "byKeyFor" for the operators that the language calls so. */
const char *operator_variety(const Operator *op);

/* The maker of a WINDOW or WINDOW_SPAN; PRIMITIVE_WINDOW_MAKER, of which least is known, if a pattern leaves it open
 * or the operator is of another kind. */
Primitive operator_maker(const Operator *op);

/* Whether it has a window maker with this trait. */
static inline bool operator_maker_has(const Operator *op, PrimitiveTrait trait)
{
    return primitive_has(operator_maker(op), trait);
}

/* Whether a window's machine keeps a list, one running summary, or a queue of summaries. */
typedef enum { GATHERS_LIST, GATHERS_SUMMARY, GATHERS_QUEUE } Gathering;

Gathering window_gathering(const Operator *window);

/* Whether each value may be in so many of its windows that rolling aggregates (stdlib/machines/Rolling.sio) pay. */
bool window_may_roll(const Operator *window);
bool window_is_unordered_sliding(const Operator *window);

/* Whether it takes timed values in time order, so that it must sort them unless its input is monotone. */
bool operator_needs_order(const Operator *op);

/* Whether it gives its events times that are not those of its input. This does not look into an inner graph. */
bool operator_assigns_times(const Operator *op);

/* Whether it is a streamByKeyFor. */
bool operator_forgets_keys(const Operator *op);

/* Whether it works only on timed input. */
bool operator_needs_times(const Operator *op);

/* Its origin's name; else the names on the tags in its arguments, joined by `+`; else its kind. */
const char *operator_name(Program *program, const Operator *op);

/* All that these sinks depend on. */
const Graph *graph_from_sinks(Program *program, OperatorList sinks);

/* All that a stream depends on, after `first` if that is not NULL. This arena owns the graph. */
const Graph *graph_from_stream(Arena *arena, const Operator *first, const Operator *stream);

/* Its vertices' operators, then those of its inner graphs, less their KEY_INPUTs. */
OperatorList graph_operators(Program *program, const Graph *graph);

/* Whether this is a streamTimed directly on a source, which plans treat as part of that source. */
bool graph_is_part_of_source(const Graph *graph, size_t vertex);

/* The merge of the two sides, if this is the streamByKey of a join by key; or SIZE_MAX. The left is its last input. */
size_t graph_merge_of_join(const Graph *graph, size_t vertex);

/* An operator that would get no times if this source were a regular file, though it needs them; or NULL. */
const Operator *graph_needs_arrival_times(Program *program, const Graph *graph, size_t source);

/* Where it was written, as "file:line:column", for messages at run time. */
const char *operator_place(Program *program, const Operator *op);
