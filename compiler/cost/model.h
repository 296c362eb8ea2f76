/* The cost model's view of operators: the rate and size of what each emits, and the time and memory that it takes.
 * None of this depends on where an operator runs. The program's arena owns everything. */
#pragma once

#include "compiler/cost/abstract_eval.h"
#include "compiler/graph/clocks.h"
#include "compiler/graph/libraries.h"

/* The windows whose lists a stream carries. Zeroed if there are none that could be folded. */
typedef struct {
    size_t gathering; /* A Gathering. */
    size_t may_roll;
    double memory; /* Of them all, as lists. */
    double count;  /* One for each key. */
    double length;
    double totals; /* That each keeps, if it is folded. */
} OpenWindows;

/* It has no padding, since it is compared as bytes. */
typedef struct {
    double rate; /* Events a second. */
    const Shape *shape;
    double resolution;     /* Of its times, in seconds; 0 if it has none. */
    double instants;       /* Different times a second, */
    double beats;          /* and as many as there were before any filter. */
    const NodeSpec *fleet; /* If each of its devices has such a stream; else NULL. */
    double offset; /* Its times are this far off the grid of `resolution`, which only the first in a frame shows. */
    double pulse;  /* How often its watermark moves, a second. */
    const Origin *source;       /* If it has only one. */
    double lag;                 /* The seconds by which its watermark trails that of its sources. */
    uint32_t is_live, is_keyed; /* The second, inside a streamByKey. */
    OpenWindows windows;
} Flow;

typedef enum { GUESS_RATE = 1, GUESS_SELECTIVITY = 2, GUESS_SERVICE = 4, GUESS_KEYS = 8 } Guess;

typedef enum { GROWTH_NONE, GROWTH_STATE, GROWTH_KEYS, GROWTH_WINDOW, GROWTH_JOIN, GROWTH_WAITING } Growth;

typedef struct Load {
    double rate_in;
    Flow out;
    Work work;               /* For each event in. */
    double waking;           /* Seconds a second that it would take to wake an idle node for it. */
    double memory;           /* Bytes of state; */
    double working;          /* and of what it makes while it handles one event. memory.h puts these together. */
    double buffers;          /* The part of the memory that a library does without, since it reads nothing ahead. */
    unsigned connectors;     /* A bit for that of a source or sink. */
    bool folds;              /* It only aggregates the windows that it is given, */
    double saved_by_folding; /* which then hold so much less. */
    double event_bytes;
    double frame_bytes; /* What the wire format adds for each frame. */
    unsigned guesses;   /* Of Guess. */
    Growth growth;      /* Why its memory has no bound. */
    double backlog;     /* Of a join: events a second that find no partner. */
    DemandList demands;
    double keys;               /* Of a streamByKey: how many it has, */
    const struct Load **inner; /* and for one of them, the load of each vertex of its inner graph. */
} Load;

/* A stream on one link. Times are seconds a second, on a node of speed 1. */
typedef struct {
    double frames, bytes;                  /* A second. */
    double sending, receiving;             /* Where there is a fleet, only the last is for all of its devices. */
    double waking_sender, waking_receiver; /* As in a Load. */
    double delay;                          /* Seconds from leaving one node to reaching the other, */
    double transmission;                   /* besides those that a frame takes at the link's bandwidth. */
    unsigned connectors;                   /* A bit for that of its broker, if it has one. */
} Carriage;

typedef struct Model Model;

/* It costs the graph as written at once, since estimates speak of that. */
Model *model_create(Program *program, const Bindings *bindings, const Graph *written);

const Load *model_load(Model *model, const Operator *op);

/* Why a library cannot run it, with its source or sink bound as the catalog says. */
Lack model_lack(const Model *model, const Operator *op);

/* Seconds on this node for an amount of work, of which `work` gives the make-up. */
static inline double model_seconds(const NodeSpec *node, Work work, double amount)
{
    bool is_usual = (!node->core && node->has_fpu) || work.mean == 0;
    double surcharge =
        is_usual ? 0 : work.surcharges[node->core ? node->core->arithmetic : ARITHMETIC_SOFT_FLOAT] / work.mean;
    return amount * (1 + surcharge) / node->speed;
}

Carriage model_carriage(const Load *stream, const ClockFacts *clock, const LinkSpec *link);

/* A node wakes only for what comes while it is idle, so U = busy + waking (1 - U). */
static inline double model_utilisation(double busy, double waking)
{
    return busy >= 1 ? busy : (busy + waking) / (1 + waking);
}
