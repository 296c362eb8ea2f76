#include "runtime/io/uri.h"

#include "runtime/core/text.h"
#include "runtime/io/extensions.h"

#include <strings.h>

/* Whether the text before the first `/` or `?` can be a host, or a list of them. */
static bool sio_may_be_host(const char *start, const char *end)
{
    const char *colon = memrchr(start, ':', (size_t)(end - start));
    if (!colon || *start == '[' || strncmp(colon, ":${", 3) == 0)
        return true;
    const char *after_port = colon + 1 + strspn(colon + 1, "0123456789");
    return after_port == end || *after_port == ',';
}

/* Generated passwords often hold a `/`. One that was not encoded is still found, unless it looks like a port. */
SIO_API SioSlice sio_find_user(const char *authority)
{
    const char *end = authority + strcspn(authority, "/?"), *at = strchr(authority, '@');
    const char *hash = memchr(authority, '#', (size_t)(end - authority));
    if (hash && at > hash && memchr(hash, '=', (size_t)(at - hash)))
        end = hash; /* Those are the options of a URL. */
    if (!at || (at > end && sio_may_be_host(authority, end)))
        return (SioSlice){0};
    return sio_text_between(authority, memrchr(at, '@', strcspn(at, "/?#")));
}

SIO_API SioUri sio_uri_split(const char *text)
{
    SioUri uri = {.scheme = sio_slice_literal(text, (int64_t)strcspn(text, ":/?"))};
    if (strncmp(text + uri.scheme.length, "://", strlen("://")) == 0) {
        text += (size_t)uri.scheme.length + strlen("://");
        uri.user = sio_find_user(text);
        text += uri.user.start ? uri.user.length + 1 : 0;
    } else {
        uri.scheme.length = 0;
    }
    SioConnectorId connector = sio_connector_of_scheme(uri.scheme);
    uri.mark = connector < SIO_CONNECTOR_COUNT && sio_connector_traits(connector)->is_url ? '#' : '?';
    uri.query = strchrnul(text, uri.mark);
    uri.path = sio_text_between(text, uri.query);
    return uri;
}

SIO_API const char *sio_uri_end_of_label(SioUri uri)
{
    return uri.mark == '#' ? uri.path.start + strcspn(uri.path.start, "/?#") : uri.query;
}

SIO_API bool sio_uri_is_standard(SioUri uri)
{
    return uri.scheme.length == 0 && sio_text_equal(uri.path, sio_text_of("-"));
}

SIO_API bool sio_uri_next_option(const char **query, SioUriOption *option)
{
    while (**query) {
        const char *start = *query + 1, *equals = start + strcspn(start, "=&");
        *query = strchrnul(start, '&');
        *option = (SioUriOption){sio_text_between(start, equals),
                                 *equals == '=' ? sio_text_between(equals + 1, *query) : (SioSlice){0}};
        if (*query > start)
            return true;
    }
    return false;
}

SIO_API SioUriOption sio_uri_option(const char *text, const char *name)
{
    SioUriOption option;
    for (const char *query = sio_uri_split(text).query; sio_uri_next_option(&query, &option);)
        if ((size_t)option.name.length == strlen(name) && strncasecmp(option.name.start, name, strlen(name)) == 0)
            return option;
    return (SioUriOption){0};
}

SIO_API int sio_uri_escape(const char *next, const char *end)
{
    bool is_escape = end - next > 2 && *next == '%' && sio_hex_digit(next[1]) >= 0 && sio_hex_digit(next[2]) >= 0;
    return is_escape ? sio_hex_digit(next[1]) * 16 + sio_hex_digit(next[2]) : 0;
}
