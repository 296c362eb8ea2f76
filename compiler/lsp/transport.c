#include "compiler/lsp/transport.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "compiler/base/utf8.h"

#define LENGTH_FIELD "Content-Length:"
#define HEADER_END "\r\n\r\n"

enum { HEADER_LIMIT = 4096, MESSAGE_LIMIT = 256 << 20, ESCAPE_SIZE = 6 };

Inbox inbox_open(int descriptor)
{
    return (Inbox){descriptor, .buffer = {.arena = arena_create()}};
}

void inbox_close(Inbox *inbox)
{
    arena_destroy(inbox->buffer.arena);
    close(inbox->descriptor);
}

bool inbox_fill(Inbox *inbox)
{
    Text *buffer = &inbox->buffer;
    if (inbox->taken) {
        buffer->size -= inbox->taken;
        memmove(buffer->bytes, buffer->bytes + inbox->taken, buffer->size);
        inbox->taken = 0;
    }
    char chunk[1 << 16];
    ssize_t size = read(inbox->descriptor, chunk, sizeof chunk);
    if (size > 0)
        text_append_bytes(buffer, chunk, (size_t)size);
    return size > 0 || (size < 0 && (errno == EINTR || errno == EAGAIN));
}

static void replace_broken_bytes(char *text, size_t size)
{
    for (size_t i = 0, step; i < size; i += step ? step : 1)
        if (!(step = utf8_decode(text + i).size))
            text[i] = '?';
}

/* Whether it begins with the escape of half a surrogate pair, whose second digit is one of these. */
static bool is_half(const char *text, const char *digits)
{
    return strncmp(text, "\\u", 2) == 0 && tolower((unsigned char)text[2]) == 'd' && text[3] &&
           strchr(digits, tolower((unsigned char)text[3])) && isxdigit((unsigned char)text[4]) &&
           isxdigit((unsigned char)text[5]);
}

static void replace_lone_halves(char *text)
{
    for (char *escape = text; (escape = strchr(escape, '\\')) && escape[1]; escape += 2) {
        if (is_half(escape, "89ab") && is_half(escape + ESCAPE_SIZE, "cdef"))
            escape += ESCAPE_SIZE;
        else if (is_half(escape, "89abcdef"))
            memcpy(escape + 2, (char[]){'f', 'f', 'f', 'd'}, 4);
    }
}

/* An editor's buffer may hold what JSON cannot. To drop that edit would leave our copy of the text wrong for good. */
static json_t *parse_leniently(const char *bytes, size_t size)
{
    json_t *message = json_loadb(bytes, size, JSON_ALLOW_NUL, NULL);
    if (message)
        return message;
    Arena *scratch = arena_create();
    char *text = arena_string(scratch, bytes, size);
    replace_broken_bytes(text, size);
    replace_lone_halves(text);
    message = json_loadb(text, size, JSON_ALLOW_NUL, NULL);
    arena_destroy(scratch);
    return message;
}

/* Over MESSAGE_LIMIT if the header gives none. */
static size_t stated_length(const char *header, size_t size)
{
    char text[HEADER_LIMIT + 1] = {0}, *end;
    memcpy(text, header, size);
    const char *field = strcasestr(text, LENGTH_FIELD);
    if (!field)
        return SIZE_MAX;
    size_t length = strtoul(field + strlen(LENGTH_FIELD), &end, 10);
    return isdigit((unsigned char)end[-1]) ? length : SIZE_MAX;
}

Receipt inbox_take(Inbox *inbox, json_t **message)
{
    const char *start = text_string(&inbox->buffer) + inbox->taken;
    size_t size = inbox->buffer.size - inbox->taken;
    const char *end = memmem(start, size < HEADER_LIMIT ? size : HEADER_LIMIT, HEADER_END, strlen(HEADER_END));
    if (!end)
        return size < HEADER_LIMIT ? RECEIPT_NONE : RECEIPT_NO_LENGTH;
    size_t header_size = (size_t)(end - start) + strlen(HEADER_END), length = stated_length(start, header_size);
    if (length > MESSAGE_LIMIT)
        return RECEIPT_NO_LENGTH;
    if (size < header_size + length)
        return RECEIPT_NONE;
    inbox->taken += header_size + length;
    *message = parse_leniently(start + header_size, length);
    return *message ? RECEIPT_MESSAGE : RECEIPT_NOT_JSON;
}

static int append_json(const char *bytes, size_t size, void *text)
{
    text_append_bytes(text, bytes, size);
    return 0;
}

void message_send(int descriptor, json_t *message)
{
    Arena *scratch = arena_create();
    Text body = {.arena = scratch}, whole = {.arena = scratch};
    json_dump_callback(message, append_json, &body, JSON_COMPACT);
    json_decref(message);
    text_format(&whole, LENGTH_FIELD " %zu" HEADER_END "%s", body.size, text_string(&body));
    for (size_t sent = 0; sent < whole.size;) {
        ssize_t size = write(descriptor, whole.bytes + sent, whole.size - sent);
        if (size < 0 && errno != EINTR)
            break;
        sent += size > 0 ? (size_t)size : 0;
    }
    arena_destroy(scratch);
}

json_t *json_text(const char *text)
{
    json_t *string = json_string(text);
    if (string)
        return string;
    Arena *scratch = arena_create();
    char *copy = arena_string(scratch, text, strlen(text));
    replace_broken_bytes(copy, strlen(copy));
    string = json_string(copy);
    arena_destroy(scratch);
    return string;
}

const char *json_text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}
