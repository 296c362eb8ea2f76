#include "runtime/io/endpoint.h"

#include "runtime/core/calendar.h"
#include "runtime/core/text.h"
#include "runtime/file/serial.h"
#include "runtime/io/connector.h"
#include "runtime/node/log.h"
#include "runtime/node/secret.h"
#include "runtime/upgrade/identity.h"

#include <stdio.h>
#include <stdlib.h>

enum { SIO_OPTIONS_SIZE = 512 };

typedef enum { SIO_ESCAPES_NONE, SIO_ESCAPES_ALL, SIO_ESCAPES_BESIDE_TIME_FORMAT } SioEscapes;

/* In a time format `%d0` is a field and a digit. No field's letter is a digit, or starts a UTF-8 character. */
static bool sio_is_escape(const char *next, const char *end, SioEscapes escapes, const SioWriter *before)
{
    if (escapes == SIO_ESCAPES_NONE || end - next < 3 || *next != '%' || sio_hex_digit(next[1]) < 0 ||
        sio_hex_digit(next[2]) < 0)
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
        int code = sio_is_escape(next, end, escapes, writer) ? sio_hex_digit(next[1]) * 16 + sio_hex_digit(next[2]) : 0;
        sio_write_byte(writer, (char)(code ? code : *next));
        next += code ? 3 : 1;
    }
    sio_write_byte(writer, '\0');
}

SIO_API void sio_expand(SioNode *node, SioWriter *writer, SioSlice text)
{
    sio_decode_piece(node, writer, text, SIO_ESCAPES_NONE);
}

static void sio_parse_query(SioEndpoint *endpoint, const char *query, const char *known)
{
    for (const char *end = query; *end; query = end) {
        end = strchrnul(++query, '&');
        SioSlice name = sio_slice_literal(query, (int64_t)strcspn(query, "=&"));
        const char *equals = query + name.length;
        char hint[SIO_QUOTE_SIZE];
        if (query == end)
            continue;
        bool is_passed_on = SIO_IF_HELD(connector_registry, endpoint->connector) &&
                            endpoint->connector->takes_dotted_options && memchr(name.start, '.', (size_t)name.length);
        if (!is_passed_on && sio_text_among(name, known) < 0)
            sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: unknown option `%.*s`; %s", endpoint->label,
                          (int)name.length, query, sio_suggest(hint, name, known));
        sio_expand(endpoint->node, &endpoint->strings, name);
        sio_decode_piece(endpoint->node, &endpoint->strings,
                         equals < end ? sio_text_between(equals + 1, end) : sio_text_of("true"),
                         sio_text_among(name, "time_format ") == 0 ? SIO_ESCAPES_BESIDE_TIME_FORMAT : SIO_ESCAPES_ALL);
    }
}

static SioSlice sio_user_of(const char *uri)
{
    const char *colon = uri + strcspn(uri, ":/?");
    return strncmp(colon, "://", 3) == 0 ? sio_find_user(colon + 3) : (SioSlice){0};
}

/* Moves any USER:PASSWORD@ out of a URI, and gives the rest of it. */
static void sio_take_user(SioSlice uri, SioWriter *rest, SioWriter *query)
{
    SioSlice user = sio_user_of(uri.start);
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

/* Gives what follows the scheme. */
static const char *sio_find_connector(SioEndpoint *endpoint, const SioComponent *component, const char *uri)
{
    SioSlice scheme = sio_slice_literal(uri, (int64_t)strcspn(uri, ":/?"));
    if (strncmp(uri + scheme.length, "://", 3) != 0)
        return uri;
    const SioRegistration *registration = sio_connector_find(component->node, scheme, NULL);
    int known = sio_text_among(scheme, "file tcp kafka mqtt mqtts "), length = (int)scheme.length;
    if (registration) {
        endpoint->connector = registration->connector;
        endpoint->is_secure = sio_text_among(scheme, registration->connector->schemes) > 0;
    } else if (known != 0) {
        sio_node_fail(component->node, SIO_STATUS_USAGE, "`%s`: there is no connector for %.*s:// %s", component->name,
                      length, uri,
                      known > 0 || sio_text_among(scheme, "driver ") == 0
                          ? "in this node; give `sio build` such a URI, or list it in the node's `connectors`"
                          : "URIs; give a path, -, tcp://, mqtt://, mqtts://, kafka:// or driver://");
    }
    return uri + length + strlen("://");
}

static void sio_refuse_repeats(const SioEndpoint *endpoint)
{
    for (const char *name = NULL; (name = sio_option_after(endpoint, name));)
        if (strcasecmp(name, "null") != 0 && sio_option(endpoint, name) != name + strlen(name) + 1)
            sio_node_fail(endpoint->node, SIO_STATUS_USAGE,
                          "%s: the option %s= is given twice; only null= can be repeated", endpoint->label, name);
}

/* A topic's name is no guide. */
static SioFormat sio_choose_format(const SioEndpoint *endpoint)
{
    int format = sio_option_choice(endpoint, "format", SIO_FORMAT_NAMES);
    return format >= 0                                            ? (SioFormat)format
           : endpoint->connector                                  ? SIO_FORMAT_JSONL
           : sio_endpoint_has_extension(endpoint, "csv tsv tab ") ? SIO_FORMAT_CSV
           : sio_endpoint_has_extension(endpoint, "lines ")       ? SIO_FORMAT_LINES
           : sio_endpoint_has_extension(endpoint, "raw ")         ? SIO_FORMAT_RAW
                                                                  : SIO_FORMAT_JSONL;
}

SIO_API const char *sio_find_query(const char *uri)
{
    SioSlice user = sio_user_of(uri);
    return strchrnul(user.start ? user.start + user.length : uri, '?');
}

SIO_API const char *sio_own_options(const SioConnector *connector, bool reads)
{
    return connector ? connector->options : reads ? "follow " SIO_SERIAL_OPTIONS : "append " SIO_SERIAL_OPTIONS;
}

/* A variable in the path may bring a scheme, a user and options of its own. */
SIO_API void sio_endpoint_parse(SioEndpoint *endpoint, const SioComponent *component, const char *known,
                                const char *standard)
{
    const char *uri = component->binding ? component->binding : "-", *query = sio_find_query(uri);
    *endpoint = (SioEndpoint){.node = component->node};
    SioWriter expanded = {0}, plain = {0}, user = {0};
    sio_take_user(sio_text_between(uri, query), &endpoint->shown, &user);
    sio_expand(component->node, &expanded, sio_text_of(endpoint->shown.start));
    sio_take_user(sio_text_of(expanded.start), &plain, &user);
    sio_write_byte(&user, '\0');
    const char *path = sio_find_connector(endpoint, component, plain.start), *path_end = strchrnul(path, '?');
    const SioConnector *connector = SIO_IF_HELD(connector_registry, endpoint->connector);
    endpoint->is_standard = !connector && *path == '-' && path_end == path + 1;
    endpoint->label = endpoint->is_standard ? standard : endpoint->shown.start;
    sio_write_text(&endpoint->strings, sio_text_between(path, path_end));
    sio_write_byte(&endpoint->strings, '\0');

    char options[SIO_OPTIONS_SIZE];
    snprintf(options, sizeof options, "%s%s", known, sio_own_options(connector, component->input));
    const char *queries[] = {user.start, path_end, query};
    for (size_t index = 0; index < SIO_COUNT(queries); index++)
        sio_parse_query(endpoint, queries[index], options);
    sio_writer_release(&expanded);
    sio_writer_release(&plain);
    sio_writer_release(&user);
    endpoint->path = endpoint->strings.start;
    sio_refuse_repeats(endpoint);
    endpoint->format = sio_choose_format(endpoint);
}

SIO_API void sio_endpoint_release(SioEndpoint *endpoint)
{
    sio_writer_release(&endpoint->shown);
    sio_writer_release(&endpoint->strings);
}

SIO_API bool sio_endpoint_has_extension(const SioEndpoint *endpoint, const char *extensions)
{
    const char *dot = strrchr(endpoint->path, '.');
    return dot && sio_text_among(sio_text_of(dot + 1), extensions) >= 0;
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

SIO_API int sio_option_choice(const SioEndpoint *endpoint, const char *name, const char *choices)
{
    const char *value = sio_option(endpoint, name);
    int place = value ? sio_text_among(sio_text_of(value), choices) : -1;
    char hint[SIO_QUOTE_SIZE];
    if (value && place < 0)
        sio_option_refuse(endpoint, name, sio_suggest(hint, sio_text_of(value), choices));
    return place;
}

SIO_API int sio_option_switch(const SioEndpoint *endpoint, const char *name)
{
    return sio_option_choice(endpoint, name, "false true ");
}

SIO_API int64_t sio_option_duration(const SioEndpoint *endpoint, const char *name)
{
    const char *value = sio_option(endpoint, name);
    int64_t duration = -1;
    if (value && !sio_parse_duration(sio_text_of(value), &duration))
        sio_option_refuse(endpoint, name, "give a duration, such as 500ms, 30s or 1h");
    return duration;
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
    return "\0.,"[sio_option_choice(endpoint, "decimal", ". , ") + 1];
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
    const char *address = endpoint->label, *formats = SIO_FORMAT_NAMES;
    while (strncmp(address, "./", 2) == 0)
        address += 2;
    for (SioFormat format = 0; format < endpoint->format; format++)
        sio_set_take(&formats);
    sio_put_trait(&component->traits, SIO_TRAIT_ADDRESS, sio_text_of(address));
    sio_put_trait(&component->traits, SIO_TRAIT_FORMAT, sio_set_take(&formats));
    if (endpoint->format == SIO_FORMAT_CSV && !component->input)
        sio_put_hash_trait(&component->traits, SIO_TRAIT_DIALECT,
                           (unsigned char)sio_written_delimiter(endpoint) * 2U + (sio_option_decimal(endpoint) == ','));
}
