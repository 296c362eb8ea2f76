#include "compiler/catalog/uri_check.h"

#include <string.h>

#include "compiler/base/suggest.h"
#include "compiler/graph/uri.h"
#include "runtime/core/text.h"

/* Of a list in the runtime's form, where each is followed by a space. */
static void add_words(Arena *arena, SymbolList *list, const char *words, const char *ending)
{
    for (const char *end; (end = strchr(words, ' ')); words = end + 1)
        vector_push(arena, list, arena_format(arena, "%.*s%s", (int)(end - words), words, ending));
}

/* The first place where the word stands in the span's text, unless YAML's escapes hide it. */
static Span narrowed(Span span, const char *word)
{
    const char *text = span.source ? span.source->text : NULL;
    const char *found = text ? memmem(text + span.start, span.end - span.start, word, strlen(word)) : NULL;
    return found ? (Span){span.source, (uint32_t)(found - text), (uint32_t)(found - text + strlen(word))} : span;
}

/* A variable at its start may bring a scheme. */
static bool may_be_any(const char *uri)
{
    return memmem(uri, strcspn(uri, ":/?"), "${", 2);
}

void uri_list_schemes(Arena *arena, SioUse use, SymbolList *schemes)
{
    for (SioConnectorId connector = 0; connector < SIO_CONNECTOR_COUNT; connector++)
        if (use != SIO_USE_LINK || sio_connector_traits(connector)->topic_separator)
            add_words(arena, schemes, sio_connector_traits(connector)->schemes, "://");
}

static void refuse_scheme(Context *context, SioSlice given, UriPlace place)
{
    const char *scheme = arena_string(context->arena, given.start, (size_t)given.length + strlen("://"));
    Diagnostic *error =
        report_error(context, narrowed(place.span, scheme), "unknown scheme `%s` for %s", scheme, place.owner);
    SymbolList schemes = {0};
    uri_list_schemes(context->arena, place.use, &schemes);
    suggest_among(context, error, scheme, schemes);
}

static bool may_use(const char *uri, SioConnectorId connector)
{
    return may_be_any(uri) || uri_connector(uri) == connector;
}

static void refuse_option(Context *context, const char *uri, const char *name, UriPlace place)
{
    Diagnostic *error =
        report_error(context, narrowed(place.span, name), "unknown option `%s` for %s", name, place.owner);
    SymbolList names = {0};
    Text choices = {.arena = context->arena};
    for (SioConnectorId connector = 0; connector < SIO_CONNECTOR_COUNT; connector++) {
        const SioOption *option;
        for (size_t index = 0; may_use(uri, connector) && (option = sio_next_option(connector, place.use, &index));) {
            if (sio_text_among(sio_text_of(option->name), text_string(&choices)) >= 0)
                continue;
            vector_push(context->arena, &names, option->name);
            text_format(&choices, "%s ", option->name);
        }
    }
    suggest_among(context, error, name, names);
    if (!error->hint && choices.size > 0)
        report_hint(context, error, "the choices are: %.*s", (int)choices.size - 1, choices.bytes);
}

const SioOption *uri_check_option(Context *context, const char *uri, const char *name, UriPlace place)
{
    bool is_passed_on = !may_be_any(uri) && uri_connector(uri) == SIO_CONNECTOR_COUNT; /* The scheme is the fault. */
    for (SioConnectorId connector = 0; connector < SIO_CONNECTOR_COUNT; connector++) {
        const SioOption *option =
            may_use(uri, connector) ? sio_find_option(connector, place.use, sio_text_of(name)) : NULL;
        if (option)
            return option;
        is_passed_on |= may_use(uri, connector) && place.use != SIO_USE_STATE &&
                        sio_connector_traits(connector)->takes_dotted_options && strchr(name, '.');
    }
    if (!is_passed_on)
        refuse_option(context, uri, name, place);
    return NULL;
}

void uri_check_value(Context *context, const SioOption *option, const char *value, UriPlace place)
{
    const char *choices = !option ? NULL : option->type == SIO_OPTION_FLAG ? "false true " : option->choices;
    if (!choices || strstr(value, "${") || sio_text_among(sio_text_of(value), choices) >= 0)
        return;
    SymbolList words = {0};
    add_words(context->arena, &words, choices, "");
    Diagnostic *error =
        report_error(context, narrowed(place.span, value), "bad value for %s= of %s", option->name, place.owner);
    suggest_among(context, error, value, words);
    if (!error->hint)
        report_hint(context, error, "the choices are: %.*s", (int)strlen(choices) - 1, choices);
}

/* These are names that a server's own query is unlikely to have. */
static void warn_of_options_in_query(Context *context, SioUri uri, UriPlace place)
{
    const char *query = strchrnul(arena_string(context->arena, uri.path.start, (size_t)uri.path.length), '?');
    for (SioUriOption given; sio_uri_next_option(&query, &given);) {
        bool is_format =
            sio_text_among(given.name, "format ") >= 0 && sio_text_among(given.value, "influx jsonl cbor lines ") >= 0;
        if (!is_format &&
            sio_text_among(given.name, "every batch array ca_file cert_file key_file measurement max_row ") < 0 &&
            !text_starts_with(given.name.start, "headers."))
            continue;
        const char *name = arena_string(context->arena, given.name.start, (size_t)given.name.length);
        report_hint(context,
                    report_warning(context, narrowed(place.span, name),
                                   "`%s` is in the query of %s, so it goes to the server", name, place.owner),
                    "if it is meant for sio, make it a key in the catalog, or put it after a `#`");
    }
}

void uri_check(Context *context, const char *text, UriPlace place)
{
    SioUri uri = sio_uri_split(text);
    if (!may_be_any(text) && uri_connector(text) == SIO_CONNECTOR_COUNT)
        refuse_scheme(context, uri.scheme, place);
    else if (!may_be_any(text) && place.use == SIO_USE_SINK && sio_connector_traits(uri_connector(text))->only_reads)
        report_error(context, place.span, "%s is a sink, but %.*s:// can only be read", place.owner,
                     (int)uri.scheme.length, uri.scheme.start);
    if (uri.mark == '#')
        warn_of_options_in_query(context, uri, place);
    if (uri.user.start)
        uri_check_option(context, text, "username", place);
    for (SioUriOption given; sio_uri_next_option(&uri.query, &given);) {
        const char *name = arena_string(context->arena, given.name.start, (size_t)given.name.length);
        const SioOption *option = uri_check_option(context, text, name, place);
        if (given.value.start)
            uri_check_value(context, option, uri_decoded(context->arena, given.value.start, (size_t)given.value.length),
                            place);
        if (sio_uri_option(text, name).name.start != given.name.start &&
            !(option && option->type == SIO_OPTION_REPEATED))
            report_error(context, narrowed(place.span, name),
                         "the option `%s` is given twice for %s; only `null` can be repeated", name, place.owner);
    }
}
