#include "compiler/infer/names.h"

#include <ctype.h>

#include "compiler/graph/uri.h"
#include "runtime/core/text.h"
#include "runtime/format/words.h"

enum { MOST_WORDS = 3 }; /* In the name of a source or a type. */

/* Takes the next run of digits, or of letters up to a new capital. It is empty at the end. */
static SioSlice take_word(const char **name)
{
    const char *start = *name;
    while (*start && !sio_is_letter(*start) && !sio_is_digit(*start))
        start++;
    const char *end = start + (*start != '\0');
    while (sio_is_digit(*start) ? sio_is_digit(*end)
                                : sio_is_letter(*end) && !(islower((unsigned char)end[-1]) && *end <= 'Z'))
        end++;
    *name = end;
    return sio_text_between(start, end);
}

bool name_has_word(const char *name, const char *words)
{
    for (SioSlice word; (word = take_word(&name)).length > 0;)
        if (sio_text_among(word, words) >= 0)
            return true;
    return false;
}

bool name_ends_with_word(const char *name, const char *words)
{
    bool is_among = false;
    for (SioSlice word; (word = take_word(&name)).length > 0;)
        is_among = sio_is_digit(*word.start) ? is_among : sio_text_among(word, words) >= 0;
    return is_among;
}

bool name_is_plain(const char *name)
{
    return islower((unsigned char)*name) &&
           !name[strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_")];
}

static void append_word(Text *text, SioSlice word)
{
    for (int64_t index = 0; index < word.length; index++) {
        int byte = (unsigned char)word.start[index];
        text_repeat(text, (char)(index == 0 && text->size > 0 ? toupper(byte) : tolower(byte)), 1);
    }
}

const char *name_for_column(Arena *arena, const char *name)
{
    Text text = {.arena = arena};
    const char *rest = name;
    for (SioSlice word; (word = take_word(&rest)).length > 0;)
        append_word(&text, word);
    const char *plain = text_string(&text);
    return !name_is_plain(name) && name_is_plain(plain) && sio_names_alike(sio_text_of(name), plain) ? plain : name;
}

/* Dates and serial numbers say nothing of what a source holds, so only the first few real words are kept. */
static char *first_words(Arena *arena, const char *name)
{
    Text text = {.arena = arena};
    int count = 0;
    for (SioSlice word; count < MOST_WORDS && (word = take_word(&name)).length > 0;) {
        if (!sio_is_digit(*word.start) && word.length > 1) {
            append_word(&text, word);
            count++;
        }
    }
    return arena_format(arena, "%s", text_string(&text));
}

const char *name_for_source(Arena *arena, const char *uri)
{
    SioSlice table = sio_uri_option(uri, "table").value;
    SioUri parts = sio_uri_split(uri);
    SioSlice whole = table.start ? table : parts.path;
    char *path = arena_string(arena, whole.start, (size_t)whole.length);
    path[strcspn(path, "?")] = '\0';
    bool has_host = !table.start && parts.scheme.length > 0 && !uri_local_path(uri).start;
    path += has_host ? strcspn(path, "/") : 0;
    for (char *end = path + strlen(path); end > path && !text_starts_with(path, "/dev/");) {
        char *slash = memrchr(path, '/', (size_t)(end - path)), *part = slash ? slash + 1 : path;
        *end = '\0';
        if (!table.start && !uri_is_broker(uri))
            part[strcspn(part, ".")] = '\0';
        const char *name = strchr(part, '$') ? "" : first_words(arena, part);
        if (*name && strcmp(name, "main") != 0)
            return name;
        end = slash && has_host ? slash : path;
    }
    return "input";
}

const char *name_for_type(Arena *arena, const char *name)
{
    char *type = first_words(arena, name);
    size_t size = strlen(type);
    if (size > strlen("ties") && text_ends_with(type, "ies") && !name_ends_with_word(type, "series "))
        memcpy(type + size - strlen("ies"), "y", sizeof "y");
    else if (size > strlen("gps") && type[size - 1] == 's' && !strchr("aeiosu", type[size - 2]))
        type[size - 1] = '\0';
    else if (size > strlen("yes") && text_ends_with(type, "es") && strchr("cdglmnprtu", type[size - 3]))
        type[size - 1] = '\0';
    *type = (char)toupper((unsigned char)*type);
    return type;
}
