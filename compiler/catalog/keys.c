#include "compiler/catalog/keys.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compiler/base/suggest.h"
#include "compiler/catalog/catalog.h"
#include "compiler/catalog/secrets.h"
#include "compiler/graph/uri.h"
#include "runtime/core/feature.h"

enum { PORT_LIMIT = 65535, LEAST_BUFFER = 128, MOST_BUFFER = 16 << 20 };

static void read_count(Context *context, const Field *field, const Entry *entry, void *into)
{
    field_read_quantity(context, field, entry, into);
    double count = *(double *)into;
    if (is_set(count) && (count < 1 || count > field->most || count != floor(count)))
        report_error(context, entry->value->span, "`%s` must be a whole number from 1 to %d", field->key, field->most);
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
    if (field_expect(context, entry->value, ITEM_SCALAR, field->key))
        vector_push(context->arena, &((Estimate *)into)->options, *entry);
}

static void read_list_option(Context *context, const Field *field, const Entry *entry, void *into)
{
    field_read_names(context, field, entry, &(ItemList){0});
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

/* Each scalar of a mapping is an option, whose name is the keys that lead to it, joined by dots. */
static void read_mapping_option(Context *context, const Field *field, const Entry *entry, void *into)
{
    if (!field_expect(context, entry->value, ITEM_MAPPING, entry->key->text))
        return;
    vector_each (inner, entry->value->entries) {
        Item *key = arena_copy(context->arena, inner->key, sizeof *key);
        key->text = arena_format(context->arena, "%s.%s", entry->key->text, inner->key->text);
        if (!*inner->key->text || strpbrk(inner->key->text, ".&= "))
            report_error(context, key->span, "a name under `%s` is one word, without `.`, `&` or `=`", field->key);
        else if (!inner->value->is_null)
            (inner->value->kind == ITEM_MAPPING ? read_mapping_option : read_option)(context, field,
                                                                                     &(Entry){key, inner->value}, into);
    }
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
    size_t scheme = (size_t)sio_uri_split(item->text).scheme.length;
    const char *name = scheme ? arena_string(context->arena, item->text, scheme + strlen("://")) : item->text;
    SymbolList choices = {0};
    vector_push(context->arena, &choices, "tcp");
    vector_push(context->arena, &choices, "tls");
    uri_list_schemes(context->arena, SIO_USE_LINK, &choices);
    vector_push(context->arena, &choices, "/dev/ttyUSB0");
    Diagnostic *error =
        report_error(context, item->span, "the transport `%s` is not supported by this version of sio", name);
    suggest_among(context, error, name, choices);
}

static void read_transport(Context *context, const Field *field, const Entry *entry, void *into)
{
    const Item *item = entry->value;
    if (!field_expect(context, item, ITEM_SCALAR, field->key))
        return;
    LinkSpec *link = into;
    link->broker = link->delivery.ports = NULL;
    if (*item->text == '/') {
        uri_check(context, item->text, (UriPlace){SIO_USE_SERIAL, "a link's serial port", item->span});
        link->delivery.ports = item->text;
        link->delivery.transport = TRANSPORT_SERIAL;
    } else if (uri_is_broker(item->text)) {
        UriPlace place = {SIO_USE_LINK, "a link's broker", item->span};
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

static void read_target(Context *context, const Field *field, const Entry *entry, void *into)
{
    size_t errors = context->error_count;
    field_read_text(context, field, entry, into);
    if (context->error_count > errors)
        report_note(context, context->diagnostics.items[context->diagnostics.count - 1], (Span){0},
                    "for any other microcontroller, give the node `library: true` and no `target`");
}

static void read_buffer(Context *context, const Field *field, const Entry *entry, void *into)
{
    field_read_positive(context, field, entry, into);
    if (*(double *)into > 0 && (*(double *)into < LEAST_BUFFER || *(double *)into > MOST_BUFFER))
        report_error(context, entry->value->span, "`buffer` must be from 128 B to 16 MiB");
}

#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define AT(Struct, member) .offset = offsetof(Struct, member)

static const char *const feature_names[] = {
    "none",
#define FEATURE(id, name) name,
#include "runtime/core/features.def"
    NULL,
};

static const char *const connector_names[] = {
#define MODULE(header) SIO_UNWRAP
#define NO_MODULE(...)
#define CONNECTOR(name, schemes, module, ...) module(#name, )
#include "runtime/io/connectors.def"
#define ROW_FORMAT(id, name, ...) name,
#define CODEC_FORMAT(id, name, ...) name,
#include "runtime/io/formats.def"
    NULL,
};

const Field require_fields[] = {
    {"max_utilisation", field_read_positive, FORM_POSITIVE, "Of each node; 100% by default.",
     AT(Requirements, utilisation), .quantity = QUANTITY_SHARE},
    {"max_bandwidth", field_read_positive, FORM_POSITIVE, "Of each link without a bandwidth of its own.",
     AT(Requirements, bandwidth), .quantity = QUANTITY_BANDWIDTH},
    {"max_latency", field_read_positive, FORM_POSITIVE,
     "From source to sink, not counting the time that a window stays open.", AT(Requirements, latency),
     .quantity = QUANTITY_TIME},
    {"minimise", read_objective, FORM_TEXT, "What the best plan has least of; cost by default.",
     AT(Requirements, objective), .choices = objective_names},
    {"allow", read_allow, FORM_NAMES, "The classes of rule that may change the answer.",
     .choices = CHOICES(RULE_CLASS_NAMES)},
    {0},
};

const Field node_fields[] = {
    {"target", read_target, FORM_TEXT, "Its processor; this machine's by default.", AT(NodeSpec, target),
     .choices = CHOICES("x86_64", "aarch64", "armv7", "armv6", MICROCONTROLLER_NAMES)},
    {"library", field_read_flag, FORM_FLAG, "true makes it a library for your own program, as a Cortex-M target does.",
     AT(NodeSpec, is_library), .choices = CHOICES("false", "true")},
    {"flash", field_read_positive, FORM_POSITIVE, "The most that the code of a Cortex-M node may take.",
     AT(NodeSpec, flash), .quantity = QUANTITY_SIZE},
    {"clock", field_read_positive, FORM_POSITIVE, "Of a Cortex-M node, such as 64 MHz. Its speed follows from that.",
     AT(NodeSpec, clock), .quantity = QUANTITY_RATE},
    {"speed", field_read_positive, FORM_POSITIVE, "Divides every service time; 1 by default.", AT(NodeSpec, speed),
     .quantity = QUANTITY_NUMBER},
    {"memory", field_read_positive, FORM_POSITIVE, "The most that the node may use.", AT(NodeSpec, memory),
     .quantity = QUANTITY_SIZE},
    {"fpu", field_read_flag, FORM_FLAG, "false builds for soft floats, and makes Float work dearer in the model.",
     AT(NodeSpec, has_fpu), .choices = CHOICES("false", "true")},
    {"compiler", read_compiler, FORM_NAMES, "The command that compiles its C.", AT(NodeSpec, tools.compiler)},
    {"flags", field_read_words, FORM_NAMES, "More flags for the compiler.", AT(NodeSpec, tools.flags)},
    {"sysroot", field_read_path, FORM_TEXT, "A folder with the target's headers and libraries.",
     AT(NodeSpec, tools.sysroot)},
    {"linking", field_read_string, FORM_TEXT, "static by default for a node with a target.",
     AT(NodeSpec, tools.linking), .choices = CHOICES("static", "dynamic")},
    {"features", field_read_choices, FORM_NAMES, "The optional parts of the runtime to build in; all by default.",
     AT(NodeSpec, tools.features), .choices = feature_names},
    {"connectors", field_read_choices, FORM_NAMES, "Connectors and formats to build in though no URI names them.",
     AT(NodeSpec, tools.connectors), .choices = connector_names},
    {"cost", field_read_quantity, FORM_QUANTITY, "Paid if the plan uses the node; 1 by default.", AT(NodeSpec, cost),
     .quantity = QUANTITY_NUMBER},
    {"count", read_count, FORM_COUNT, "Makes it a pool of up to that many.", AT(NodeSpec, count), .most = POOL_LIMIT},
    {"address", read_address, FORM_ADDRESS, "HOST:PORT at which its peers reach it.", AT(NodeSpec, address)},
    {"has", field_read_names, FORM_NAMES, "Tags of your choosing, for needs.", AT(NodeSpec, has)},
    {"power", field_read_quantity, FORM_QUANTITY, "Energy for each second of CPU time, such as 2 W.",
     AT(NodeSpec, power), .quantity = QUANTITY_POWER},
    {"energy_per_byte", field_read_quantity, FORM_QUANTITY, "For each byte that it sends, such as 5 uJ.",
     AT(NodeSpec, energy_per_byte), .quantity = QUANTITY_ENERGY},
    {"fleet", read_count, FORM_COUNT, "Makes it that many devices that all run the same node.", AT(NodeSpec, fleet),
     .most = FLEET_LIMIT},
    {0},
};

const Field link_fields[] = {
    {"from", field_read_text, FORM_TEXT, "The node that sends.", AT(LinkSpec, from), .is_required = true},
    {"to", field_read_text, FORM_TEXT, "The node that receives.", AT(LinkSpec, to), .is_required = true},
    {"bandwidth", field_read_positive, FORM_POSITIVE, "Its limit, and the speed at which it carries a frame.",
     AT(LinkSpec, bandwidth), .quantity = QUANTITY_BANDWIDTH},
    {"latency", field_read_quantity, FORM_QUANTITY, "The time that a frame takes to cross it.", AT(LinkSpec, latency),
     .quantity = QUANTITY_TIME},
    {"overhead", field_read_quantity, FORM_QUANTITY, "All the bytes that a frame costs beside its events.",
     AT(LinkSpec, overhead), .quantity = QUANTITY_SIZE},
    {"batch", field_read_quantity, FORM_QUANTITY, "How long it may hold events to fill a frame.", AT(LinkSpec, batch),
     .quantity = QUANTITY_TIME},
    {"effort", field_read_positive, FORM_POSITIVE,
     "Multiplies the CPU time that the model charges at its two ends; 1 by default.", AT(LinkSpec, effort),
     .quantity = QUANTITY_NUMBER},
    {"transport", read_transport, FORM_TRANSPORT,
     .description =
         "tcp on loopback and tls beyond, by default; the URI of a broker; or the serial port of a library."},
    {"buffer", read_buffer, FORM_POSITIVE, "The RAM in which a library keeps each stream's events; 1 KiB by default.",
     AT(LinkSpec, delivery.buffer), .quantity = QUANTITY_SIZE},
    {"spool", field_read_quantity, FORM_QUANTITY, "How much may wait on disk.", AT(LinkSpec, delivery.spool),
     .quantity = QUANTITY_SIZE},
    {"when_full", field_read_flag, FORM_TEXT, "What a full spool or buffer does; block by default.",
     AT(LinkSpec, delivery.drops_oldest), .choices = CHOICES("block", "drop_oldest")},
    {0},
};

const Field *const link_default_fields = link_fields + 2;

const Field foreign_fields[] = {
    {"files", read_paths, FORM_NAMES, "C files, relative to the catalog.", AT(ForeignCode, files)},
    {"include", read_paths, FORM_NAMES, "Folders of headers.", AT(ForeignCode, flags)},
    {"flags", field_read_words, FORM_NAMES, "More flags for the compiler.", AT(ForeignCode, flags)},
    {"libraries", read_paths, FORM_NAMES, "Names or paths of libraries.", AT(ForeignCode, libraries)},
    {0},
};

/* What can be said of any operator; and of the events that it emits, unless it is a sink. */
static const Field placing_fields[] = {
    {"node", field_read_text, FORM_TEXT, "Pins it to a node, a pool, or one member of a pool.", AT(Estimate, node)},
    {"needs", field_read_names, FORM_NAMES, "Tags that its node must have.", AT(Estimate, needs)},
    {"service", field_read_quantity, FORM_QUANTITY, "The time for each event in, or each call, on a node of speed 1.",
     AT(Estimate, service), .quantity = QUANTITY_TIME},
    {0},
};

static const Field output_fields[] = {
    {"size", field_read_quantity, FORM_QUANTITY, "Of each event out, on a link.", AT(Estimate, size),
     .quantity = QUANTITY_SIZE},
    {"items", field_read_quantity, FORM_QUANTITY, "The length of the lists that it emits or keeps.",
     AT(Estimate, items), .quantity = QUANTITY_NUMBER},
    {"keys", field_read_quantity, FORM_QUANTITY,
     "The entries in the Map or Set that it keeps, or the live keys of a streamByKey.", AT(Estimate, keys),
     .quantity = QUANTITY_NUMBER},
    {"fields", read_field_sizes, FORM_SIZES, "The size of each field of a record.", AT(Estimate, fields)},
    {"resolution", field_read_positive, FORM_POSITIVE, "Of the times that a streamTimed gives; 1ms by default.",
     AT(Estimate, resolution), .quantity = QUANTITY_TIME},
    {0},
};

static const Field uri_fields[] = {
    {"uri", field_read_text, FORM_TEXT,
     "A path relative to the catalog, - for standard input or output, or a connector's URI.", AT(Estimate, uri)},
    {0},
};

static const Field rate_fields[] = {
    {"rate", field_read_quantity, FORM_QUANTITY, "How often events come; guessed at 1 a second.", AT(Estimate, rate),
     .quantity = QUANTITY_RATE},
    {0},
};

static const Field selectivity_fields[] = {
    {"selectivity", field_read_quantity, FORM_QUANTITY,
     "Events out for each event in, or how often a function gives True or Just.", AT(Estimate, selectivity),
     .quantity = QUANTITY_SHARE},
    {0},
};

const Field plan_fields[] = {
    {"form", field_read_text, FORM_TEXT, "Identifies one rewritten form of the program.", AT(PlanChoice, form)},
    {"rank", read_count, FORM_COUNT, "A place among the plans of that form, from 1.", AT(PlanChoice, rank),
     .most = POOL_LIMIT},
    {0},
};

typedef VECTOR(Field) FieldList;

/* A key that is a list for one connector takes a list for all. */
static void add_field(Arena *arena, FieldList *list, Field field)
{
    vector_each (known, *list)
        if (strcmp(known->key, field.key) == 0) {
            known->read = field.form == FORM_NAMES ? field.read : known->read;
            known->form = field.form == FORM_NAMES ? field.form : known->form;
            return;
        }
    vector_push(arena, list, field);
}

static Field option_field(Arena *arena, const SioOption *option)
{
    if (strchr(option->name, '*'))
        return (Field){arena_string(arena, option->name, strcspn(option->name, ".")), read_mapping_option, FORM_SECTION,
                       .description = option->description};
    if (option->type == SIO_OPTION_FLAG)
        return (Field){option->name, read_flag_option, FORM_FLAG, .description = option->description};
    if (option->type == SIO_OPTION_LIST || option->type == SIO_OPTION_REPEATED)
        return (Field){option->name, option->type == SIO_OPTION_LIST ? read_list_option : read_repeated_option,
                       FORM_NAMES, .description = option->description};
    return (Field){option->name, read_option, FORM_TEXT, option->description, .suggestions = option->choices};
}

/* Any connector's option may be a key, since only the URI says which connector it is. "." stands for any key with a
 * dot. */
static void add_options(Arena *arena, FieldList *list, SioUse use)
{
    for (SioConnectorId connector = 0; connector < SIO_CONNECTOR_COUNT; connector++) {
        const SioOption *option;
        for (size_t index = 0; (option = sio_next_option(connector, use, &index));)
            add_field(arena, list, option_field(arena, option));
        if (sio_connector_traits(connector)->takes_dotted_options)
            add_field(arena, list,
                      (Field){".", read_option, FORM_TEXT, .description = "Passed to the connector's library."});
    }
}

/* Joins tables, which end with NULL, and the options of a use unless that is 0. */
static const Field *join_fields(Arena *arena, const Field *const *tables, SioUse use)
{
    FieldList list = {0};
    for (; *tables; tables++)
        for (const Field *field = *tables; field->key; field++)
            add_field(arena, &list, *field);
    if (use)
        add_options(arena, &list, use);
    vector_push(arena, &list, {0});
    return list.items;
}

const Field *source_fields(Arena *arena)
{
    return join_fields(arena, (const Field *[]){uri_fields, rate_fields, placing_fields, output_fields, NULL},
                       SIO_USE_SOURCE);
}

const Field *sink_fields(Arena *arena)
{
    return join_fields(arena, (const Field *[]){uri_fields, placing_fields, NULL}, SIO_USE_SINK);
}

const Field *operator_fields(Arena *arena)
{
    return join_fields(arena, (const Field *[]){selectivity_fields, placing_fields, output_fields, NULL}, 0);
}

static void read_section(Context *context, const Field *field, const Entry *entry, void *into)
{
    if (field_expect(context, entry->value, field->form == FORM_LIST_OF_SECTIONS ? ITEM_SEQUENCE : ITEM_MAPPING,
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

const Field *catalog_fields(Arena *arena)
{
    const Field fields[] = {
        {"version", read_version, FORM_VERSION, .description = "Of the catalog's format."},
        {"require", read_section, FORM_SECTION, "What a plan must meet, and what makes one better than another.",
         AT(CatalogSections, require), .fields = require_fields},
        {"nodes", read_section, FORM_NAMED_SECTIONS, "The machines, by name.", AT(CatalogSections, nodes),
         .fields = node_fields},
        {"link_defaults", read_section, FORM_SECTION, "For every link that does not say otherwise.",
         AT(CatalogSections, link_defaults), .fields = link_default_fields},
        {"links", read_section, FORM_LIST_OF_SECTIONS, "If any are listed, only these exist. Each goes one way.",
         AT(CatalogSections, links), .fields = link_fields},
        {"sources", read_section, FORM_NAMED_SECTIONS,
         "By the name given to streamSource, streamMessages, streamMqtt or table.", AT(CatalogSections, sources),
         .fields = source_fields(arena)},
        {"sinks", read_section, FORM_NAMED_SECTIONS, "By the name of the sink's definition.",
         AT(CatalogSections, sinks), .fields = sink_fields(arena)},
        {"operators", read_section, FORM_NAMED_SECTIONS,
         "Estimates and pins, by the names that `sio plan --no-rewrite` shows.", AT(CatalogSections, operators),
         .fields = operator_fields(arena)},
        {"parameters", read_section, FORM_SECTION, "The value of each parameter, by name.",
         AT(CatalogSections, parameters)},
        {"foreign", read_section, FORM_SECTION, "Your own C, for foreign functions and drivers.",
         AT(CatalogSections, foreign), .fields = foreign_fields},
        {"plan", read_section, FORM_SECTION, "Which plan to take, as `sio replan` writes it.",
         AT(CatalogSections, plan), .fields = plan_fields},
        {0},
    };
    return arena_copy(arena, fields, sizeof fields);
}
