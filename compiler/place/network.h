/* The machines that a plan may use, and the routes between them. The context's arena owns it. */
#pragma once

#include <string.h>

#include "compiler/base/components.h"
#include "compiler/catalog/binding.h"
#include "compiler/rewrite/junctions.h"

/* Machines that no plan can tell apart: a single node, a member of a pool that a pin names, or the rest of a pool. */
typedef struct {
    size_t kind; /* Which entry of `kinds`. */
    size_t first, count;
    size_t member;   /* Its number in its pool, if a pin names it; else 0. */
    bool is_one_way; /* A stream does not come back to one of these once it has left it. */
} Group;

/* The machines that relay a stream, in order; none for a direct link. */
typedef IndexList Route;
typedef VECTOR(Route) RouteList;

typedef struct {
    Context *context;
    const Catalog *catalog;
    VECTOR(NodeSpec) kinds; /* The catalog's nodes, or the one that stands in for them. */
    VECTOR(Group) groups;
    IndexList group_of, kind_of; /* For each machine. */
    bool is_lone;                /* There is only `main`. */
    bool has_fleet, has_library;
    bool is_anonymous; /* Any number of equal nodes, with sources and sinks apart. */
    size_t most;       /* Of a pool's members. */
    size_t longest_route;

    /* For each pair of kinds. */
    const LinkSpec **links; /* NULL where there is none. */
    uint16_t *distances;    /* In links; 0 where there is no route. */
    RouteList **routes;
} Network;

/* A pool gets no more members than `most`. NULL if there were errors. */
Network *network_create(Context *context, const Catalog *catalog, size_t most);

static inline const Group *network_group(const Network *network, size_t machine)
{
    return &network->groups.items[network->group_of.items[machine]];
}

static inline const NodeSpec *network_node(const Network *network, size_t machine)
{
    return &network->kinds.items[network->kind_of.items[machine]];
}

static inline size_t network_pair(const Network *network, size_t from, size_t to)
{
    return network->kind_of.items[from] * network->kinds.count + network->kind_of.items[to];
}

static inline const LinkSpec *network_link(const Network *network, size_t from, size_t to)
{
    return network->links[network_pair(network, from, to)];
}

/* The next group from this one that is allowed, or the count of groups. In a large network most are not. */
static inline size_t network_next_allowed(const Network *network, const bool *may_use, size_t group)
{
    const bool *found = memchr(may_use + group, true, network->groups.count - group);
    return found ? (size_t)(found - may_use) : network->groups.count;
}

/* Its own limit, or else the catalog's for all links. */
static inline double network_bandwidth(const Network *network, const LinkSpec *link)
{
    return set_or(link->bandwidth, network->catalog->require.bandwidth);
}

const RouteList *network_find_routes(Network *network, size_t from, size_t to);

/* Between two different machines, shortest first. */
static inline RouteList network_routes(Network *network, size_t from, size_t to)
{
    const RouteList *known = network->routes[network_pair(network, from, to)];
    return *(known ? known : network_find_routes(network, from, to));
}

/* Whether a group's machines meet an entry's `node` and `needs`. */
bool network_satisfies(const Network *network, const Group *group, const Estimate *demand);

/* `number` counts a pool's members from 1. */
Symbol network_member_name(const Network *network, size_t kind, size_t number);

/* The 2 of `cloud2`, if that is one of this pool; else 0. */
size_t network_member_number(const NodeSpec *pool, const char *name);

/* For the rules that regroup a merge: each node, as a place that streams reach and as one where they start. */
Junctions network_junctions(const Network *network, const Bindings *bindings);
