/* Merges the catalog's files, reads each section by its table in keys.h, and checks the keys that depend on others. */
#include "compiler/catalog/catalog.h"

#include <errno.h>
#include <string.h>

#include "compiler/catalog/keys.h"

enum { NODE_NAME_LIMIT = 63 };

const char *const objective_names[OBJECTIVE_COUNT + 1] = {"cost", "bandwidth", "latency", "energy"};

Estimate estimate_empty(void)
{
    return (Estimate){
        .rate = NAN, .selectivity = NAN, .service = NAN, .size = NAN, .items = NAN, .keys = NAN, .resolution = NAN};
}

NodeSpec node_spec_default(Symbol name)
{
    return (NodeSpec){.name = name, .speed = 1, .memory = INFINITY, .cost = 1, .has_fpu = true, .flash = INFINITY};
}

static void settle_library(Context *context, NodeSpec *node)
{
    node->core = microcontroller_find(node->target ? node->target->text : NULL);
    node->is_library |= node->core != NULL;
    double clock = node->clock > 0 || !node->core ? node->clock : node->core->clock;
    node->speed = set_or(node->speed, node->core ? microcontroller_speed(clock) : 1);
    if (!node->core && (node->clock > 0 || isfinite(node->flash)))
        report_error(context, node->span, "`%s` has a `%s`, which needs a Cortex-M `target`", node->name,
                     node->clock > 0 ? "clock" : "flash");
    if (node->is_library && (node->tools.features.count > 0 || node->tools.connectors.count > 0))
        report_hint(context,
                    report_error(context, node->span, "`%s` is a library, which has no `%s`", node->name,
                                 node->tools.features.count > 0 ? "features" : "connectors"),
                    "leave that key out; your own C pushes its values and takes its results");
    if (node->is_library && node->count > 0)
        report_error(context, node->span, "`%s` is a library, so it cannot be a pool; for many devices, give `fleet`",
                     node->name);
}

static void read_node(Context *context, const Entry *entry, Catalog *catalog)
{
    Symbol name = entry->key->text;
    size_t safe = strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-");
    if (name[safe] || safe == 0 || safe > NODE_NAME_LIMIT || name[0] == '-') {
        Diagnostic *error = report_error(context, entry->key->span, "`%s` cannot be the name of a node", name);
        report_hint(context, error, "it names files, so use up to %d letters, digits, `_` and `-`", NODE_NAME_LIMIT);
    }
    NodeSpec node = node_spec_default(name);
    node.span = entry->key->span;
    node.speed = NAN;
    fields_read(context, entry->value, name, node_fields, &node);
    settle_library(context, &node);
    if (node.fleet > 0 && node.count > 0)
        report_error(context, node.span, "`%s` cannot be both a fleet and a pool; give `fleet` or `count`", name);
    vector_push(context->arena, &catalog->nodes, node);
}

static void read_link(Context *context, const Item *item, Catalog *catalog)
{
    if (item->kind != ITEM_MAPPING) {
        report_error(context, item->span, "a link must be a mapping, such as { from: edge, to: cloud }");
        return;
    }
    size_t errors = context->error_count;
    LinkSpec link = catalog->link_defaults;
    fields_read(context, item, "links", link_fields, &link);
    if (link.from && link.to)
        vector_push(context->arena, &catalog->links, link);
    else if (context->error_count == errors)
        report_error(context, item->span, "this link has no `%s`", link.from ? "to" : "from");
}

static EstimateList read_estimates(Context *context, const Item *section, const Field *fields)
{
    EstimateList estimates = {0};
    vector_each (entry, section->entries) {
        Estimate estimate = estimate_empty();
        estimate.name = entry->key;
        fields_read(context, entry->value, entry->key->text, fields, &estimate);
        vector_push(context->arena, &estimates, estimate);
    }
    return estimates;
}

static const Item absent = {.kind = ITEM_MAPPING};

static const Catalog *read_catalog(Context *context, const Item *root)
{
    CatalogSections sections = {&absent, &absent, &absent, &absent, &absent,
                                &absent, &absent, &absent, &absent, &absent};
    fields_read(context, root, "the catalog", catalog_fields(context->arena), &sections);
    Catalog *catalog = arena_new(context->arena, Catalog);
    catalog->root = root;
    catalog->has_requirements = document_find(root, "require") != NULL;
    catalog->require = (Requirements){.utilisation = 1, .bandwidth = INFINITY, .latency = INFINITY};
    fields_read(context, sections.require, "require", require_fields, &catalog->require);
    vector_each (entry, sections.nodes->entries)
        read_node(context, entry, catalog);
    catalog->link_defaults = (LinkSpec){.bandwidth = NAN, .overhead = NAN, .effort = NAN};
    fields_read(context, sections.link_defaults, "link_defaults", link_default_fields, &catalog->link_defaults);
    vector_each (entry, sections.links->entries)
        read_link(context, entry->value, catalog);
    catalog->sources = read_estimates(context, sections.sources, source_fields(context->arena));
    catalog->sinks = read_estimates(context, sections.sinks, sink_fields(context->arena));
    catalog->operators = read_estimates(context, sections.operators, operator_fields(context->arena));
    vector_each (entry, sections.parameters->entries) {
        Setting setting = {entry->key->text, document_setting(context->arena, entry->value, NULL), entry->key->span,
                           document_setting, entry->value};
        vector_push(context->arena, &catalog->parameters, arena_copy(context->arena, &setting, sizeof setting));
    }
    fields_read(context, sections.foreign, "foreign", foreign_fields, &catalog->foreign);
    fields_read(context, sections.plan, "plan", plan_fields, &catalog->plan);
    return catalog;
}

static const Catalog *parse_over(Context *context, const Item *root, const Source *const *sources, size_t count)
{
    size_t errors = context->error_count;
    for (size_t index = 0; index < count; index++) {
        const Item *document = document_parse(context, sources[index]);
        if (document && document->kind == ITEM_MAPPING)
            root = document_override(context, root, document);
        else if (document && !document->is_null)
            report_error(context, document->span, "a catalog must be a mapping, with keys such as `nodes`");
    }
    if (context->error_count > errors)
        return NULL;
    const Catalog *catalog = read_catalog(context, root);
    return context->error_count > errors ? NULL : catalog;
}

const Catalog *catalog_parse(Context *context, const Source *const *sources, size_t count)
{
    return parse_over(context, &absent, sources, count);
}

const Catalog *catalog_amend(Context *context, const Catalog *catalog, const Source *source)
{
    return parse_over(context, catalog->root, &source, 1);
}

const Catalog *catalog_load(Context *context, const char *const *paths, size_t count)
{
    const Source **sources = arena_array(context->arena, const Source *, count);
    for (size_t index = 0; index < count; index++) {
        sources[index] = source_read(context->arena, paths[index]);
        if (!sources[index]) {
            report_error(context, (Span){0}, "cannot read the catalog %s: %s", paths[index], strerror(errno));
            return NULL;
        }
    }
    return catalog_parse(context, sources, count);
}
