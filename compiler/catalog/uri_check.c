#include "compiler/catalog/uri_check.h"

#include <string.h>

#include "compiler/base/suggest.h"
#include "compiler/graph/uri.h"
#include "runtime/core/text.h"
#include "runtime/io/connector.h"
#include "runtime/node/secret.h"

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

void uri_list_schemes(Arena *arena, UriUse use, SymbolList *schemes)
{
    for (size_t index = 0; connector_at(index); index++)
        if (use != URI_LINK || connector_at(index)->topic_separator)
            add_words(arena, schemes, connector_at(index)->schemes, "://");
    add_words(arena, schemes, use == URI_LINK ? "" : "file ", "://");
}

static bool has_known_scheme(const char *uri)
{
    size_t size = uri_scheme_size(uri);
    return size == 0 || may_be_any(uri) || connector_for(uri) ||
           sio_text_among(sio_text_between(uri, uri + size), "file ") == 0;
}

static void refuse_scheme(Context *context, const char *uri, UriPlace place)
{
    const char *scheme = arena_string(context->arena, uri, uri_scheme_size(uri) + strlen("://"));
    Diagnostic *error =
        report_error(context, narrowed(place.span, scheme), "unknown scheme `%s` for %s", scheme, place.owner);
    SymbolList schemes = {0};
    uri_list_schemes(context->arena, place.use, &schemes);
    suggest_among(context, error, scheme, schemes);
}

typedef struct {
    Text names; /* Each followed by a space. */
    bool takes_dotted;
} KnownOptions;

static void add_options(KnownOptions *known, const SioConnector *connector, UriUse use)
{
    text_append(&known->names, sio_own_options(connector, use == URI_SOURCE));
    known->takes_dotted |= connector && connector->takes_dotted_options;
}

static KnownOptions options_of(Arena *arena, const char *uri, UriUse use)
{
    static const char *const common[] = {[URI_SOURCE] = SIO_SOURCE_OPTIONS,
                                         [URI_SINK] = SIO_SINK_OPTIONS,
                                         [URI_LINK] = "",
                                         [URI_STATE] = SIO_STATE_OPTIONS};
    KnownOptions known = {{.arena = arena}, false};
    text_append(&known.names, common[use]);
    if (use == URI_STATE)
        return known;
    add_options(&known, connector_for(uri), use);
    for (size_t index = 0; may_be_any(uri) && connector_at(index); index++)
        add_options(&known, connector_at(index), use);
    return known;
}

void uri_check_option(Context *context, const char *uri, const char *name, UriPlace place)
{
    KnownOptions known = options_of(context->arena, uri, place.use);
    if (!has_known_scheme(uri) || (known.takes_dotted && strchr(name, '.')) ||
        sio_text_among(sio_text_of(name), text_string(&known.names)) >= 0)
        return;
    Diagnostic *error =
        report_error(context, narrowed(place.span, name), "unknown option `%s` for %s", name, place.owner);
    SymbolList names = {0};
    add_words(context->arena, &names, text_string(&known.names), "");
    suggest_among(context, error, name, names);
    if (!error->hint)
        report_hint(context, error, "the choices are: %.*s", (int)known.names.size - 1, known.names.bytes);
}

void uri_check(Context *context, const char *uri, UriPlace place)
{
    size_t scheme = uri_scheme_size(uri);
    if (!has_known_scheme(uri))
        refuse_scheme(context, uri, place);
    if (scheme > 0 && sio_find_user(uri + scheme + strlen("://")).start)
        uri_check_option(context, uri, "username", place);
    Text seen = {.arena = context->arena};
    for (const char *mark = sio_find_query(uri); *mark; mark = strchrnul(mark + 1, '&')) {
        const char *name = arena_string(context->arena, mark + 1, strcspn(mark + 1, "=&"));
        if (!mark[1] || mark[1] == '&')
            continue;
        uri_check_option(context, uri, name, place);
        if (sio_text_among(sio_text_of(name), text_string(&seen)) >= 0)
            report_error(context, narrowed(place.span, name),
                         "the option `%s` is given twice for %s; only `null` can be repeated", name, place.owner);
        else if (sio_text_among(sio_text_of(name), "null ") < 0)
            text_format(&seen, "%s ", name);
    }
}
