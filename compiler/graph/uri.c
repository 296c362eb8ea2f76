#include "compiler/graph/uri.h"

#include <ctype.h>
#include <pthread.h>
#include <string.h>

#include "runtime/connectors/driver.h"
#include "runtime/connectors/kafka/kafka.h"
#include "runtime/connectors/mqtt/mqtt.h"
#include "runtime/connectors/tcp.h"
#include "runtime/core/text.h"
#include "runtime/io/connector.h"

static void add_any_driver(SioNode *node)
{
    sio_add_driver(node, "", true, NULL, NULL, NULL);
}

static const struct {
    const char *name;
    void (*add)(SioNode *node);
} connectors[] = {{"tcp", sio_add_tcp}, {"mqtt", sio_add_mqtt}, {"kafka", sio_add_kafka}, {"driver", add_any_driver}};

static const SioConnector *descriptions[COUNT_OF(connectors)];

/* A connector describes itself only by offering itself to a node. This one never runs, and is kept to the end. */
static void gather_descriptions(void)
{
    static SioNode scratch;
    for (size_t i = 0; i < COUNT_OF(connectors); i++) {
        connectors[i].add(&scratch);
        descriptions[i] = scratch.registrations->connector;
    }
}

const SioConnector *connector_at(size_t index)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, gather_descriptions);
    return index < COUNT_OF(connectors) ? descriptions[index] : NULL;
}

size_t uri_scheme_size(const char *uri)
{
    size_t size = strcspn(uri, ":/?");
    return text_starts_with(uri + size, "://") ? size : 0;
}

/* Past the last, if there is none. */
static size_t connector_index(const char *uri)
{
    SioSlice scheme = uri ? sio_text_between(uri, uri + uri_scheme_size(uri)) : (SioSlice){0};
    size_t index = 0;
    while (connector_at(index) && sio_text_among(scheme, connector_at(index)->schemes) < 0)
        index++;
    return index;
}

const SioConnector *connector_for(const char *uri)
{
    return connector_at(connector_index(uri));
}

const char *uri_connector(const char *uri)
{
    size_t index = connector_index(uri);
    return index < COUNT_OF(connectors) ? connectors[index].name : NULL;
}

const char *uri_driver(Arena *arena, const char *uri)
{
    const char *connector = uri_connector(uri);
    if (!connector || strcmp(connector, "driver") != 0)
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
        bool is_escape = *next == '%' && end - next > 2 && sio_hex_digit(next[1]) >= 0 && sio_hex_digit(next[2]) >= 0;
        int code = is_escape ? sio_hex_digit(next[1]) * 16 + sio_hex_digit(next[2]) : 0;
        text_repeat(&text, (char)(code ? code : *next), 1);
        next += code ? 2 : 0;
    }
    return text_string(&text);
}
