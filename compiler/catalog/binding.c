#include "compiler/catalog/binding.h"

#include <string.h>

#include "compiler/base/suggest.h"
#include "compiler/base/text.h"
#include "compiler/catalog/secrets.h"
#include "compiler/graph/uri.h"
#include "runtime/core/text.h"

typedef VECTOR(Global *) GlobalList;

typedef struct {
    Program *program;
    Context *context;
    OperatorList operators; /* Those inside streamByKey too. */
    Bindings *bindings;
} Binder;

const Estimate *binding_estimate(const Bindings *bindings, const Origin *origin)
{
    return origin ? table_get_pointer(&bindings->origins, origin) : NULL;
}

const char *binding_uri(const Bindings *bindings, const Operator *endpoint)
{
    return table_get_pointer(&bindings->uris, endpoint->origin);
}

bool uri_is_path(const char *uri)
{
    SioUri parts = sio_uri_split(uri);
    return parts.scheme.length == 0 && parts.path.length > 0 && !sio_uri_is_standard(parts);
}

/* The top-level functions that the operators use, directly or not. */
static GlobalList functions_used(Program *program, OperatorList operators)
{
    Arena *arena = program->context->arena;
    GlobalList found = {0};
    ExprList pending = {0};
    Table seen = {0};
    vector_each (op, operators)
        vector_each (argument, (*op)->arguments)
            vector_push(arena, &pending, *argument);
    while (pending.count > 0) {
        const Expr *expr = pending.items[--pending.count];
        const void *identity = expr->kind == EXPR_GLOBAL ? (const void *)expr->global : expr;
        if (table_get_pointer(&seen, identity))
            continue;
        table_put_pointer(arena, &seen, identity, identity);
        for (size_t index = 0; index < expr_child_count(expr); index++)
            vector_push(arena, &pending, expr_child(expr, index));
        if (expr->kind != EXPR_GLOBAL)
            continue;
        if (expr->global->is_top_level && expr->type->kind == TYPE_FUNCTION)
            vector_push(arena, &found, expr->global);
        if (!expr->global->is_library)
            vector_push(arena, &pending, global_body(program, expr->global));
    }
    return found;
}

static SymbolList endpoint_names(const Binder *binder, OperatorKind kind)
{
    SymbolList names = {0};
    vector_each (op, binder->operators)
        if ((*op)->kind == kind)
            vector_push(binder->context->arena, &names, (*op)->endpoint);
    return names;
}

static const Operator *find_endpoint(const Binder *binder, OperatorKind kind, Symbol name, Span span)
{
    vector_each (op, binder->operators)
        if ((*op)->kind == kind && (*op)->endpoint == name)
            return *op;
    Diagnostic *error =
        report_error(binder->context, span, "the program has no %s named `%s`", operator_kind_name(kind), name);
    suggest_among(binder->context, error, name, endpoint_names(binder, kind));
    return NULL;
}

/* Those of an entry's `fields` that the record has; any other is an error. */
static FieldSizeList find_fields(const Binder *binder, const Type *type, const Estimate *estimate)
{
    FieldSizeList found = {0};
    SymbolList names = {0};
    for (size_t index = 0; type->kind == TYPE_RECORD && index < type->parts.count; index++)
        vector_push(binder->context->arena, &names, type->field_names[index]);
    vector_each (field, estimate->fields) {
        size_t index = type->kind == TYPE_RECORD ? type_field_index(type, field->name->text) : SIZE_MAX;
        if (index != SIZE_MAX)
            vector_push(binder->context->arena, &found, (FieldSize){field->name, field->bytes, index});
        else
            suggest_among(binder->context,
                          report_error(binder->context, field->name->span, "the events of `%s` have no field `%s`",
                                       estimate->name->text, field->name->text),
                          field->name->text, names);
    }
    return found;
}

/* A source or sink may have an entry under `operators` too, which adds to its own. */
static void attach(const Binder *binder, const Operator *op, const Estimate *estimate)
{
    const Origin *origin = op->origin;
    Estimate *joined = arena_copy(binder->context->arena, estimate, sizeof *estimate);
    const Estimate *old = binding_estimate(binder->bindings, origin);
    if (old) {
        *joined = *old;
        joined->service = set_or(estimate->service, old->service);
        joined->size = set_or(estimate->size, old->size);
        joined->items = set_or(estimate->items, old->items);
        joined->keys = set_or(estimate->keys, old->keys);
        joined->resolution = set_or(estimate->resolution, old->resolution);
        joined->node = estimate->node ? estimate->node : old->node;
        joined->needs = estimate->needs.count > 0 ? estimate->needs : old->needs;
    }
    if (estimate->fields.count > 0)
        joined->fields = find_fields(binder, op->type, estimate);
    table_put_pointer(binder->context->arena, &binder->bindings->origins, origin, joined);

    double numbers[] = {joined->selectivity, joined->service, joined->size, joined->items, joined->keys};
    uint64_t hash = hash_bytes(1, numbers, sizeof numbers);
    vector_each (need, joined->needs)
        hash = hash_bytes(hash, (*need)->text, strlen((*need)->text));
    ((Origin *)origin)->estimates = hash;
    ((Origin *)origin)->is_pinned = joined->node != NULL;
    ((Origin *)origin)->is_measured = is_set(joined->service) || is_set(joined->selectivity);
}

static void bind_endpoints(const Binder *binder, OperatorKind kind, EstimateList estimates)
{
    vector_each (estimate, estimates) {
        const Operator *op = find_endpoint(binder, kind, estimate->name->text, estimate->name->span);
        if (op)
            attach(binder, op, estimate);
    }
}

static bool is_verdict(const Type *type)
{
    while (type->kind == TYPE_FUNCTION)
        type = type->parts.items[1];
    return type_has_role(type, DATA_BOOL) || type_has_role(type, DATA_MAYBE);
}

bool operator_may_drop(const Operator *op)
{
    if (operator_is_window(op))
        return operator_maker_has(op, IS_CLOSING) || operator_maker(op) == PRIMITIVE_WINDOW_MAKER;
    return operator_has(op, TRAIT_MAY_DROP);
}

static void refuse_selectivity(const Binder *binder, const Estimate *estimate)
{
    Diagnostic *error =
        report_error(binder->context, estimate->name->span,
                     "what `%s` emits follows from its input, so it has no `selectivity`", estimate->name->text);
    report_hint(binder->context, error, "give that to a filter, or to a function that returns a Bool or a Maybe");
}

/* False if no operator goes by that name. */
static bool bind_operator(const Binder *binder, const Estimate *estimate)
{
    Symbol name = estimate->name->text;
    OperatorList fits = {0};
    vector_each (op, binder->operators)
        if ((*op)->origin->name == name || (*op)->origin->bare_name == name)
            vector_push(binder->context->arena, &fits, *op);
    if (fits.count > 1) {
        Diagnostic *error =
            report_error(binder->context, estimate->name->span, "`%s` fits %zu operators", name, fits.count);
        vector_each (op, fits)
            report_note(binder->context, error, (*op)->origin->span, "`%s` is this one", (*op)->origin->name);
        report_hint(binder->context, error, "use one of those names, or name the operator with streamNamed");
    } else if (fits.count == 1) {
        if (is_set(estimate->selectivity) && !operator_may_drop(fits.items[0]) &&
            !(fits.items[0]->kind == OPERATOR_MAP && is_verdict(fits.items[0]->type)))
            refuse_selectivity(binder, estimate);
        attach(binder, fits.items[0], estimate);
    }
    return fits.count > 0;
}

static bool has_name(const Binder *binder, const Global *function, const char *name)
{
    return function->name == name ||
           (function->module &&
            strcmp(arena_format(binder->context->arena, "%s.%s", function->module, function->name), name) == 0);
}

/* A program's own name hides the library's. False if there is no such function. */
static bool bind_function(const Binder *binder, GlobalList functions, const Estimate *estimate)
{
    const Global *found = NULL;
    for (int is_library = 0; is_library <= 1 && !found; is_library++)
        vector_each (function, functions) {
            if ((*function)->is_library != is_library || !has_name(binder, *function, estimate->name->text))
                continue;
            found = *function;
            table_put_pointer(binder->context->arena, &binder->bindings->functions, found, estimate);
        }
    if (found && is_set(estimate->selectivity) && !is_verdict(found->type))
        refuse_selectivity(binder, estimate);
    if (found && estimate->fields.count > 0)
        report_error(binder->context, estimate->name->span, "`%s` is no operator, so it has no `fields`",
                     estimate->name->text);
    return found != NULL;
}

static void report_unknown_operator(const Binder *binder, GlobalList functions, const Item *name)
{
    Arena *arena = binder->context->arena;
    SymbolList names = {0};
    Table seen = {0};
    vector_each (op, binder->operators) {
        vector_push(arena, &names, (*op)->origin->name);
        table_put_pointer(arena, &seen, (*op)->origin->bare_name, *op);
    }
    vector_each (function, functions)
        if (!(*function)->is_library && !table_get_pointer(&seen, (*function)->name)) {
            vector_push(arena, &names, (*function)->name);
            table_put_pointer(arena, &seen, (*function)->name, function);
        }
    Diagnostic *error = report_error(binder->context, name->span,
                                     "the program has no operator named `%s`, and calls no such function", name->text);
    suggest_among(binder->context, error, name->text, names);
}

static void bind_operators(const Binder *binder, EstimateList estimates)
{
    if (estimates.count == 0)
        return;
    GlobalList functions = functions_used(binder->program, binder->operators);
    vector_each (estimate, estimates)
        if (!bind_operator(binder, estimate) && !bind_function(binder, functions, estimate))
            report_unknown_operator(binder, functions, estimate->name);
}

/* `trips.csv?header=false` has an `=` too, but what comes before it is no name. */
static const Operator *split_argument(const Binder *binder, OperatorKind kind, const char *option, const char **uri)
{
    const char *argument = *uri;
    SymbolList names = endpoint_names(binder, kind);
    size_t size = strcspn(argument, "=?/");
    vector_each (name, names)
        if (strncmp(argument, *name, strlen(*name)) == 0 && argument[strlen(*name)] == '=')
            size = strlen(*name);
    if (argument[size] == '=') {
        *uri = argument + size + 1;
        return find_endpoint(binder, kind, symbol_from_bytes(binder->context, argument, size), (Span){0});
    }
    if (names.count == 1)
        return find_endpoint(binder, kind, names.items[0], (Span){0});
    Diagnostic *error = report_error(binder->context, (Span){0}, "the program has %zu %ss, so %s takes NAME=URI",
                                     names.count, operator_kind_name(kind), option);
    suggest_among(binder->context, error, "", names);
    return NULL;
}

static UriPlace place_of(const Binder *binder, const Operator *op, Span span)
{
    bool reads = op->kind == OPERATOR_SOURCE;
    const char *flag = span.source ? "" : reads ? "--in " : "--out ";
    return (UriPlace){reads ? SIO_USE_SOURCE : SIO_USE_SINK,
                      arena_format(binder->context->arena, "`%s%s`", flag, op->endpoint), span};
}

/* Checks it, and gives it without its passwords. */
static const char *admit_uri(const Binder *binder, const char *uri, UriPlace place)
{
    uri = secrets_set_aside(binder->context, uri, place);
    uri_check(binder->context, uri, place);
    return uri;
}

static void bind_arguments(const Binder *binder, OperatorKind kind, const char *option, StringList arguments)
{
    vector_each (argument, arguments) {
        const char *uri = *argument;
        const Operator *op = split_argument(binder, kind, option, &uri);
        if (op && !*uri)
            report_error(binder->context, (Span){0}, "%s needs a URI for `%s`", option, op->endpoint);
        else if (op && table_get_pointer(&binder->bindings->arguments, op->origin))
            report_error(binder->context, (Span){0}, "%s binds `%s` twice", option, op->endpoint);
        else if (op)
            table_put_pointer(binder->context->arena, &binder->bindings->arguments, op->origin,
                              admit_uri(binder, uri, place_of(binder, op, (Span){0})));
    }
}

/* What to put before a path that this item gives, to make it relative to its catalog. */
static const char *folder_for(Arena *arena, const Item *item, const char *path)
{
    const char *catalog = item->span.source->path, *slash = strrchr(catalog, '/');
    bool is_relative = *path && path[0] != '/' && strncmp(path, "${", 2) != 0;
    return slash && is_relative ? arena_string(arena, catalog, (size_t)(slash - catalog) + 1) : "";
}

static void append_catalog_uri(const Binder *binder, const Operator *op, Text *text, const Item *item)
{
    if (!*item->text)
        report_error(binder->context, item->span, "`uri` is empty");
    const char *uri = admit_uri(binder, item->text, place_of(binder, op, item->span));
    SioSlice given = sio_uri_option(uri, "rejects").value;
    const char *rejects = given.start;
    SioSlice path = uri_local_path(uri);
    if (path.length > 0 && (path.start == uri || uri_connector(uri) != SIO_CONNECTOR_file)) {
        text_append_bytes(text, uri, (size_t)(path.start - uri));
        text_append(text, folder_for(text->arena, item, uri = path.start));
    }
    text_append_bytes(text, uri, rejects ? (size_t)(rejects - uri) : strlen(uri));
    if (rejects) {
        uri_append_encoded(text,
                           folder_for(text->arena, item, arena_string(text->arena, rejects, (size_t)given.length)));
        text_append(text, rejects);
    }
}

static void append_value(Text *text, const Entry *option, const SioOption *declared)
{
    const Item *value = option->value;
    if (declared && declared->type >= SIO_OPTION_READ_FILE)
        uri_append_encoded(text, folder_for(text->arena, value, value->text));
    if (value->kind == ITEM_SCALAR)
        uri_append_encoded(text, value->text);
    vector_each (column, value->entries) {
        text_append(text, column == value->entries.items ? "" : ",");
        uri_append_encoded(text, column->value->text);
    }
}

static void append_option(const Binder *binder, const Operator *op, Text *uri, const Entry *option)
{
    UriPlace place = place_of(binder, op, option->key->span);
    const SioOption *declared = uri_check_option(binder->context, text_string(uri), option->key->text, place);
    SioUri parts = sio_uri_split(text_string(uri));
    Text added = {.arena = uri->arena};
    text_format(&added, "%c%s=", *parts.query ? '&' : parts.mark, option->key->text);
    if (option->value->kind == ITEM_SCALAR)
        uri_check_value(binder->context, declared, option->value->text, place_of(binder, op, option->value->span));
    append_value(&added, option, declared);
    text_append(uri, secrets_set_aside(binder->context, text_string(&added), place));
}

static void check_format(const Binder *binder, const Operator *source, const char *uri, Span span)
{
    const SioFormatTraits *format = sio_format_traits(uri_format(uri));
    bool is_bytes = format->rows == SIO_ROWS_BYTES;
    if (sio_uri_option(uri, "format").value.start && format->rows != SIO_ROWS_ANY &&
        operator_row_type(source)->kind != (is_bytes ? TYPE_BYTES : TYPE_STRING))
        report_error(binder->context, span, "the source `%s` cannot be read in its format: `%s` needs a Stream %s",
                     source->endpoint, format->name, is_bytes ? "Bytes" : "String");
}

/* Such as the `registers` or the `baud` of a source that is given a file for a trial. */
static bool is_for_other_connector(const Estimate *estimate, const char *given, const Operator *op, const Entry *option)
{
    SioConnectorId connector = uri_connector(given);
    if (!estimate->uri || connector == SIO_CONNECTOR_COUNT || strstr(given, "${"))
        return false;
    const SioOption *known = sio_find_option(connector, op->kind == OPERATOR_SOURCE ? SIO_USE_SOURCE : SIO_USE_SINK,
                                             sio_text_of(option->key->text));
    SioUri parts = sio_uri_split(given);
    if (known && known->uses & SIO_USE_SERIAL)
        return sio_uri_is_standard(parts) || (*parts.path.start != '/' && sio_path_extension(parts.path).length > 0);
    return !known && connector != uri_connector(estimate->uri->text);
}

/* The command line's URI replaces the catalog's, and an option in either wins over the same option as a key. */
static const char *complete_uri(const Binder *binder, const Operator *op)
{
    const Estimate *estimate = binding_estimate(binder->bindings, op->origin);
    const char *given = table_get_pointer(&binder->bindings->arguments, op->origin);
    Text text = {.arena = binder->context->arena};
    if (uri_is_recording(given) && estimate && estimate->uri) /* It stands for that very source. */
        given = uri_with_reading_options(text.arena, given, estimate->uri->text);
    if (!given && estimate && estimate->uri)
        append_catalog_uri(binder, op, &text, estimate->uri);
    else
        text_append(&text, given ? given : "-");
    const char *own = arena_format(text.arena, "%s", text_string(&text));
    if (estimate)
        vector_each (option, estimate->options)
            if (!sio_uri_option(own, option->key->text).name.start &&
                !(given && is_for_other_connector(estimate, given, op, option)))
                append_option(binder, op, &text, option);
    if (op->kind == OPERATOR_SOURCE)
        check_format(binder, op, text_string(&text), op->origin->span);
    return text_string(&text);
}

PlanStatus bindings_make(Program *program, const Graph *graph, const Catalog *catalog, PlanOptions options,
                         Bindings *bindings)
{
    Binder binder = {program, program->context, graph_operators(program, graph), bindings};
    size_t errors = binder.context->error_count;
    *bindings = (Bindings){0};
    vector_each (outside, program->outsides)
        if ((*outside)->source)
            vector_push(program->context->arena, &binder.operators, (*outside)->source);
    bind_arguments(&binder, OPERATOR_SOURCE, "--in", options.inputs);
    bind_arguments(&binder, OPERATOR_SINK, "--out", options.outputs);
    if (binder.context->error_count > errors)
        return PLAN_WRONG_USAGE;
    vector_each (op, binder.operators) {
        ((Origin *)(*op)->origin)->estimates = 0;
        ((Origin *)(*op)->origin)->is_pinned = ((Origin *)(*op)->origin)->is_measured = false;
    }
    bind_endpoints(&binder, OPERATOR_SOURCE, catalog->sources);
    bind_endpoints(&binder, OPERATOR_SINK, catalog->sinks);
    bind_operators(&binder, catalog->operators);
    vector_each (op, binder.operators)
        if (operator_is_endpoint(*op))
            table_put_pointer(binder.context->arena, &bindings->uris, (*op)->origin, complete_uri(&binder, *op));
    vector_each (outside, program->outsides)
        if ((*outside)->source)
            (*outside)->text = binding_uri(bindings, (*outside)->source);
    return binder.context->error_count > errors ? PLAN_ERROR : PLAN_OK;
}
