/* The sections of the catalog, each a table of fields. */
#include "compiler/catalog/catalog.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compiler/base/suggest.h"
#include "compiler/catalog/field.h"
#include "compiler/catalog/secrets.h"
#include "compiler/graph/uri.h"
#include "runtime/core/feature.h"
#include "runtime/io/connector.h"

enum { NODE_NAME_LIMIT = 63, PORT_LIMIT = 65535 };

const char *const objective_names[OBJECTIVE_COUNT + 1] = {"cost", "bandwidth", "latency", "energy"};

static void read_count(Context *context, const Field *field, const Entry *entry, void *into)
{
    field_read_quantity(context, field, entry, into);
    double count = *(double *)into;
    int most = field->offset == offsetof(NodeSpec, fleet) ? FLEET_LIMIT : POOL_LIMIT;
    if (is_set(count) && (count < 1 || count > most || count != floor(count)))
        report_error(context, entry->value->span, "`%s` must be a whole number from 1 to %d", field->key, most);
}

static void read_objective(Context *context, const Field *field, const Entry *entry, void *into)
{
    int index = field_choose(context, field, entry->value);
    *(Objective *)into = index < 0 ? OBJECTIVE_COST : (Objective)index;
}

static void read_compiler(Context *context, const Field *field, const Entry *entry, void *into)
{
    Command *words = into;
    field_read_words(context, field, entry, into);
    if (words->count && strchr(words->items[0], '/'))
        words->items[0] = path_beside_catalog(context->arena, entry->value, words->items[0]);
}

static void read_paths(Context *context, const Field *field, const Entry *entry, void *into)
{
    ItemList items = {0};
    field_read_names(context, field, entry, &items);
    bool is_library = strcmp(field->key, "libraries") == 0, is_folder = strcmp(field->key, "include") == 0;
    vector_each (item, items) {
        const char *name = (*item)->text, *path = path_beside_catalog(context->arena, *item, name);
        bool is_bare = is_library && !strchr(name, '/') && !strstr(name, ".so") && !strstr(name, ".a");
        if (!is_bare && access(path, R_OK) != 0)
            report_error(context, (*item)->span, "cannot read %s: %s", path, strerror(errno));
        const char *start = is_bare ? "-l" : is_folder ? "-I" : *path == '/' ? "" : "./";
        vector_push(context->arena, (Command *)into,
                    arena_format(context->arena, "%s%s", start, is_bare ? name : path));
    }
}

static void read_allow(Context *context, const Field *field, const Entry *entry, void *into)
{
    Requirements *require = into;
    ItemList names = {0};
    field_read_names(context, field, entry, &names);
    vector_each (name, names) {
        int index = field_choose(context, field, *name);
        require->allowed |= index < 0 ? 0 : 1U << (RULE_REORDER + index);
    }
}

static void read_address(Context *context, const Field *field, const Entry *entry, void *into)
{
    if (!field_expect(context, entry->value, ITEM_SCALAR, field->key))
        return;
    const char *text = entry->value->text, *colon = strrchr(text, ':');
    char *end = NULL;
    long port = colon ? strtol(colon + 1, &end, 10) : 0;
    bool has_port = port > 0 && port <= PORT_LIMIT && !*end;
    if ((has_port && colon > text && !strpbrk(text, "/ ")) || strstr(text, "${"))
        *(const Item **)into = entry->value;
    else
        report_error(context, entry->value->span, "`address` must be HOST:PORT, such as \"cloud.example:7100\"");
}

static void read_option(Context *context, const Field *field, const Entry *entry, void *into)
{
    bool is_list = entry->value->kind == ITEM_SEQUENCE && strcmp(field->key, "columns") == 0;
    const Item *checked = NULL;
    ItemList names = {0};
    if (is_list)
        field_read_names(context, field, entry, &names);
    else
        field_read_text(context, field, entry, &checked);
    vector_push(context->arena, &((Estimate *)into)->options, *entry);
}

static void read_repeated_option(Context *context, const Field *field, const Entry *entry, void *into)
{
    if (entry->value->kind != ITEM_SEQUENCE)
        read_option(context, field, entry, into);
    else
        vector_each (item, entry->value->entries)
            read_option(context, field, &(Entry){entry->key, item->value}, into);
}

/* A node is given the one spelling that a URI has. */
static void read_flag_option(Context *context, const Field *field, const Entry *entry, void *into)
{
    read_option(context, field, &(Entry){entry->key, field_plain_boolean(context, entry->value)}, into);
}

static void read_field_sizes(Context *context, const Field *field, const Entry *entry, void *into)
{
    if (!field_expect(context, entry->value, ITEM_MAPPING, field->key))
        return;
    vector_each (part, entry->value->entries) {
        FieldSize size = {.name = part->key};
        field_read_quantity(context, &(Field){.key = part->key->text, .quantity = QUANTITY_SIZE}, part, &size.bytes);
        vector_push(context->arena, (FieldSizeList *)into, size);
    }
}

static void refuse_transport(Context *context, const Item *item)
{
    size_t scheme = uri_scheme_size(item->text);
    const char *name = scheme ? arena_string(context->arena, item->text, scheme + strlen("://")) : item->text;
    SymbolList choices = {0};
    vector_push(context->arena, &choices, "tcp");
    vector_push(context->arena, &choices, "tls");
    uri_list_schemes(context->arena, URI_LINK, &choices);
    Diagnostic *error =
        report_error(context, item->span, "the transport `%s` is not supported by this version of sio", name);
    suggest_among(context, error, name, choices);
}

static void read_transport(Context *context, const Field *field, const Entry *entry, void *into)
{
    const Item *item = entry->value;
    if (!field_expect(context, item, ITEM_SCALAR, field->key))
        return;
    const SioConnector *connector = connector_for(item->text);
    LinkSpec *link = into;
    link->broker = NULL;
    if (connector && connector->topic_separator) {
        UriPlace place = {URI_LINK, "a link's broker", item->span};
        link->broker = secrets_set_aside(context, item->text, place);
        uri_check(context, link->broker, place);
        link->delivery.transport = TRANSPORT_BROKER;
    } else if (strcmp(item->text, "tcp") == 0) {
        link->delivery.transport = TRANSPORT_TCP;
    } else if (strcmp(item->text, "tls") == 0) {
        link->delivery.transport = TRANSPORT_TLS;
    } else {
        refuse_transport(context, item);
    }
}

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define FIELD(name, reader, Struct, member) .key = (name), .read = (reader), .offset = offsetof(Struct, member)
#define NUMBER(name, Struct, member, unit) FIELD(name, field_read_quantity, Struct, member), .quantity = QUANTITY_##unit
#define OPTION(name) .key = (name), .read = read_option
#define FLAG_OPTION(name) .key = (name), .read = read_flag_option

static const Field require_fields[] = {
    {FIELD("max_utilisation", field_read_positive, Requirements, utilisation), .quantity = QUANTITY_SHARE},
    {FIELD("max_bandwidth", field_read_positive, Requirements, bandwidth), .quantity = QUANTITY_BANDWIDTH},
    {FIELD("max_latency", field_read_positive, Requirements, latency), .quantity = QUANTITY_TIME},
    {FIELD("minimise", read_objective, Requirements, objective), .choices = objective_names},
    {.key = "allow", .read = read_allow, .choices = CHOICES(RULE_CLASS_NAMES)},
    {0},
};

static const Field node_fields[] = {
    {FIELD("target", field_read_text, NodeSpec, target), .choices = CHOICES("x86_64", "aarch64", "armv7", "armv6")},
    {FIELD("speed", field_read_positive, NodeSpec, speed)},
    {FIELD("memory", field_read_positive, NodeSpec, memory), .quantity = QUANTITY_SIZE},
    {FIELD("fpu", field_read_flag, NodeSpec, has_fpu), .choices = CHOICES("false", "true")},
    {FIELD("compiler", read_compiler, NodeSpec, tools.compiler)},
    {FIELD("flags", field_read_words, NodeSpec, tools.flags)},
    {FIELD("sysroot", field_read_path, NodeSpec, tools.sysroot)},
    {FIELD("linking", field_read_string, NodeSpec, tools.linking), .choices = CHOICES("static", "dynamic")},
    {FIELD("features", field_read_choices, NodeSpec, tools.features), .choices = CHOICES("none", SIO_FEATURE_NAMES)},
    {FIELD("connectors", field_read_choices, NodeSpec, tools.connectors), .choices = CHOICES("tcp", "mqtt", "kafka")},
    {NUMBER("cost", NodeSpec, cost, NUMBER)},
    {FIELD("count", read_count, NodeSpec, count)},
    {FIELD("address", read_address, NodeSpec, address)},
    {FIELD("has", field_read_names, NodeSpec, has)},
    {NUMBER("power", NodeSpec, power, POWER)},
    {NUMBER("energy_per_byte", NodeSpec, energy_per_byte, ENERGY)},
    {FIELD("fleet", read_count, NodeSpec, fleet)},
    {0},
};

/* Without the first two, these are the fields of `link_defaults`. */
static const Field link_fields[] = {
    {FIELD("from", field_read_text, LinkSpec, from)},
    {FIELD("to", field_read_text, LinkSpec, to)},
    {FIELD("bandwidth", field_read_positive, LinkSpec, bandwidth), .quantity = QUANTITY_BANDWIDTH},
    {NUMBER("latency", LinkSpec, latency, TIME)},
    {NUMBER("overhead", LinkSpec, overhead, SIZE)},
    {NUMBER("batch", LinkSpec, batch, TIME)},
    {FIELD("effort", field_read_positive, LinkSpec, effort)},
    {.key = "transport", .read = read_transport},
    {NUMBER("spool", LinkSpec, delivery.spool, SIZE)},
    {FIELD("when_full", field_read_flag, LinkSpec, delivery.drops_oldest), .choices = CHOICES("block", "drop_oldest")},
    {0},
};

static const Field foreign_fields[] = {
    {FIELD("files", read_paths, ForeignCode, files)},
    {FIELD("include", read_paths, ForeignCode, flags)},
    {FIELD("flags", field_read_words, ForeignCode, flags)},
    {FIELD("libraries", read_paths, ForeignCode, libraries)},
    {0},
};

/* A key with a dot, which "." stands for, is one of librdkafka's. */
#define CONNECTOR_OPTIONS                                                                                              \
    {FLAG_OPTION("follow")}, {FLAG_OPTION("listen")}, {OPTION("baud")}, {OPTION("parity")}, {OPTION("data_bits")},     \
        {OPTION("stop_bits")}, {OPTION("qos")}, {FLAG_OPTION("session")}, {OPTION("client_id")},                       \
        {OPTION("keepalive")}, {OPTION("username")}, {OPTION("password")}, {OPTION("ca_file")}, {OPTION("cert_file")}, \
        {OPTION("key_file")}, {OPTION("debug")},                                                                       \
    {                                                                                                                  \
        OPTION(".")                                                                                                    \
    }

/* What can be said of the events that a source or an operator emits. */
#define OUTPUT_FIELDS                                                                                                  \
    {NUMBER("size", Estimate, size, SIZE)}, {NUMBER("items", Estimate, items, NUMBER)},                                \
        {NUMBER("keys", Estimate, keys, NUMBER)}, {FIELD("fields", read_field_sizes, Estimate, fields)},               \
    {                                                                                                                  \
        FIELD("resolution", field_read_positive, Estimate, resolution), .quantity = QUANTITY_TIME                      \
    }

static const Field source_fields[] = {
    {FIELD("node", field_read_text, Estimate, node)},
    {FIELD("uri", field_read_text, Estimate, uri)},
    {NUMBER("rate", Estimate, rate, RATE)},
    {NUMBER("service", Estimate, service, TIME)},
    OUTPUT_FIELDS,
    {FIELD("needs", field_read_names, Estimate, needs)},
    {OPTION("format")},
    {FLAG_OPTION("header")},
    {OPTION("columns")},
    {OPTION("delimiter")},
    {OPTION("decimal")},
    {OPTION("thousands")},
    {OPTION("encoding")},
    {OPTION("skip")},
    {OPTION("comment")},
    {.key = "null", .read = read_repeated_option},
    {OPTION("time_unit")},
    {OPTION("time_format")},
    {OPTION("zone")},
    {OPTION("rejects")},
    {OPTION("on_error")},
    {OPTION("max_row")},
    {OPTION("idle")},
    {OPTION("max_ahead")},
    {FLAG_OPTION("retained")},
    {OPTION("group")},
    {OPTION("every")},
    CONNECTOR_OPTIONS,
    {0},
};

static const Field sink_fields[] = {
    {FIELD("node", field_read_text, Estimate, node)},
    {FIELD("uri", field_read_text, Estimate, uri)},
    {NUMBER("service", Estimate, service, TIME)},
    {FIELD("needs", field_read_names, Estimate, needs)},
    {OPTION("format")},
    {FLAG_OPTION("header")},
    {OPTION("delimiter")},
    {OPTION("decimal")},
    {FLAG_OPTION("append")},
    {FLAG_OPTION("guard_formulas")},
    {FLAG_OPTION("retain")},
    {OPTION("key")},
    {OPTION("payload")},
    {OPTION("acks")},
    {OPTION("retries")},
    CONNECTOR_OPTIONS,
    {0},
};

static const Field operator_fields[] = {
    {NUMBER("selectivity", Estimate, selectivity, SHARE)},
    {NUMBER("service", Estimate, service, TIME)},
    OUTPUT_FIELDS,
    {FIELD("node", field_read_text, Estimate, node)},
    {FIELD("needs", field_read_names, Estimate, needs)},
    {0},
};

static const Field plan_fields[] = {
    {FIELD("form", field_read_text, PlanChoice, form)},
    {FIELD("rank", read_count, PlanChoice, rank)},
    {0},
};

/* The sections, which are read in this order wherever they stand. */
typedef struct {
    const Item *require, *nodes, *link_defaults, *links, *sources, *sinks, *operators, *parameters, *foreign, *plan;
} Sections;

static void read_section(Context *context, const Field *field, const Entry *entry, void *into)
{
    if (field_expect(context, entry->value, field->offset == offsetof(Sections, links) ? ITEM_SEQUENCE : ITEM_MAPPING,
                     field->key))
        *(const Item **)into = entry->value;
}

static void read_version(Context *context, const Field *field, const Entry *entry, void *into)
{
    (void)into;
    if (field_expect(context, entry->value, ITEM_SCALAR, field->key) &&
        strcmp(entry->value->text, CATALOG_VERSION) != 0)
        report_error(context, entry->value->span, "this sio reads catalogs of version " CATALOG_VERSION " only");
}

static const Field section_fields[] = {
    {.key = "version", .read = read_version},
    {FIELD("require", read_section, Sections, require)},
    {FIELD("nodes", read_section, Sections, nodes)},
    {FIELD("link_defaults", read_section, Sections, link_defaults)},
    {FIELD("links", read_section, Sections, links)},
    {FIELD("sources", read_section, Sections, sources)},
    {FIELD("sinks", read_section, Sections, sinks)},
    {FIELD("operators", read_section, Sections, operators)},
    {FIELD("parameters", read_section, Sections, parameters)},
    {FIELD("foreign", read_section, Sections, foreign)},
    {FIELD("plan", read_section, Sections, plan)},
    {0},
};

Estimate estimate_empty(void)
{
    return (Estimate){
        .rate = NAN, .selectivity = NAN, .service = NAN, .size = NAN, .items = NAN, .keys = NAN, .resolution = NAN};
}

NodeSpec node_spec_default(Symbol name)
{
    return (NodeSpec){.name = name, .speed = 1, .memory = INFINITY, .cost = 1, .has_fpu = true};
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
    fields_read(context, entry->value, name, node_fields, &node);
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
    Sections sections = {&absent, &absent, &absent, &absent, &absent, &absent, &absent, &absent, &absent, &absent};
    fields_read(context, root, "the catalog", section_fields, &sections);
    Catalog *catalog = arena_new(context->arena, Catalog);
    catalog->root = root;
    catalog->has_requirements = document_find(root, "require") != NULL;
    catalog->require = (Requirements){.utilisation = 1, .bandwidth = INFINITY, .latency = INFINITY};
    fields_read(context, sections.require, "require", require_fields, &catalog->require);
    vector_each (entry, sections.nodes->entries)
        read_node(context, entry, catalog);
    catalog->link_defaults = (LinkSpec){.bandwidth = NAN, .overhead = NAN, .effort = NAN};
    fields_read(context, sections.link_defaults, "link_defaults", link_fields + 2, &catalog->link_defaults);
    vector_each (entry, sections.links->entries)
        read_link(context, entry->value, catalog);
    catalog->sources = read_estimates(context, sections.sources, source_fields);
    catalog->sinks = read_estimates(context, sections.sinks, sink_fields);
    catalog->operators = read_estimates(context, sections.operators, operator_fields);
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
