#include "compiler/place/network.h"
#include "compiler/base/suggest.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/graph/uri.h"

enum { KIND_LIMIT = 1000, MACHINE_LIMIT = 60000 };

/* A link through a broker has room for little more, and polls each of them in every turn of the loop. */
enum { BROKERED_FLEET_LIMIT = 500 };

/* Routes are the shortest ones, and those with this many more links, up to a number of them. */
enum { DETOUR_LIMIT = 2, ROUTE_LIMIT = 32 };

typedef VECTOR(const Estimate *) EntryList;

Symbol network_member_name(const Network *network, size_t kind, size_t number)
{
    const NodeSpec *node = &network->kinds.items[kind];
    return node->count == 0
               ? node->name
               : symbol(network->context, arena_format(network->context->arena, "%s%zu", node->name, number));
}

size_t network_member_number(const NodeSpec *pool, const char *name)
{
    size_t size = strlen(pool->name);
    if (strncmp(name, pool->name, size) != 0 || name[size] < '1' || name[size] > '9')
        return 0;
    char *end = NULL;
    unsigned long number = strtoul(name + size, &end, 10);
    return !*end && (double)number <= pool->count ? number : 0;
}

static bool has_tag(const NodeSpec *node, Symbol tag)
{
    vector_each (item, node->has)
        if ((*item)->text == tag)
            return true;
    return false;
}

bool network_satisfies(const Network *network, const Group *group, const Estimate *demand)
{
    const NodeSpec *node = &network->kinds.items[group->kind];
    vector_each (need, demand->needs)
        if (!has_tag(node, (*need)->text))
            return false;
    return !demand->node || demand->node->text == node->name ||
           (group->member > 0 && network_member_number(node, demand->node->text) == group->member);
}

static void choose_kinds(Network *network)
{
    Arena *arena = network->context->arena;
    const Catalog *catalog = network->catalog;
    vector_each (node, catalog->nodes)
        vector_push(arena, &network->kinds, *node);
    if (catalog->nodes.count > 0)
        return;
    network->is_anonymous = catalog->has_requirements;
    network->is_lone = !catalog->has_requirements;
    NodeSpec node = node_spec_default(symbol(network->context, network->is_lone ? "main" : "node"));
    node.count = network->is_lone ? 0 : POOL_LIMIT;
    vector_push(arena, &network->kinds, node);
}

static void check_names(const Network *network)
{
    vector_each (pool, network->kinds)
        vector_each (node, network->kinds) {
            const char *name =
                node->count > 0 ? network_member_name(network, node - network->kinds.items, 1) : node->name;
            if (node != pool && (network_member_number(pool, name) > 0 || network_member_number(pool, node->name) > 0))
                report_error(network->context, node->span, "the name `%s` clashes with a member of the pool `%s`",
                             node->name, pool->name);
        }
}

/* SIZE_MAX, after an error, if there is no such node. */
static size_t find_kind(const Network *network, const Item *name, bool may_be_member)
{
    SymbolList names = {0};
    for (size_t kind = 0; kind < network->kinds.count; kind++) {
        const NodeSpec *node = &network->kinds.items[kind];
        if (node->name == name->text || (may_be_member && network_member_number(node, name->text) > 0))
            return kind;
        vector_push(network->context->arena, &names, node->name);
    }
    Diagnostic *error = report_error(network->context, name->span, "there is no node named `%s`", name->text);
    if (network->catalog->nodes.count > 0)
        suggest_among(network->context, error, name->text, names);
    else
        report_hint(network->context, error, "list it under `nodes`");
    return SIZE_MAX;
}

static void check_need(const Network *network, const Item *need)
{
    SymbolList tags = {0};
    vector_each (node, network->kinds) {
        if (has_tag(node, need->text))
            return;
        vector_each (tag, node->has)
            vector_push(network->context->arena, &tags, (*tag)->text);
    }
    Diagnostic *error = report_error(network->context, need->span, "no node has `%s`", need->text);
    report_hint(network->context, error, "give a node `has: [%s]`", need->text);
    suggest_among(network->context, error, need->text, tags);
}

static EntryList check_demands(const Network *network)
{
    const Catalog *catalog = network->catalog;
    const EstimateList sections[] = {catalog->sources, catalog->sinks, catalog->operators};
    EntryList pinned = {0};
    for (size_t section = 0; section < COUNT_OF(sections); section++)
        vector_each (entry, sections[section]) {
            if (entry->node && find_kind(network, entry->node, true) != SIZE_MAX)
                vector_push(network->context->arena, &pinned, entry);
            vector_each (need, entry->needs)
                check_need(network, *need);
        }
    return pinned;
}

static void add_group(Network *network, Group group)
{
    group.first = network->group_of.count;
    for (size_t index = 0; index < group.count; index++) {
        vector_push(network->context->arena, &network->group_of, network->groups.count);
        vector_push(network->context->arena, &network->kind_of, group.kind);
    }
    if (group.count > 0)
        vector_push(network->context->arena, &network->groups, group);
}

static bool is_pinned_to(EstimateList entries, Symbol name)
{
    vector_each (entry, entries)
        if (entry->node && entry->node->text == name)
            return true;
    return false;
}

static void add_groups(Network *network, size_t kind, EntryList pinned, size_t most)
{
    const NodeSpec *node = &network->kinds.items[kind];
    Table named = {0};
    vector_each (entry, pinned) {
        size_t member = network_member_number(node, (*entry)->node->text);
        if (member > 0 && !table_get_pointer(&named, (*entry)->node->text)) {
            table_put_pointer(network->context->arena, &named, (*entry)->node->text, *entry);
            add_group(network, (Group){.kind = kind, .count = 1, .member = member});
        }
    }
    size_t rest = node->count == 0 ? 1 : (size_t)node->count - named.count;
    bool has_both_ends =
        is_pinned_to(network->catalog->sources, node->name) && is_pinned_to(network->catalog->sinks, node->name);
    add_group(network,
              (Group){.kind = kind, .count = rest < most ? rest : most, .is_one_way = rest > 1 && !has_both_ends});
}

static bool only_sends(const NodeSpec *node)
{
    return node->fleet > 0 || node->is_library;
}

static const LinkSpec *link_from(const Network *network, size_t kind, const LinkSpec *link)
{
    if (!network->kinds.items[kind].is_library)
        return link;
    LinkSpec *pipe = arena_copy(network->context->arena, link, sizeof *link);
    pipe->is_pipe = true;
    return pipe;
}

static void add_links(Network *network)
{
    const Catalog *catalog = network->catalog;
    size_t count = network->kinds.count;
    network->links = arena_array(network->context->arena, const LinkSpec *, count *count);
    for (size_t pair = 0; catalog->links.count == 0 && pair < count * count; pair++)
        network->links[pair] = only_sends(&network->kinds.items[pair % count])
                                   ? NULL
                                   : link_from(network, pair / count, &catalog->link_defaults);
    vector_each (link, catalog->links) {
        size_t from = find_kind(network, link->from, false), to = find_kind(network, link->to, false);
        if (from == SIZE_MAX || to == SIZE_MAX)
            continue;
        const LinkSpec **slot = &network->links[from * count + to];
        if (*slot) {
            Diagnostic *error = report_error(network->context, link->from->span, "a second link from `%s` to `%s`",
                                             link->from->text, link->to->text);
            report_note(network->context, error, (*slot)->from->span, "the first is here");
        } else if (network->kinds.items[to].fleet > 0) {
            report_error(network->context, link->to->span, "`%s` is a fleet, whose devices only send", link->to->text);
        } else if (network->kinds.items[to].is_library) {
            report_error(network->context, link->to->span, "`%s` is a library, which only sends", link->to->text);
        } else if (from == to && network->kinds.items[from].count == 0) {
            report_error(network->context, link->to->span, "`%s` is one node, so it needs no link to itself",
                         link->to->text);
        }
        *slot = link_from(network, from, link);
    }
}

static void check_fleet_links(const Network *network, size_t kind)
{
    const NodeSpec *node = &network->kinds.items[kind];
    for (size_t to = 0; node->fleet > 0 && to < network->kinds.count; to++) {
        const LinkSpec *link = network->links[kind * network->kinds.count + to];
        if (!link || !link->broker ||
            (!sio_connector_traits(uri_connector(link->broker))->has_partitions && node->fleet <= BROKERED_FLEET_LIMIT))
            continue;
        Diagnostic *error =
            report_error(network->context, link->from ? link->from->span : node->span,
                         "a link from the fleet `%s` can go through a broker only by MQTT, and for up to %d devices",
                         node->name, BROKERED_FLEET_LIMIT);
        report_hint(network->context, error, "list that link, with `transport: tls`");
        return;
    }
}

/* A device's stream is gathered by the first node that it reaches. */
static bool may_be_relayed(const Network *network, size_t origin)
{
    return network->kinds.items[origin].fleet == 0;
}

/* Breadth first. A pool's distance from itself is that between two of its members. */
static void measure_from(Network *network, size_t origin)
{
    size_t count = network->kinds.count, queue[count + 1], reached = 0;
    uint16_t *distances = network->distances + origin * count;
    queue[reached++] = origin;
    for (size_t next = 0; next < reached && reached <= count && (next == 0 || may_be_relayed(network, origin)); next++)
        for (size_t to = 0; to < count; to++)
            if (network->links[queue[next] * count + to] && distances[to] == 0) {
                distances[to] = next == 0 ? 1 : distances[queue[next]] + 1;
                queue[reached++] = to;
                if (distances[to] > network->longest_route)
                    network->longest_route = distances[to];
            }
}

Network *network_create(Context *context, const Catalog *catalog, size_t most)
{
    size_t errors = context->error_count;
    if (catalog->nodes.count > KIND_LIMIT) {
        report_error(context, catalog->nodes.items[KIND_LIMIT].span,
                     "a catalog may list up to %d nodes; use `count` for equal ones", KIND_LIMIT);
        return NULL;
    }
    Network *network = arena_new(context->arena, Network);
    *network = (Network){.context = context, .catalog = catalog, .most = most};
    choose_kinds(network);
    size_t count = network->kinds.count;
    assert(count > 0);
    check_names(network);
    add_links(network);
    EntryList pinned = check_demands(network);
    size_t share = (MACHINE_LIMIT - POOL_LIMIT) / count;
    network->distances = arena_array(context->arena, uint16_t, count * count);
    network->routes = arena_array(context->arena, RouteList *, count * count);
    for (size_t kind = 0; kind < count; kind++) {
        add_groups(network, kind, pinned, most < share ? most : share);
        network->has_fleet |= network->kinds.items[kind].fleet > 0;
        network->has_library |= network->kinds.items[kind].is_library;
        check_fleet_links(network, kind);
        measure_from(network, kind);
    }
    network->longest_route += catalog->links.count > 0 ? DETOUR_LIMIT : 0;
    return context->error_count > errors ? NULL : network;
}

typedef struct {
    const Network *network;
    const Bindings *bindings;
    Table kind_of_name;
} Geography;

static bool can_pass(const void *data, const Operator *source, size_t junction)
{
    const Geography *geography = data;
    const Network *network = geography->network;
    const Estimate *estimate = binding_estimate(geography->bindings, source->origin);
    const NodeSpec *home =
        estimate && estimate->node ? table_get_pointer(&geography->kind_of_name, estimate->node->text) : NULL;
    size_t count = network->kinds.count, from = home ? (size_t)(home - network->kinds.items) : 0;
    return home && (from == junction % count || (junction < count && network->distances[from * count + junction] > 0));
}

Junctions network_junctions(const Network *network, const Bindings *bindings)
{
    Geography *geography = arena_new(network->context->arena, Geography);
    *geography = (Geography){network, bindings, {0}};
    vector_each (kind, network->kinds)
        table_put_pointer(network->context->arena, &geography->kind_of_name, kind->name, kind);
    return (Junctions){network->kinds.count > 1 ? 2 * network->kinds.count : 0, can_pass, geography};
}

typedef struct {
    Network *network;
    size_t from, to; /* Kinds. */
    Route relays;
    RouteList found;
} Explorer;

static bool has_passed(const Explorer *explorer, size_t kind)
{
    vector_each (relay, explorer->relays)
        if (network_group(explorer->network, *relay)->kind == kind)
            return true;
    return kind == explorer->from || kind == explorer->to;
}

/* Finds the routes that go on from this kind by exactly that many links. */
static void explore(Explorer *explorer, size_t kind, size_t length)
{
    Network *network = explorer->network;
    Arena *arena = network->context->arena;
    size_t count = network->kinds.count, distance = network->distances[kind * count + explorer->to];
    if (distance == 0 || distance > length)
        return;
    if (length == 1) {
        Route route = {0};
        vector_each (relay, explorer->relays)
            vector_push(arena, &route, *relay);
        vector_push(arena, &explorer->found, route);
        return;
    }
    for (size_t machine = 0; machine < network->group_of.count && explorer->found.count < ROUTE_LIMIT; machine++) {
        size_t next = network_group(network, machine)->kind;
        if (!network->links[kind * count + next] || has_passed(explorer, next))
            continue;
        vector_push(arena, &explorer->relays, machine);
        explore(explorer, next, length - 1);
        explorer->relays.count--;
    }
}

const RouteList *network_find_routes(Network *network, size_t from, size_t to)
{
    size_t pair = network_pair(network, from, to);
    Explorer explorer = {network, network->kind_of.items[from], network->kind_of.items[to], {0}, {0}};
    bool has_detours = network->catalog->links.count > 0 && may_be_relayed(network, explorer.from);
    size_t longest = network->distances[pair] + (has_detours ? DETOUR_LIMIT : 0);
    for (size_t length = 1; length <= longest; length++)
        explore(&explorer, explorer.from, length);
    return network->routes[pair] = arena_copy(network->context->arena, &explorer.found, sizeof explorer.found);
}
