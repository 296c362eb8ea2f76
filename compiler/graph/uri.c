#include "compiler/graph/uri.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#include "runtime/core/text.h"

SioConnectorId uri_connector(const char *uri)
{
    return sio_connector_of_scheme(uri ? sio_uri_split(uri).scheme : (SioSlice){0});
}

bool uri_is_live(const char *uri)
{
    return uri && (uri_connector(uri) != uri_connector(NULL) || strstr(uri, "follow=true") ||
                   text_starts_with(uri, "/dev/tty") || text_starts_with(uri, "/dev/serial"));
}

bool uri_is_recording(const char *uri)
{
    return uri && sio_connector_of_path(uri_connector(uri), SIO_USE_SOURCE, sio_uri_split(uri).path) ==
                      SIO_CONNECTOR_recording;
}

bool uri_is_broker(const char *uri)
{
    SioConnectorId connector = uri_connector(uri);
    return connector < SIO_CONNECTOR_COUNT && sio_connector_traits(connector)->topic_separator;
}

SioFormat uri_format(const char *uri)
{
    SioSlice name = sio_uri_option(uri, "format").value;
    for (SioFormat format = 0; name.start && format < SIO_FORMAT_COUNT; format++)
        if (strlen(sio_format_traits(format)->name) == (size_t)name.length &&
            strncasecmp(sio_format_traits(format)->name, name.start, (size_t)name.length) == 0)
            return format;
    SioConnectorId connector = uri_connector(uri);
    return connector == SIO_CONNECTOR_COUNT ? SIO_FORMAT_JSONL : sio_default_format(connector, sio_uri_split(uri).path);
}

SioSlice uri_local_path(const char *uri)
{
    SioUri parts = sio_uri_split(uri);
    SioConnectorId connector = uri_connector(uri);
    const SioConnectorTraits *traits = connector < SIO_CONNECTOR_COUNT ? sio_connector_traits(connector) : NULL;
    bool is_local = connector == SIO_CONNECTOR_file
                        ? !sio_uri_is_standard(parts)
                        : traits && (traits->has_path || (traits->has_serial_path && *parts.path.start == '/'));
    return is_local ? parts.path : (SioSlice){0};
}

const char *connector_header(SioConnectorId connector)
{
    static const char *const headers[SIO_CONNECTOR_COUNT + 1] = {
#define MODULE(header) header
#define NO_MODULE NULL
#define CONNECTOR(name, schemes, module, ...) module,
#include "runtime/io/connectors.def"
    };
    return headers[connector];
}

const char *uri_driver(Arena *arena, const char *uri)
{
    if (uri_connector(uri) != SIO_CONNECTOR_driver)
        return NULL;
    const char *name = uri + strlen("driver://");
    size_t size = 0;
    while (isalnum((unsigned char)name[size]) || name[size] == '_')
        size++;
    return size > 0 && !isdigit((unsigned char)*name) && strchr("/?", name[size]) ? arena_string(arena, name, size)
                                                                                  : NULL;
}

const char *uri_for_instance(Arena *arena, const char *uri, const char *instance)
{
    const char *variable = strstr(uri, INSTANCE_VARIABLE);
    return variable ? arena_format(arena, "%.*s%s%s", (int)(variable - uri), uri, instance,
                                   uri_for_instance(arena, variable + strlen(INSTANCE_VARIABLE), instance))
                    : uri;
}

/* A `%` is literal unless two hexadecimal digits follow it. */
void uri_append_encoded(Text *text, const char *value)
{
    for (const unsigned char *byte = (const unsigned char *)value; *byte; byte++) {
        if (*byte <= ' ' || *byte == '&' || (*byte == '%' && isxdigit(byte[1]) && isxdigit(byte[2])))
            text_format(text, "%%%02X", *byte);
        else
            text_append_bytes(text, (const char *)byte, 1);
    }
}

const char *uri_decoded(Arena *arena, const char *value, size_t size)
{
    Text text = {.arena = arena};
    for (const char *next = value, *end = value + size; next < end; next++) {
        int code = sio_uri_escape(next, end);
        text_repeat(&text, (char)(code ? code : *next), 1);
        next += code ? 2 : 0;
    }
    return text_string(&text);
}

const char *uri_for_onlooker(Arena *arena, const char *uri)
{
    SioUri parts = sio_uri_split(uri);
    Text options = {.arena = arena};
    const char *query = parts.query;
    const char *left_out = "client_id session will_topic will birth will_retain group group.id client.id rejects ";
    for (SioUriOption option; sio_uri_next_option(&query, &option);)
        if (sio_text_among(option.name, left_out) < 0)
            text_format(&options, "&%.*s", (int)(query - option.name.start), option.name.start);
    text_append(&options, uri_connector(uri) == SIO_CONNECTOR_mqtt ? "&session=false" : "");
    const char *base = uri_without_options(arena, uri);
    return options.size ? arena_format(arena, "%s%c%s", base, parts.mark, text_string(&options) + 1) : base;
}

const char *uri_without_options(Arena *arena, const char *uri)
{
    return arena_string(arena, uri, (size_t)(sio_uri_split(uri).query - uri));
}
