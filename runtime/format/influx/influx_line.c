#include "runtime/format/influx/influx_line.h"

#include "runtime/core/number.h"
#include "runtime/core/text.h"

typedef struct {
    const char *next, *end;
    char *out; /* Where text without its escapes goes. */
} SioInfluxCursor;

static bool sio_influx_take(SioInfluxCursor *cursor, char mark)
{
    bool is_next = cursor->next < cursor->end && *cursor->next == mark;
    cursor->next += is_next;
    return is_next;
}

static bool sio_influx_take_spaces(SioInfluxCursor *cursor)
{
    const char *start = cursor->next;
    while (sio_influx_take(cursor, ' '))
        continue;
    return cursor->next > start;
}

static bool sio_influx_is_among(char byte, const char *marks)
{
    return byte && strchr(marks, byte);
}

/* Up to one of the `ends`. A backslash is an escape only before one of `escaped`. */
static SioSlice sio_influx_take_text(SioInfluxCursor *cursor, const char *ends, const char *escaped)
{
    char *start = cursor->out;
    for (; cursor->next < cursor->end && !sio_influx_is_among(*cursor->next, ends); cursor->next++) {
        bool is_escape =
            *cursor->next == '\\' && cursor->end - cursor->next > 1 && sio_influx_is_among(cursor->next[1], escaped);
        cursor->next += is_escape;
        *cursor->out++ = (char)(is_escape && *cursor->next == 'n' ? '\n' : *cursor->next);
    }
    return sio_text_between(start, cursor->out);
}

static const char *sio_influx_take_value(SioInfluxCursor *cursor, SioSlice *value)
{
    if (sio_influx_take(cursor, '"')) {
        *value = sio_influx_take_text(cursor, "\"", "\"\\n");
        return sio_influx_take(cursor, '"') ? NULL : "a quote is not closed";
    }
    *value = sio_influx_take_text(cursor, ", ", "");
    if (sio_text_among(*value, "t true f false ") >= 0)
        return NULL;
    SioDecimal number;
    value->length -= value->length > 1 && sio_influx_is_among(value->start[value->length - 1], "iu");
    const char *end = value->start + value->length;
    return sio_scan_decimal(value->start, end, '.', &number) && number.end == end
               ? NULL
               : "a field's value must be a number, true, false, or text in double quotes";
}

static const char *sio_influx_take_pair(SioInfluxLine *line, SioInfluxCursor *cursor, bool is_tag)
{
    SioInfluxPair pair = {.key = sio_influx_take_text(cursor, ",= ", ",= ")};
    if (pair.key.length == 0 || !sio_influx_take(cursor, '='))
        return is_tag ? "expected a tag, as in room=hall" : "expected a field, as in temp=21.5";
    const char *problem = is_tag ? NULL : sio_influx_take_value(cursor, &pair.value);
    if (is_tag)
        pair.value = sio_influx_take_text(cursor, ", ", ",= ");
    sio_write_literal(&line->list, (const char *)&pair, sizeof pair);
    return problem;
}

SIO_API const char *sio_influx_split(SioInfluxLine *line, SioSlice text)
{
    SioInfluxCursor cursor = {text.start, text.start + text.length,
                              sio_writer_reserve(&line->text, (size_t)text.length)};
    line->list.size = 0;
    line->measurement = sio_influx_take_text(&cursor, ", ", ", ");
    const char *problem = line->measurement.length > 0 ? NULL : "expected a measurement";
    while (!problem && sio_influx_take(&cursor, ','))
        problem = sio_influx_take_pair(line, &cursor, true);
    sio_influx_take_spaces(&cursor);
    do
        problem = problem ? problem : sio_influx_take_pair(line, &cursor, false);
    while (!problem && sio_influx_take(&cursor, ','));
    if (!sio_influx_take_spaces(&cursor) && cursor.next < cursor.end && !problem)
        problem = "text follows a closing quote";
    line->timestamp = sio_text_between(cursor.next, cursor.end);
    line->pairs = (const SioInfluxPair *)line->list.start;
    line->count = line->list.size / sizeof *line->pairs;
    return problem;
}

SIO_API void sio_influx_line_release(SioInfluxLine *line)
{
    sio_writer_release(&line->list);
    sio_writer_release(&line->text);
}
