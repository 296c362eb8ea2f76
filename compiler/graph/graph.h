/* The stream graph: operators whose arguments are closed core terms. Operators are immutable, so the variants of a
 * program share them. The program's arena owns everything. */
#pragma once

#include "compiler/base/components.h"
#include "compiler/core/program.h"

/* Beside each kind are its `arguments`, which are those of the language without the streams. Durations are
 * Float literals. */
typedef enum {
    OPERATOR_SOURCE,
    OPERATOR_SINK,
    OPERATOR_FILTER,     /* test */
    OPERATOR_FILTER_ACC, /* step, start, test */
    OPERATOR_MAP,        /* function */
    OPERATOR_SCAN,       /* step, start */
    OPERATOR_WINDOW,     /* the maker: an EXPR_PRIMITIVE, whose sizes are literals */
    OPERATOR_EXPAND,
    OPERATOR_MERGE,
    OPERATOR_JOIN,
    OPERATOR_TIMED,     /* tolerance, the function that gives the time */
    OPERATOR_MAP_MAYBE, /* function */
    OPERATOR_MAP_ACC,   /* step, start */
    OPERATOR_WITH_TIME,
    OPERATOR_EVENTS,
    OPERATOR_FROM_EVENTS,
    OPERATOR_LATE,          /* as for TIMED */
    OPERATOR_WINDOW_SPAN,   /* a maker that goes by time */
    OPERATOR_TIMEOUT,       /* duration */
    OPERATOR_TRAILING_FOLD, /* duration, add, remove, start */
    OPERATOR_LATEST,
    OPERATOR_GATHER,
    OPERATOR_BY_KEY,    /* key; or silence, key */
    OPERATOR_KEY_INPUT, /* One key's values, at the head of an inner graph. It has no origin. */
    OPERATOR_RELAY,     /* Passes everything on. The planner puts one on each node that a stream only crosses. */
    OPERATOR_HOLE,      /* Stands for any stream, in the pattern of a rule. */

    /* The planner puts these around a stage that it replicates; see replicas.h. */
    OPERATOR_SPLIT, /* the key, if the stage has one */
    OPERATOR_SHARE,
    OPERATOR_ENTER,
    OPERATOR_LEAVE,
    OPERATOR_COLLECT,
} OperatorKind;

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
    bool is_pinned;     /* To a node, so no rule may consume it. The planner sets this. */
    uint64_t estimates; /* The planner's hash of what the catalog says of it, or 0. Rules unite only equals. */
} Origin;

typedef enum { TIMING_NEVER, TIMING_SOMETIMES, TIMING_ALWAYS } Timing;

/* What is known of a stream while compiling. */
typedef struct {
    Timing timing; /* A source's is SOMETIMES: whether it is a file is known only when the node starts. */
    bool may_tick;
    bool may_watermark;
    bool is_monotone; /* Each timed event's time would do as a mark. */
    bool is_ordered;  /* Monotone, always timed and free of ticks. */
} Facts;

typedef struct Operator Operator;
typedef struct Graph Graph;
typedef struct Replication Replication;
typedef VECTOR(const Operator *) OperatorList;

struct Operator {
    OperatorKind kind;
    OperatorList inputs;
    ExprList arguments; /* Each function that the user gave is wrapped in an EXPR_TAG. */
    const Type *type;   /* Of the values that it emits; for a sink, of those that it writes. */
    Symbol endpoint;    /* The name of a source or sink. */
    bool keeps_topic;   /* Of a source: it reads only the `value` of its type, and adds the `topic`. */
    bool hides_fields;  /* Of a map that a rule made: it drops fields that nothing reads, or puts blanks in their place.
                         */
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

/* The type of what a source reads. */
static inline const Type *operator_row_type(const Operator *source)
{
    return source->keeps_topic ? source->type->parts.items[1] : source->type;
}

/* As plans show it: "filterAcc". */
const char *operator_kind_name(OperatorKind kind);

/* The same, but "timedWithin" and "byKeyFor" for the operators that the language calls so. */
const char *operator_variety(const Operator *op);

/* The maker of a WINDOW or WINDOW_SPAN; PRIMITIVE_WINDOW_MAKER, of which least is known, if a pattern leaves it open
 * or the operator is of another kind. */
Primitive operator_maker(const Operator *op);

/* Whether it takes timed values in time order, so that it must sort them unless its input is monotone. */
bool operator_needs_order(const Operator *op);

/* Whether it is a streamByKeyFor. */
bool operator_forgets_keys(const Operator *op);

/* Whether it has nothing to go by unless its input is timed. */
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

/* A time window that has no times to go by if this source is a regular file; or NULL. */
const Operator *graph_needs_arrival_times(Program *program, const Graph *graph, size_t source);

/* Where it was written, as "file:line:column", for messages at run time. */
const char *operator_place(Program *program, const Operator *op);
