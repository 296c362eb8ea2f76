/* The catalog as written: requirements, machines, bindings and estimates. Nothing here knows the program.
 * The context's arena owns it. */
#pragma once

#include <math.h>

#include "compiler/catalog/yaml.h"
#include "compiler/graph/deployment.h"
#include "compiler/graph/outside.h"

enum { POOL_LIMIT = 10000, FLEET_LIMIT = 100000000 };

#define CATALOG_VERSION "1"

typedef enum { OBJECTIVE_COST, OBJECTIVE_BANDWIDTH, OBJECTIVE_LATENCY, OBJECTIVE_ENERGY, OBJECTIVE_COUNT } Objective;

extern const char *const objective_names[OBJECTIVE_COUNT + 1];

/* Limits that are not set are infinite. */
typedef struct {
    double utilisation, bandwidth, latency;
    Objective objective;
    RuleClasses allowed;
} Requirements;

typedef struct {
    Symbol name;
    Span span;
    double count; /* Of a pool; 0 for a single node. */
    double fleet; /* The number of its devices; 0 unless it is a fleet. */
    double speed, memory, cost;
    double power;           /* Joules per CPU-second. */
    double energy_per_byte; /* Sent. */
    bool has_fpu;
    ItemList has;
    const Item *target, *address;
    NodeTools tools;
    bool is_library;
    const Microcontroller *core; /* That its target names, or NULL. */
    double flash, clock;
} NodeSpec;

typedef struct {
    const Item *from, *to;
    double bandwidth, overhead, effort; /* These may be unset. */
    double latency, batch;
    const char *broker; /* A `transport` that is a URI. */
    Delivery delivery;
    bool is_pipe; /* It comes from a library. Only the network's copy says so. */
} LinkSpec;

typedef struct {
    const Item *name;
    double bytes;
    size_t index; /* Among the record's parts, once the program is known. */
} FieldSize;

typedef VECTOR(FieldSize) FieldSizeList;

/* An entry of `sources`, `sinks` or `operators`. Its numbers may be unset. */
typedef struct {
    const Item *name;
    double rate, selectivity, service, size, items, keys, resolution;
    FieldSizeList fields;
    const Item *node, *uri;
    ItemList needs;
    VECTOR(Entry) options; /* Of an endpoint. */
} Estimate;

typedef VECTOR(Estimate) EstimateList;

/* Which plan to take: of those of one variant, the one of that rank. */
typedef struct {
    const Item *form; /* NULL if the planner is free. */
    double rank;
} PlanChoice;

typedef struct Catalog {
    const Item *root;
    bool has_requirements;
    Requirements require;
    VECTOR(NodeSpec) nodes;
    VECTOR(LinkSpec) links;
    LinkSpec link_defaults;
    EstimateList sources, sinks, operators;
    VECTOR(const Setting *) parameters;
    ForeignCode foreign;
    PlanChoice plan;
} Catalog;

static inline bool is_set(double number)
{
    return !isnan(number);
}

static inline double set_or(double number, double otherwise)
{
    return is_set(number) ? number : otherwise;
}

/* How many machines run it. */
static inline double node_copies(const NodeSpec *node)
{
    return node->fleet > 0 ? node->fleet : 1;
}

/* With every number unset. */
Estimate estimate_empty(void);

/* With every default. */
NodeSpec node_spec_default(Symbol name);

/* Later files override earlier ones key by key; none give the empty catalog. NULL if there were errors. */
const Catalog *catalog_load(Context *context, const char *const *paths, size_t count);
const Catalog *catalog_parse(Context *context, const Source *const *sources, size_t count);

/* With one more file after its own. */
const Catalog *catalog_amend(Context *context, const Catalog *catalog, const Source *source);
