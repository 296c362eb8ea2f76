/* What the back ends need of a plan: a graph, the node of each operator, and how the nodes are joined.
 * The program's arena owns it. */
#pragma once

#include "compiler/base/process.h"
#include "compiler/graph/graph.h"
#include "compiler/graph/microcontrollers.h"

/* How the catalog says to compile a node. Each may be empty. */
typedef struct {
    Command compiler, flags;
    const char *sysroot;
    const char *linking; /* `static` or `dynamic`. */
    Command features;    /* As runtime/core/feature.h names them, for a small node; then it is not empty. */
    Command connectors;  /* To build in, beside those that its URIs name. */
} NodeTools;

/* The user's own C, for the nodes that call it. Each is words for the compiler. */
typedef struct {
    Command files, flags, libraries;
} ForeignCode;

/* What a node asks of its machine, by the cost model and the catalog. */
typedef struct {
    double utilisation, memory;
    double most_memory, most_flash; /* Infinite or 0 if there is no limit. */
    StringList tags;                /* The machine's `has`. */
} NodeNeeds;

typedef struct {
    Symbol name;         /* Safe as a file name. */
    const char *target;  /* NULL for this machine. */
    const char *address; /* HOST:PORT at which its peers reach it, or NULL. */
    bool has_fpu;
    NodeTools tools;
    size_t fleet;         /* How many devices run it; 0 if it is one machine. */
    StringList instances; /* Those of them that get keys, processes and services. */
    NodeNeeds needs;
    Symbol pool; /* That it is a member of, or NULL. */
    bool is_library;
    const Microcontroller *core; /* Of a library that has such a target; else NULL. */
} DeployedNode;

typedef enum { TRANSPORT_UNSET, TRANSPORT_TCP, TRANSPORT_TLS, TRANSPORT_BROKER, TRANSPORT_SERIAL } Transport;

/* How the catalog says to carry a link's events. */
typedef struct {
    Transport transport;
    double spool; /* Bytes, or 0. */
    bool drops_oldest;
    double buffer;     /* Bytes, for each stream from a library; or 0. */
    const char *ports; /* The serial ports on which the receiver takes it, or NULL. */
} Delivery;

static inline double delivery_buffer(Delivery delivery)
{
    return delivery.buffer > 0 ? delivery.buffer : 1024;
}

/* At a broker with partitions, the links to a pool's members share their topics, as do those from them. */
typedef struct {
    Symbol from, to; /* One is the pool's name. NULL if the link has topics of its own. */
    size_t partition;
} SharedTopics;

/* One for each pair of nodes with a stream from the first to the second. */
typedef struct {
    size_t from, to;
    double batch;       /* Seconds for which it may hold events. */
    const char *broker; /* The URI of the one that it goes through, or NULL. */
    Delivery delivery;
    SharedTopics shared;
} DeployedLink;

typedef enum {
    PROBES_NONE,     /* It takes only the time of the whole run. */
    PROBES_TIMING,   /* They note which operator is at work. */
    PROBES_COUNTING, /* They also count and size values, which are therefore kept whole. */
} Probes;

/* For `sio profile`, whose deployment has one node. */
typedef struct {
    size_t probe_count;        /* One for each vertex, and then one for each field of those that emit records. */
    const size_t *first_field; /* For each vertex: the probe of its first field. */
    bool is_live;              /* It may have to wait for input. */
    Probes probes;
} Profiling;

typedef struct Deployment {
    const Graph *graph;
    const size_t *node_of; /* For each vertex. */
    const char **uri_of;   /* For each vertex that is a source or sink: what it is bound to, or "-". */
    VECTOR(DeployedNode) nodes;
    VECTOR(DeployedLink) links;
    const Profiling *profiling; /* Usually NULL. */
    ForeignCode foreign;
    StringList taps;    /* The operators whose values are printed. */
    bool omits_sockets; /* Its nodes will be given no --socket, and compile sooner without the code for that. */
    bool is_local;      /* All of it runs on this machine, whatever the addresses say. */
    bool may_change, saves_only_to_change; /* For `sio run --adapt`; see runtime/observe/drain.h. */
} Deployment;

/* How many processes run a node, and the instance of each; which is NULL unless it is a fleet. */
static inline size_t deployed_copies(const DeployedNode *node)
{
    return node->fleet > 0 ? node->instances.count : 1;
}

static inline const char *deployed_instance(const DeployedNode *node, size_t copy)
{
    return node->fleet > 0 ? node->instances.items[copy] : NULL;
}

static inline bool deployment_counts_values(const Deployment *deployment)
{
    return deployment->profiling && deployment->profiling->probes == PROBES_COUNTING;
}

/* There must be a stream between the two. */
const DeployedLink *deployment_link(const Deployment *deployment, size_t from, size_t to);

/* Whether some link reaches that node by its address. */
bool deployment_takes_calls(const Deployment *deployment, size_t node);

bool address_is_loopback(const char *address);

/* Whether it uses TLS: if the catalog says so, or says nothing and gives an address beyond loopback. A library has
 * none. */
bool link_is_secure(const Deployment *deployment, const DeployedLink *link);
