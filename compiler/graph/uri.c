#include "compiler/graph/uri.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

const char *uri_connector(const char *uri)
{
    static const char *const schemes[][2] = {
        {"tcp://", "tcp"}, {"mqtt://", "mqtt"}, {"mqtts://", "mqtt"}, {"kafka://", "kafka"}, {"driver://", "driver"}};
    for (size_t i = 0; uri && i < COUNT_OF(schemes); i++)
        if (strncasecmp(uri, schemes[i][0], strlen(schemes[i][0])) == 0)
            return schemes[i][1];
    return NULL;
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

bool uri_shows_password(const char *uri)
{
    if (!uri_connector(uri))
        return false;
    const char *host = strstr(uri, "://") + strlen("://"), *at = memrchr(host, '@', strcspn(host, "/?"));
    const char *colon = at ? memchr(host, ':', (size_t)(at - host)) : NULL;
    bool is_shown = colon && colon[1] != '$';
    for (const char *option = uri; (option = strstr(option, "password=")); option++)
        is_shown |= option[strlen("password=")] != '$';
    return is_shown;
}
