#include "compiler/graph/uri.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "runtime/core/text.h"
#include "runtime/posix/system.h"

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

const char *uri_without_options(Arena *arena, const char *uri)
{
    return arena_string(arena, uri, (size_t)(sio_uri_split(uri).query - uri));
}

const char *uri_with_option(Arena *arena, const char *uri, const char *option)
{
    SioUri parts = sio_uri_split(uri);
    return arena_format(arena, "%s%c%s", uri, *parts.query ? '&' : parts.mark, option);
}

const char *uri_dropping(Arena *arena, const char *uri, const char *names)
{
    const char *kept = uri_without_options(arena, uri), *query = sio_uri_split(uri).query;
    for (SioUriOption option; sio_uri_next_option(&query, &option);)
        if (sio_text_among(option.name, names) < 0)
            kept = uri_with_option(arena, kept,
                                   arena_string(arena, option.name.start, (size_t)(query - option.name.start)));
    return kept;
}

const char *uri_with_reading_options(Arena *arena, const char *uri, const char *other)
{
    const char *own = uri, *query = sio_uri_split(other).query;
    for (SioUriOption option; sio_uri_next_option(&query, &option);) {
        const SioOption *known = sio_find_option(SIO_CONNECTOR_recording, SIO_USE_SOURCE, option.name);
        if (known && known->type != SIO_OPTION_WRITTEN_FILE && !sio_uri_option(own, known->name).name.start)
            uri = uri_with_option(arena, uri,
                                  arena_string(arena, option.name.start, (size_t)(query - option.name.start)));
    }
    return uri;
}

/* A variable may hold the scheme, which decides what must be changed. */
static const char *with_scheme_shown(Arena *arena, const char *uri)
{
    const char *close = text_starts_with(uri, "${") ? strchr(uri, '}') : NULL;
    const char *value = close ? getenv(arena_string(arena, uri + 2, (size_t)(close - uri - 2))) : NULL;
    if (!value || !strstr(value, "://"))
        return uri;
    SioUri parts = sio_uri_split(value);
    return close[1] == parts.mark ? uri_with_option(arena, value, close + 2)
                                  : arena_format(arena, "%s%s", value, close + 1);
}

/* A member of a shared subscription would take messages away from the others. */
static const char *without_share(Arena *arena, const char *uri)
{
    const char *topic = strchr(sio_uri_split(uri).path.start, '/');
    const char *rest = topic && text_starts_with(topic, "/$share/") ? strchr(topic + strlen("/$share/"), '/') : NULL;
    return rest ? arena_format(arena, "%.*s%s", (int)(topic - uri), uri, rest) : uri;
}

const char *uri_for_onlooker(Arena *arena, const char *given)
{
    const char *uri = uri_dropping(arena, with_scheme_shown(arena, given),
                                   "rejects client_id session will_topic will birth "
                                   "will_retain group group.id group.instance.id ");
    const char *name =
        arena_format(arena, "sio-onlooker-%x-%x", (unsigned)getpid(), (unsigned)sio_steady_time() & 0xFFFFFU);
    if (uri_connector(uri) == SIO_CONNECTOR_mqtt)
        return uri_with_option(arena, without_share(arena, uri),
                               arena_format(arena, "session=false&client_id=%s", name));
    if (uri_connector(uri) == SIO_CONNECTOR_kafka)
        return uri_with_option(arena, uri, arena_format(arena, "group=%s", name));
    return uri;
}
