#include "runtime/io/secret.h"

#include "runtime/core/text.h"
#include "runtime/io/uri.h"

#include <stdio.h>
#include <stdlib.h>

/* A percent-encoded name is a mistake, but its value must still be hidden. */
SIO_API bool sio_names_secret(SioSlice name)
{
    char ending[sizeof "oauthbearer.config"], *end = ending + sizeof ending, *start = end;
    for (const char *next = name.start + name.length; next > name.start && start > ending;) {
        bool is_escape =
            next - name.start >= 3 && next[-3] == '%' && sio_hex_digit(next[-2]) >= 0 && sio_hex_digit(next[-1]) >= 0;
        *--start = (char)(is_escape ? sio_hex_digit(next[-2]) * 16 + sio_hex_digit(next[-1]) : next[-1]);
        next -= is_escape ? 3 : 1;
        if (sio_text_among(sio_text_between(start, end),
                           "password passphrase secret key.pem jaas.config oauthbearer.config token authorization "
                           "cookie apikey api-key api_key ") >= 0)
            return true;
    }
    return false;
}

/* The end of the ${VAR} that starts there, or NULL. */
static const char *sio_skip_variable(const char *start, const char *end)
{
    const char *close = strncmp(start, "${", 2) == 0 ? memchr(start, '}', (size_t)(end - start)) : NULL;
    return close ? close + 1 : NULL;
}

static SioSlice sio_first_spelt_out(SioSlice password, const char *from)
{
    const char *start = password.start > from ? password.start : from, *end = password.start + password.length;
    while (start < end && sio_skip_variable(start, end))
        start = sio_skip_variable(start, end);
    const char *stop = start;
    while (stop < end && !sio_skip_variable(stop, end))
        stop++;
    return sio_text_between(start, stop);
}

/* In `Bearer ${TOKEN}` the first word is no secret. */
static const char *sio_skip_scheme_of_credentials(const char *value)
{
    const char *end = value;
    while (sio_is_letter(*end))
        end++;
    size_t space = *end == ' ' ? 1 : strncmp(end, "%20", 3) == 0 ? 3 : 0;
    return space && sio_text_among(sio_text_between(value, end), "Bearer Basic Token ApiKey ") >= 0 ? end + space
                                                                                                    : value;
}

/* The password that the `://`, `?`, `#` or `&` there brings in. The start is NULL if there is none. */
static SioSlice sio_password_at(const char *mark, const char *options)
{
    if (*mark == ':') {
        SioSlice user = strncmp(mark, "://", 3) == 0 ? sio_find_user(mark + 3) : (SioSlice){0};
        const char *colon = user.start ? memchr(user.start, ':', (size_t)user.length) : NULL;
        return colon ? sio_text_between(colon + 1, user.start + user.length) : (SioSlice){0};
    }
    const char *equals = mark + 1 + strcspn(mark + 1, "=&#");
    if (*equals != '=' || !sio_names_secret(sio_text_between(mark + 1, equals)))
        return (SioSlice){0};
    const char *value = sio_skip_scheme_of_credentials(equals + 1);
    return sio_slice_literal(value, (int64_t)strcspn(value, mark < options ? "&#" : "&"));
}

SIO_API SioSlice sio_next_secret(const char *text, const char *from)
{
    const char *options = sio_uri_split(text).query;
    for (const char *mark = text; (mark = strpbrk(mark, ":?&#")); mark++) {
        SioSlice password = sio_password_at(mark, options);
        if (password.start && (password = sio_first_spelt_out(password, from)).length > 0)
            return password;
    }
    return (SioSlice){0};
}

SIO_API void sio_hide_secrets(char *text)
{
    for (SioSlice secret = {.start = text}; (secret = sio_next_secret(text, secret.start + secret.length)).length > 0;)
        memset(text + (secret.start - text), '*', (size_t)secret.length);
}

SIO_API void sio_hide_variables(char *message, const char *uri)
{
    enum { SHORTEST_SECRET = 4, LONGEST_NAME = 200 };
    for (const char *end; (uri = strstr(uri, "${")) && (end = strchr(uri, '}')); uri = end) {
        char name[LONGEST_NAME];
        snprintf(name, sizeof name, "%.*s", (int)(end - uri - 2), uri + 2);
        const char *value = getenv(name);
        size_t size = value ? strlen(value) : 0;
        for (char *found = message; size >= SHORTEST_SECRET && (found = strstr(found, value)); found += size)
            memset(found, '*', size);
    }
}
