#include "runtime/node/log.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/text.h"

#include <stdarg.h>
#include <stdio.h>

enum { SIO_MESSAGE_SIZE = 1280, SIO_FIRST_REPORTS = 10, SIO_LONGEST_WORD = 32 };

#define SIO_REPORT_INTERVAL (10 * SIO_SECOND)

static void sio_log_as(const SioNode *node, const char *level, const char *format, va_list arguments)
{
    char line[SIO_MESSAGE_SIZE];
    bool is_named = *level && strcmp(node->name, "main") != 0;
    int size =
        snprintf(line, sizeof line, "%.*s%s%s", is_named ? SIO_QUOTE_SIZE : 0, node->name, is_named ? ": " : "", level);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): the caller has started it. */
    vsnprintf(line + size, sizeof line - (size_t)size, format, arguments);
    node->instance->host.log(node->instance->host.context, line);
}

SIO_API void sio_log(const SioNode *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sio_log_as(node, "", format, arguments);
    va_end(arguments);
}

SIO_API void sio_node_warn(const SioNode *node, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    sio_log_as(node, "warning: ", format, arguments);
    va_end(arguments);
}

SIO_API void sio_node_fail(SioNode *node, int status, const char *format, ...)
{
    if (node->failure)
        return;
    node->failure = status;
    va_list arguments;
    va_start(arguments, format);
    sio_log_as(node, "error: ", format, arguments);
    va_end(arguments);
}

SIO_API bool sio_tally(const SioNode *node, SioTally *tally, const char *plural)
{
    if (++tally->count > SIO_FIRST_REPORTS && node->now < tally->next_due) {
        if (tally->count == SIO_FIRST_REPORTS + 1)
            sio_node_warn(node, "there are many %s; from here on, only one in a while is shown", plural);
        return false;
    }
    tally->next_due = node->now + SIO_REPORT_INTERVAL;
    return true;
}

SIO_API const char *sio_quote(char buffer[SIO_QUOTE_SIZE], SioSlice text)
{
    char *out = buffer;
    int64_t index = 0;
    while (index < text.length && out < buffer + SIO_QUOTE_SIZE - sizeof "\\xFF...") {
        unsigned char byte = (unsigned char)text.start[index];
        size_t length = sio_utf8_length(text.start + index, text.start + text.length);
        if (length == 0 || byte < ' ' || byte == 0x7F)
            out += snprintf(out, sizeof "\\xFF", byte == '\n' ? "\\n" : byte == '\t' ? "\\t" : "\\x%02X", byte);
        else
            out = mempcpy(out, text.start + index, length);
        index += length > 0 ? (int64_t)length : 1;
    }
    stpcpy(out, index < text.length ? "..." : "");
    return buffer;
}

static int sio_edit_distance(SioSlice left, const char *right, int length)
{
    int row[SIO_LONGEST_WORD + 1] = {0};
    for (int column = 1; column <= length; column++)
        row[column] = column;
    for (int64_t index = 0; index < left.length; index++) {
        int diagonal = row[0]++;
        for (int column = 1; column <= length; column++) {
            int replace = diagonal + (sio_to_lower(left.start[index]) != sio_to_lower(right[column - 1]));
            int add = (row[column] < row[column - 1] ? row[column] : row[column - 1]) + 1;
            diagonal = row[column];
            row[column] = replace < add ? replace : add;
        }
    }
    return row[length];
}

SIO_API const char *sio_suggest(char buffer[SIO_QUOTE_SIZE], SioSlice word, const char *words)
{
    snprintf(buffer, SIO_QUOTE_SIZE, "the choices are: %.*s", (int)strlen(words) - 1, words);
    int64_t nearest = (word.length + 1) / 3 + 1;
    for (const char *end; (end = strchr(words, ' ')); words = end + 1) {
        int length = (int)(end - words);
        int64_t distance = length <= SIO_LONGEST_WORD ? sio_edit_distance(word, words, length) : nearest;
        if (distance < nearest) {
            nearest = distance;
            snprintf(buffer, SIO_QUOTE_SIZE, "did you mean `%.*s`?", length, words);
        }
    }
    return buffer;
}
