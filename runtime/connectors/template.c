#include "runtime/connectors/template.h"

#include "runtime/core/calendar.h"
#include "runtime/core/text.h"
#include "runtime/format/json/json.h"
#include "runtime/node/log.h"

/* Moves the cursor to the field of a record, or the part of a tuple, that `step` names. */
static bool sio_template_enter(SioJson *json, SioSlice step)
{
    int64_t place;
    if (*json->next == '[' && sio_text_to_int(step, &place)) {
        for (sio_json_begin_array(json); sio_json_next_item(json); sio_json_skip(json))
            if (--place == 0)
                return true;
        return false;
    }
    for (sio_json_begin_object(json); sio_json_next_key(json); sio_json_skip(json))
        if (sio_json_key_is(json, step.start, (size_t)step.length))
            return true;
    return false;
}

static bool sio_template_find(SioJson *json, SioSlice path)
{
    for (const char *step = path.start, *end = step + path.length; step < end;) {
        const char *dot = memchr(step, '.', (size_t)(end - step));
        if (!sio_template_enter(json, sio_text_between(step, dot ? dot : end)))
            return false;
        step = dot ? dot + 1 : end;
    }
    return true;
}

/* Gives an owned String. */
static SioSlice sio_template_take(SioInstance *instance, SioJson *json)
{
    const char *start = json->next;
    if (*start == '"')
        return sio_json_string(instance, json);
    sio_json_skip(json);
    return sio_slice_from_bytes(instance, start, (size_t)(json->next - start));
}

/* Returns NULL, or what the row lacks. */
static const char *sio_template_put_field(SioInstance *instance, SioSlice field, SioSlice row, SioEscape *escape,
                                          SioWriter *filled)
{
    const char *format = memmem(field.start, (size_t)field.length, ":%", 2), *end = field.start + field.length;
    SioJson *json = sio_json_open(instance, row);
    const char *problem =
        sio_template_find(json, format ? sio_text_between(field.start, format) : field) ? NULL : "field";
    int64_t time = !problem && format && *json->next == '"' ? sio_json_time(json) : INT64_MIN;
    if (!problem && format && (time == INT64_MIN || sio_json_failed(json)))
        problem = "Time for";
    if (!problem) {
        SioSlice text = format ? sio_time_format(instance, sio_text_between(format + 1, end), time)
                               : sio_template_take(instance, json);
        if (escape && !format)
            escape(filled, text);
        else
            sio_write_text(filled, text);
        sio_slice_release(instance, text);
    }
    sio_json_close(instance, json);
    return problem;
}

SIO_API bool sio_template_fill(SioInstance *instance, const char *template, SioSlice row, SioEscape *escape,
                               SioWriter *filled)
{
    filled->size = 0;
    for (const char *open, *close; (open = strchr(template, '{')) && (close = strchr(open, '}'));
         template = close + 1) {
        sio_write_text(filled, sio_text_between(template, open));
        const char *problem = sio_template_put_field(instance, sio_text_between(open + 1, close), row, escape, filled);
        if (problem) {
            char name[SIO_QUOTE_SIZE];
            filled->size = 0;
            sio_write_format(filled, "there is no %s %s", problem, sio_quote(name, sio_text_between(open, close + 1)));
            return false;
        }
    }
    sio_write_text(filled, sio_text_of(template));
    return true;
}

SIO_API void sio_write_percent_encoded(SioWriter *writer, SioSlice text, const char *special)
{
    for (int64_t index = 0; index < text.length; index++) {
        unsigned char byte = (unsigned char)text.start[index];
        if (byte < ' ' || byte == 0x7F || strchr(special, byte))
            sio_write_format(writer, "%%%02X", byte);
        else
            sio_write_byte(writer, (char)byte);
    }
}
