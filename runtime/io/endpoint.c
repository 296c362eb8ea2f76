#include "runtime/io/endpoint.h"

#include "runtime/core/calendar.h"
#include "runtime/core/text.h"
#include "runtime/io/uri.h"
#include "runtime/node/log.h"
#include "runtime/upgrade/identity.h"

#include <stdio.h>
#include <stdlib.h>

typedef enum { SIO_ESCAPES_NONE, SIO_ESCAPES_ALL, SIO_ESCAPES_BESIDE_TIME_FORMAT } SioEscapes;

/* In a time format `%d0` is a field and a digit. No field's letter is a digit, or starts a UTF-8 character. */
static bool sio_is_escape(const char *next, const char *end, SioEscapes escapes, const SioWriter *before)
{
    if (escapes == SIO_ESCAPES_NONE || !sio_uri_escape(next, end))
        return false;
    return escapes == SIO_ESCAPES_ALL || strchr("0123456789CDE", next[1]) || before->start[before->size - 1] & 0x80;
}

static void sio_decode_piece(SioNode *node, SioWriter *writer, SioSlice text, SioEscapes escapes)
{
    for (const char *next = text.start, *end = next + text.length, *close; next < end;) {
        if (end - next > 2 && next[0] == '$' && next[1] == '{' && (close = memchr(next, '}', (size_t)(end - next)))) {
            char name[SIO_QUOTE_SIZE];
            const char *value = getenv(sio_quote(name, sio_text_between(next + 2, close)));
            if (!value)
                sio_node_fail(node, SIO_STATUS_USAGE, "the variable %s is not set", name);
            sio_write_text(writer, sio_text_of(value ? value : ""));
            next = close + 1;
            continue;
        }
        int code = sio_is_escape(next, end, escapes, writer) ? sio_uri_escape(next, end) : 0;
        sio_write_byte(writer, (char)(code ? code : *next));
        next += code ? 3 : 1;
    }
    sio_write_byte(writer, '\0');
}

SIO_API void sio_expand(SioNode *node, SioWriter *writer, SioSlice text)
{
    sio_decode_piece(node, writer, text, SIO_ESCAPES_NONE);
}

static void sio_refuse_option(const SioEndpoint *endpoint, SioSlice name)
{
    SioWriter known = {0};
    char hint[SIO_QUOTE_SIZE];
    const SioOption *option;
    for (size_t index = 0; (option = sio_next_option(endpoint->scheme, endpoint->use, &index));)
        sio_write_format(&known, "%s ", option->name);
    sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: unknown option `%.*s`; %s", endpoint->label, (int)name.length,
                  name.start, known.size > 0 ? sio_suggest(hint, name, known.start) : "it takes none");
    sio_writer_release(&known);
}

/* SQL with a space in it has not been encoded, so the `%20` of LIKE '%2024%' is no escape. */
static SioEscapes sio_escapes_of(const SioOption *option, SioSlice value)
{
    if (option && option->type == SIO_OPTION_SQL && value.start && memchr(value.start, ' ', (size_t)value.length))
        return SIO_ESCAPES_NONE;
    return option && option->type == SIO_OPTION_TIME_FORMAT ? SIO_ESCAPES_BESIDE_TIME_FORMAT : SIO_ESCAPES_ALL;
}

static void sio_parse_query(SioEndpoint *endpoint, const char *query)
{
    for (SioUriOption given; sio_uri_next_option(&query, &given);) {
        const SioOption *option = sio_find_option(endpoint->scheme, endpoint->use, given.name);
        if (!option && !(sio_connector_traits(endpoint->scheme)->takes_dotted_options &&
                         memchr(given.name.start, '.', (size_t)given.name.length)))
            sio_refuse_option(endpoint, given.name);
        sio_expand(endpoint->node, &endpoint->strings, given.name);
        sio_decode_piece(endpoint->node, &endpoint->strings, given.value.start ? given.value : sio_text_of("true"),
                         sio_escapes_of(option, given.value));
    }
}

/* Moves any USER:PASSWORD@ out of a URI, and gives the rest of it. */
static void sio_take_user(SioSlice uri, SioWriter *rest, SioWriter *query)
{
    SioSlice user = sio_uri_split(uri.start).user;
    const char *end = uri.start + uri.length, *host = user.start;
    sio_write_text(rest, sio_text_between(uri.start, host ? host : end));
    if (host) {
        const char *at = host + user.length, *colon = memchr(host, ':', (size_t)user.length);
        sio_write_text(rest, sio_text_between(at + 1, end));
        sio_write_text(query, sio_text_of("&username="));
        for (; host < at; host++)
            sio_write_text(query, host == colon  ? sio_text_of("&password=")
                                  : *host == '&' ? sio_text_of("%26")
                                                 : sio_slice_literal(host, 1));
    }
    sio_write_byte(rest, '\0');
}

static void sio_refuse_scheme(const SioComponent *component, SioSlice scheme)
{
    SioWriter known = {0};
    for (SioConnectorId connector = SIO_CONNECTOR_file + 1; connector < SIO_CONNECTOR_COUNT; connector++)
        for (const char *schemes = sio_connector_traits(connector)->schemes; *schemes;) {
            SioSlice own = sio_set_take(&schemes);
            sio_write_format(&known, ", %.*s://", (int)own.length, own.start);
        }
    sio_node_fail(component->node, SIO_STATUS_USAGE, "`%s`: there is no connector for %.*s:// URIs; give a path, -%s",
                  component->name, (int)scheme.length, scheme.start, known.start);
    sio_writer_release(&known);
}

static void sio_take_address(SioEndpoint *endpoint, const SioComponent *component, SioUri uri)
{
    endpoint->scheme = sio_connector_of_scheme(uri.scheme);
    if (endpoint->scheme == SIO_CONNECTOR_COUNT) {
        sio_refuse_scheme(component, uri.scheme);
        endpoint->scheme = SIO_CONNECTOR_file;
    }
    endpoint->is_secure = sio_text_among(uri.scheme, sio_connector_traits(endpoint->scheme)->schemes) > 0;
    endpoint->is_standard = endpoint->scheme == SIO_CONNECTOR_file && sio_text_equal(uri.path, sio_text_of("-"));
    endpoint->label = !endpoint->is_standard            ? endpoint->shown.start
                      : endpoint->use == SIO_USE_SOURCE ? "standard input"
                      : endpoint->use == SIO_USE_SINK   ? "standard output"
                                                        : "-";
    *(char *)sio_uri_end_of_label(sio_uri_split(endpoint->shown.start)) = '\0';
    sio_write_text(&endpoint->strings, uri.path);
    sio_write_byte(&endpoint->strings, '\0');
}

static void sio_refuse_repeats(const SioEndpoint *endpoint)
{
    for (const char *name = NULL; (name = sio_option_after(endpoint, name));) {
        const SioOption *option = sio_find_option(endpoint->scheme, endpoint->use, sio_text_of(name));
        if (!(option && option->type == SIO_OPTION_REPEATED) && sio_option(endpoint, name) != name + strlen(name) + 1)
            sio_node_fail(endpoint->node, SIO_STATUS_USAGE,
                          "%s: the option %s= is given twice; only null= can be repeated", endpoint->label, name);
    }
}

static SioFormat sio_choose_format(const SioEndpoint *endpoint)
{
    int format = sio_option_choice(endpoint, "format");
    return format >= 0 ? (SioFormat)format : sio_default_format(endpoint->scheme, sio_text_of(endpoint->path));
}

/* A database's rows come as CSV of one dialect, so nothing about that is to be guessed. */
static void sio_imply_options(SioEndpoint *endpoint)
{
    static const char options[] = "header\0true\0delimiter\0,\0comment\0";
    if (sio_connector_traits(endpoint->scheme)->is_database && endpoint->use == SIO_USE_SOURCE)
        sio_write_literal(&endpoint->strings, options, sizeof options);
}

/* A variable in the path may bring a scheme, a user and options of its own. */
SIO_API void sio_endpoint_parse(SioEndpoint *endpoint, const SioComponent *component, SioUse use)
{
    const char *given = component->binding ? component->binding : "-", *query = sio_uri_split(given).query;
    *endpoint = (SioEndpoint){.node = component->node, .use = use};
    SioWriter expanded = {0}, plain = {0}, user = {0};
    sio_take_user(sio_text_between(given, query), &endpoint->shown, &user);
    sio_expand(component->node, &expanded, sio_text_of(endpoint->shown.start));
    sio_take_user(sio_text_of(expanded.start), &plain, &user);
    sio_write_byte(&user, '\0');
    SioUri uri = sio_uri_split(plain.start);
    sio_take_address(endpoint, component, uri);
    const char *queries[] = {user.start, uri.query, query};
    for (size_t index = 0; index < SIO_COUNT(queries); index++)
        sio_parse_query(endpoint, queries[index]);
    sio_writer_release(&expanded);
    sio_writer_release(&plain);
    sio_writer_release(&user);
    sio_imply_options(endpoint);
    endpoint->path = endpoint->strings.start;
    sio_refuse_repeats(endpoint);
    endpoint->format = sio_choose_format(endpoint);
}

SIO_API void sio_endpoint_add_defaults(SioEndpoint *endpoint, const SioWriter *options)
{
    SioWriter added = {0};
    for (size_t start = 0, size; start < options->size; start += size) {
        const char *name = options->start + start;
        size = strlen(name) + 1 + strlen(name + strlen(name) + 1) + 1;
        if (!sio_option(endpoint, name))
            sio_write_literal(&added, name, size);
    }
    sio_write_text(&endpoint->strings, sio_writer_text(&added));
    sio_writer_release(&added);
    endpoint->path = endpoint->strings.start;
    endpoint->format = sio_choose_format(endpoint);
}

SIO_API void sio_endpoint_release(SioEndpoint *endpoint)
{
    sio_writer_release(&endpoint->shown);
    sio_writer_release(&endpoint->strings);
}

SIO_API bool sio_endpoint_has_extension(const SioEndpoint *endpoint, const char *extensions)
{
    return sio_text_among(sio_path_extension(sio_text_of(endpoint->path)), extensions) >= 0;
}

SIO_API const char *sio_option_after(const SioEndpoint *endpoint, const char *name)
{
    const char *value = name ? name + strlen(name) + 1 : endpoint->path, *next = value + strlen(value) + 1;
    return next < endpoint->path + endpoint->strings.size ? next : NULL;
}

SIO_API const char *sio_option(const SioEndpoint *endpoint, const char *name)
{
    const char *found = NULL;
    for (const char *key = NULL; (key = sio_option_after(endpoint, key));)
        if (strcasecmp(key, name) == 0)
            found = key + strlen(key) + 1;
    return found;
}

SIO_API void sio_option_refuse(const SioEndpoint *endpoint, const char *name, const char *reason)
{
    sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: bad value for %s=; %s", endpoint->label, name, reason);
}

SIO_API int sio_option_among(const SioEndpoint *endpoint, const char *name, const char *choices)
{
    const char *value = sio_option(endpoint, name);
    int place = value ? sio_text_among(sio_text_of(value), choices) : -1;
    char hint[SIO_QUOTE_SIZE];
    if (value && place < 0)
        sio_option_refuse(endpoint, name, sio_suggest(hint, sio_text_of(value), choices));
    return place;
}

SIO_API int sio_option_choice(const SioEndpoint *endpoint, const char *name)
{
    const SioOption *option = sio_find_option(endpoint->scheme, endpoint->use, sio_text_of(name));
    return option ? sio_option_among(endpoint, name, option->choices) : -1;
}

SIO_API int sio_option_switch(const SioEndpoint *endpoint, const char *name)
{
    return sio_option_among(endpoint, name, "false true ");
}

SIO_API int64_t sio_option_duration(const SioEndpoint *endpoint, const char *name)
{
    const char *value = sio_option(endpoint, name);
    int64_t duration = -1;
    if (value && !sio_parse_duration(sio_text_of(value), &duration))
        sio_option_refuse(endpoint, name, "give a duration, such as 500ms, 30s or 1h");
    return duration;
}

SIO_API int64_t sio_option_integer(const SioEndpoint *endpoint, const char *name, int64_t least, int64_t most)
{
    const char *value = sio_option(endpoint, name);
    int64_t number = -1;
    if (value && (!sio_text_to_int(sio_text_of(value), &number) || number < least || number > most)) {
        char reason[SIO_QUOTE_SIZE];
        snprintf(reason, sizeof reason, "give a whole number from %lld to %lld", (long long)least, (long long)most);
        sio_option_refuse(endpoint, name, reason);
        return -1;
    }
    return number;
}

SIO_API bool sio_list_next(const char **list, SioSlice *item)
{
    if (!*list || !**list)
        return false;
    const char *end = strchrnul(*list, ',');
    *item = sio_text_trim(sio_text_between(*list, end));
    *list = end + (*end == ',');
    return true;
}

SIO_API const char *sio_option_or_variable(const SioEndpoint *endpoint, const char *name)
{
    char variable[SIO_QUOTE_SIZE];
    snprintf(variable, sizeof variable, "SIO_%s_%s", sio_connector_traits(endpoint->scheme)->name, name);
    for (char *next = variable; *next; next++)
        *next = (char)(sio_is_letter(*next) ? sio_to_lower(*next) - 'a' + 'A' : *next);
    const char *value = sio_option(endpoint, name) ? sio_option(endpoint, name) : getenv(variable);
    return value && *value ? value : NULL;
}

SIO_API char sio_option_delimiter(const SioEndpoint *endpoint)
{
    const char *value = sio_option(endpoint, "delimiter");
    if (!value)
        return '\0';
    if (sio_text_among(sio_text_of(value), "tab \\t ") >= 0)
        return '\t';
    if (strlen(value) != 1 || strchr("\"\r\n", *value) || sio_is_digit(*value) || *value & 0x80)
        sio_option_refuse(endpoint, "delimiter", "give one character, such as `;`, `%20` or `tab`");
    return *value;
}

SIO_API char sio_option_decimal(const SioEndpoint *endpoint)
{
    return "\0.,"[sio_option_choice(endpoint, "decimal") + 1];
}

SIO_API char sio_written_delimiter(const SioEndpoint *endpoint)
{
    char given = sio_option_delimiter(endpoint);
    return (char)(given                                              ? given
                  : sio_endpoint_has_extension(endpoint, "tsv tab ") ? '\t'
                  : sio_option_decimal(endpoint) == ','              ? ';'
                                                                     : ',');
}

SIO_API void sio_endpoint_describe(const SioEndpoint *endpoint, SioComponent *component)
{
    const char *address = endpoint->label;
    while (strncmp(address, "./", 2) == 0)
        address += 2;
    sio_put_trait(&component->traits, SIO_TRAIT_ADDRESS, sio_text_of(address));
    char format[SIO_QUOTE_SIZE]; /* Rows that wait for a table or a set of files are kept in forms of their own. */
    snprintf(format, sizeof format, "%s%s", sio_endpoint_format(endpoint)->name,
             sio_connector_traits(endpoint->scheme)->is_database ? " table"
             : sio_endpoint_is_file_set(endpoint)                ? " files"
                                                                 : "");
    sio_put_trait(&component->traits, SIO_TRAIT_FORMAT, sio_text_of(format));
    if (sio_endpoint_format(endpoint)->has_header && endpoint->use == SIO_USE_SINK &&
        !sio_connector_traits(endpoint->scheme)->is_database)
        sio_put_hash_trait(&component->traits, SIO_TRAIT_DIALECT,
                           (unsigned char)sio_written_delimiter(endpoint) * 2U + (sio_option_decimal(endpoint) == ','));
}
