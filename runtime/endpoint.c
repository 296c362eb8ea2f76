#include "runtime/endpoint.h"

#include "runtime/calendar.h"
#include "runtime/report.h"
#include "runtime/text.h"

#include <stdio.h>
#include <stdlib.h>

typedef enum { SIO_ESCAPES_NONE, SIO_ESCAPES_ALL, SIO_ESCAPES_BESIDE_TIME_FORMAT } SioEscapes;

/* In a time format `%d0` is a field and a digit. No field's letter is a digit, or starts a UTF-8 character. */
static bool sio_is_escape(const char *next, const char *end, SioEscapes escapes, const SioWriter *before)
{
    if (escapes == SIO_ESCAPES_NONE || end - next < 3 || *next != '%' || sio_hex_digit(next[1]) < 0 ||
        sio_hex_digit(next[2]) < 0)
        return false;
    return escapes == SIO_ESCAPES_ALL || strchr("0123456789CDE", next[1]) || before->start[before->size - 1] & 0x80;
}

static SIO_COLD void sio_decode_piece(SioNode *node, SioWriter *writer, SioSlice text, SioEscapes escapes)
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

static SIO_COLD void sio_parse_query(SioEndpoint *endpoint, const char *query, const char *known)
{
    for (const char *end = query; *end; query = end) {
        end = strchrnul(++query, '&');
        SioSlice name = sio_slice_literal(query, (int64_t)strcspn(query, "=&"));
        const char *equals = query + name.length;
        char hint[SIO_QUOTE_SIZE];
        if (query == end)
            continue;
        if (sio_text_among(name, known) < 0)
            sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: unknown option `%.*s`; %s", endpoint->label,
                          (int)name.length, query, sio_suggest(hint, name, known));
        sio_expand(endpoint->node, &endpoint->strings, name);
        sio_decode_piece(endpoint->node, &endpoint->strings,
                         equals < end ? sio_text_between(equals + 1, end) : sio_text_of("true"),
                         sio_text_among(name, "time_format ") == 0 ? SIO_ESCAPES_BESIDE_TIME_FORMAT : SIO_ESCAPES_ALL);
    }
}

SIO_API SIO_COLD void sio_endpoint_parse(SioEndpoint *endpoint, const SioPart *part, const char *known,
                                         const char *standard)
{
    const char *uri = part->binding ? part->binding : "-", *query = strchrnul(uri, '?');
    *endpoint = (SioEndpoint){.node = part->node};
    sio_write_text(&endpoint->shown, sio_text_between(uri, query));
    sio_write_byte(&endpoint->shown, '\0');

    /* A variable in the path may bring options of its own. */
    SioWriter expanded = {0};
    sio_expand(part->node, &expanded, sio_text_between(uri, query));
    const char *path = expanded.start + (strncmp(expanded.start, "file://", 7) == 0 ? 7 : 0);
    const char *path_end = strchrnul(path, '?');
    endpoint->is_standard = *path == '-' && path_end == path + 1;
    endpoint->label = endpoint->is_standard ? standard : endpoint->shown.start;
    int scheme = (int)strcspn(path, ":/");
    if (strncmp(path + scheme, "://", 3) == 0)
        sio_node_fail(part->node, SIO_STATUS_USAGE, "`%s`: there is no connector for %.*s://; give a path, or -",
                      part->name, scheme, path);
    sio_write_text(&endpoint->strings, sio_text_between(path, path_end));
    sio_write_byte(&endpoint->strings, '\0');
    sio_parse_query(endpoint, path_end, known);
    sio_parse_query(endpoint, query, known);
    sio_writer_release(&expanded);

    endpoint->path = endpoint->strings.start;
    int format = sio_option_choice(endpoint, "format", "csv jsonl lines raw ");
    endpoint->format = format >= 0                                            ? (SioFormat)format
                       : sio_endpoint_has_extension(endpoint, "csv tsv tab ") ? SIO_FORMAT_CSV
                       : sio_endpoint_has_extension(endpoint, "lines ")       ? SIO_FORMAT_LINES
                       : sio_endpoint_has_extension(endpoint, "raw ")         ? SIO_FORMAT_RAW
                                                                              : SIO_FORMAT_JSONL;
}

SIO_API void sio_endpoint_release(SioEndpoint *endpoint)
{
    sio_writer_release(&endpoint->shown);
    sio_writer_release(&endpoint->strings);
}

SIO_API SIO_COLD bool sio_endpoint_has_extension(const SioEndpoint *endpoint, const char *extensions)
{
    const char *dot = strrchr(endpoint->path, '.');
    return dot && sio_text_among(sio_text_of(dot + 1), extensions) >= 0;
}

SIO_API SIO_COLD const char *sio_option(const SioEndpoint *endpoint, const char *name)
{
    const char *found = NULL, *value = endpoint->path, *key;
    while ((key = value + strlen(value) + 1) < endpoint->path + endpoint->strings.size) {
        value = key + strlen(key) + 1;
        if (strcasecmp(key, name) == 0)
            found = value;
    }
    return found;
}

SIO_API SIO_COLD void sio_option_refuse(const SioEndpoint *endpoint, const char *name, const char *reason)
{
    sio_node_fail(endpoint->node, SIO_STATUS_USAGE, "%s: bad value for %s=; %s", endpoint->label, name, reason);
}

SIO_API SIO_COLD int sio_option_choice(const SioEndpoint *endpoint, const char *name, const char *choices)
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

SIO_API SIO_COLD int64_t sio_option_duration(const SioEndpoint *endpoint, const char *name)
{
    const char *value = sio_option(endpoint, name);
    int64_t duration = -1;
    if (value && !sio_parse_duration(sio_text_of(value), &duration))
        sio_option_refuse(endpoint, name, "give a duration, such as 500ms, 30s or 1h");
    return duration;
}

SIO_API SIO_COLD char sio_option_delimiter(const SioEndpoint *endpoint)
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
