#include "runtime/format/json/json.h"

#include "runtime/core/feature.h"
#include "runtime/core/text.h"
#include "runtime/format/digits.h"
#include "runtime/format/json/json_skim.h"
#include "runtime/node/log.h"
#include "runtime/posix/host.h"

#include <stdio.h>
#include <stdlib.h>

/* A cursor that has no source to learn from. */
typedef struct {
    SioJson json;
    SioSpelling spelling;
} SioLoneJson;

SIO_API void sio_json_reset(SioJson *json, SioSlice text)
{
    json->next = text.length > 0 ? text.start : "";
    json->end = json->next + text.length;
    json->key.length = -1;
    json->depth = 0;
    json->is_first = json->is_bare = json->has_loose_key = false;
    json->problem = json->detail = NULL;
}

SIO_API SioJson *sio_json_open(SioInstance *instance, SioSlice text)
{
    SioLoneJson *lone = sio_allocate(instance, sizeof *lone);
    *lone = (SioLoneJson){.json.spelling = &lone->spelling, .json.scratch.instance = instance};
    sio_json_reset(&lone->json, text);
    return &lone->json;
}

SIO_API void sio_json_release(SioJson *json)
{
    sio_writer_release(&json->scratch);
    for (SioJsonRecord *record; (record = json->records); free(record))
        json->records = record->next;
}

SIO_API bool sio_json_close(SioInstance *instance, SioJson *json)
{
    bool is_read = sio_json_finish(json);
    sio_json_release(json);
    sio_free(instance, json, sizeof(SioLoneJson));
    return is_read;
}

SIO_API bool sio_json_key_is(const SioJson *json, const char *name, size_t size)
{
    return json->key.length == (int64_t)size && memcmp(json->key.start, name, size) == 0;
}

SIO_API bool sio_json_failed(const SioJson *json)
{
    return json->problem != NULL;
}

/* The text to show is the string or word at `start`, or else all that is left. Returns false. */
static SIO_COLD bool sio_json_fail_at(SioJson *json, const char *start, const char *problem)
{
    if (json->problem)
        return false;
    const char *end = start;
    if (end < json->end && *end == '"')
        end = memchr(start + 1, '"', (size_t)(json->end - start - 1));
    else
        while (end < json->end && !strchr(",]} ", *end))
            end++;
    bool is_word = end && end > start && *start != '{' && *start != '[';
    json->found = sio_text_between(start, is_word ? end + (*start == '"') : json->end);
    json->problem = problem;
    json->next = json->end;
    json->key.length = -1;
    return false;
}

static bool sio_json_fail(SioJson *json, const char *problem)
{
    return sio_json_fail_at(json, json->next, problem);
}

SIO_API SIO_COLD void sio_json_explain(const SioJson *json, const char *outer, char *message, size_t size)
{
    SioWriter path = {0};
    char text[SIO_QUOTE_SIZE], field[SIO_QUOTE_SIZE];
    sio_write_text(&path, sio_text_of(outer));
    for (int depth = 0; depth < json->depth && depth < SIO_JSON_PATH; depth++) {
        SioSlice step = json->path[depth];
        if (step.start && path.size > 0)
            sio_write_byte(&path, '.');
        if (!step.start && step.length > 0)
            step = sio_slice_literal(text, snprintf(text, sizeof text, "[%lld]", (long long)step.length - 1));
        if (step.start)
            sio_write_text(&path, step);
    }
    bool has_path = path.size > 0, has_text = json->found.length > 0;
    snprintf(message, size, "%s%s%s%s%s%s%s%s", has_path ? "field `" : "",
             sio_quote(field, sio_slice_literal(path.start, (int64_t)path.size)), has_path ? "`: " : "", json->problem,
             json->detail ? json->detail : "", has_text ? " (found `" : "", sio_quote(text, json->found),
             has_text ? "`)" : "");
    sio_writer_release(&path);
}

static SIO_NOINLINE char sio_json_pass_space(SioJson *json)
{
    for (; json->next < json->end; json->next++)
        if (*json->next != ' ' && *json->next != '\n' && *json->next != '\t' && *json->next != '\r')
            return *json->next;
    return '\0';
}

/* The next byte that is not white space; NUL at the end. */
static inline char sio_json_peek(SioJson *json)
{
    if (SIO_LIKELY(json->next < json->end && (unsigned char)*json->next > ' '))
        return *json->next;
    return sio_json_pass_space(json);
}

static inline bool sio_json_take(SioJson *json, char byte)
{
    if (sio_json_peek(json) != byte)
        return false;
    json->next++;
    return true;
}

static SIO_NOINLINE bool sio_json_take_word(SioJson *json, const char *word)
{
    size_t size = strlen(word);
    if (sio_json_peek(json) != *word || (size_t)(json->end - json->next) < size || memcmp(json->next, word, size) != 0)
        return false;
    json->next += size;
    return true;
}

SIO_API bool sio_json_finish(SioJson *json)
{
    if (json->next < json->end && (sio_json_peek(json), json->next < json->end))
        sio_json_fail(json, "expected nothing after the value");
    return !json->problem;
}

/* The code of the \uXXXX at `next`, or -1. */
static int32_t sio_json_code_unit(const char *next, const char *end)
{
    if (end - next < 6 || next[0] != '\\' || next[1] != 'u')
        return -1;
    int32_t code = 0;
    for (int index = 2; index < 6 && code >= 0; index++)
        code = sio_hex_digit(next[index]) < 0 ? -1 : code * 16 + sio_hex_digit(next[index]);
    return code;
}

/* Returns the end of the escape, or NULL. Half of a surrogate pair becomes U+FFFD. */
static SIO_COLD const char *sio_json_unescape(SioWriter *writer, const char *next, const char *end)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = next + 1 < end ? memchr(letters, next[1], sizeof letters - 1) : NULL;
    int32_t code = letter ? meanings[letter - letters] : sio_json_code_unit(next, end);
    if (code < 0)
        return NULL;
    next += letter ? 2 : 6;
    int32_t low = code >> 10 == 0xD800 >> 10 ? sio_json_code_unit(next, end) : -1;
    if (low >> 10 == 0xDC00 >> 10) {
        code = 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF);
        next += 6;
    }
    bool is_half = code >= 0xD800 && code <= 0xDFFF;
    sio_writer_commit(writer, sio_utf8_encode(sio_writer_reserve(writer, 4), is_half ? 0xFFFD : (uint32_t)code));
    return next;
}

static SIO_NOINLINE SioSlice sio_json_scan_text_slowly(SioJson *json)
{
    SioWriter *scratch = &json->scratch;
    const char *next = json->next + 1, *unwritten = next, *problem = "the string is not closed";
    scratch->size = 0;
    while (next && next < json->end && *next != '"') {
        if (*next == '\\') {
            sio_write_text(scratch, sio_text_between(unwritten, next));
            if (!(unwritten = next = sio_json_unescape(scratch, next, json->end)))
                problem = "the string has a bad escape";
            continue;
        }
        size_t length = (unsigned char)*next < ' ' ? 0 : sio_utf8_length(next, json->end);
        if (length == 0)
            problem = *next & 0x80 ? "the string is not UTF-8; set encoding=" : "the string has a control character";
        next = length > 0 ? next + length : NULL;
    }
    if (!next || next == json->end) {
        sio_json_fail(json, problem);
        return sio_text_of("");
    }
    json->next = next + 1;
    if (scratch->size == 0)
        return sio_text_between(unwritten, next);
    sio_write_text(scratch, sio_text_between(unwritten, next));
    return sio_slice_literal(scratch->start, (int64_t)scratch->size);
}

/* Takes the string whose quote is next. The result lasts until another is taken. */
static inline SioSlice sio_json_scan_text(SioJson *json)
{
    const char *start = json->next + 1;
    const char *next = json->is_padded ? sio_json_find_text_end(start) : start;
    for (uint64_t flags = json->is_padded; !flags && json->end - next >= 8; next += flags ? sio_first_flag(flags) : 8)
        flags = sio_json_flag_text_ends(sio_load_word(next));
    if (SIO_LIKELY(next < json->end && *next == '"')) {
        json->next = next + 1;
        return sio_text_between(start, next);
    }
    return sio_json_scan_text_slowly(json);
}

static SIO_NOINLINE SioSlice sio_json_text(SioJson *json, const char *problem)
{
    if (sio_json_peek(json) == '"')
        return sio_json_scan_text(json);
    sio_json_fail(json, problem);
    return sio_text_of("");
}

/* Takes a string, or a word without quotes. */
static SIO_COLD SioSlice sio_json_word(SioJson *json)
{
    if (sio_json_peek(json) == '"')
        return sio_text_trim(sio_json_text(json, NULL));
    const char *start = json->next;
    while (json->next < json->end && (sio_is_letter(*json->next) || sio_is_digit(*json->next) || *json->next == '-'))
        json->next++;
    return sio_text_between(start, json->next);
}

/* Takes one of those words, if it is next. */
static SIO_COLD bool sio_json_take_among(SioJson *json, const char *words)
{
    const char *start = json->next;
    if (sio_json_peek(json) != '"' && sio_text_among(sio_json_word(json), words) >= 0)
        return true;
    json->next = start;
    return false;
}

/* JSON is stricter than sio_scan_decimal: no `+1`, `.5`, `01` or `1.`. */
static bool sio_json_scan_number(SioJson *json, SioDecimal *number)
{
    if (!sio_scan_decimal(json->next, json->end, '.', number))
        return false;
    const char *first = json->next + number->is_negative;
    if (!sio_is_digit(*first) || (*first == '0' && first + 1 < number->end && sio_is_digit(first[1])) ||
        number->has_bare_point)
        return false;
    json->next = number->end;
    return true;
}

static SIO_NOINLINE bool sio_json_scan_quoted_number(SioJson *json, SioDecimal *number)
{
    SioSlice text = sio_text_trim(sio_json_text(json, NULL));
    const char *end = text.start + text.length;
    return sio_scan_decimal(text.start, end, '.', number) && number->end == end;
}

/* Takes a number, which may be in quotes, and says where it starts. */
static SIO_NOINLINE const char *sio_json_number(SioJson *json, SioDecimal *number, const char *problem)
{
    bool is_quoted = sio_json_peek(json) == '"';
    const char *start = json->next;
    if (!(is_quoted ? sio_json_scan_quoted_number(json, number) : sio_json_scan_number(json, number)))
        sio_json_fail_at(json, start, problem);
    else if (sio_is_null_number(&json->spelling->nulls, number))
        sio_json_fail_at(json, start, "the value is missing, and the field is not a Maybe");
    return json->problem ? NULL : start;
}

/* Whether the quick scanners may look at what is next. They would take `01`, which JSON does not. */
static inline bool sio_json_may_be_quick(const SioJson *json)
{
    if (!SIO_HAS(SPEED) || !json->is_padded || json->next >= json->end || json->spelling->nulls.count)
        return false;
    const char *first = json->next + (*json->next == '-');
    return *first != '0' || !sio_is_digit(first[1]);
}

/* Takes a number that a quick scanner read, if that was all of it. */
static inline bool sio_json_take_quick(SioJson *json, const char *stop)
{
    if (SIO_UNLIKELY(!stop || stop > json->end || *stop == '.' || sio_is_digit(*stop) || (*stop | 0x20) == 'e'))
        return false;
    json->next = stop;
    return true;
}

static SIO_NOINLINE int64_t sio_json_any_int(SioJson *json)
{
    SioDecimal number;
    int64_t value;
    const char *start = sio_json_number(json, &number, "expected a whole number");
    if (start && sio_decimal_to_int(&number, &value))
        return value;
    return sio_json_fail_at(json, start, "expected a whole number that fits an Int");
}

static SIO_NOINLINE double sio_json_any_float(SioJson *json)
{
    SioDecimal number;
    double value;
    if (sio_json_may_be_quick(json) && sio_json_take_quick(json, sio_scan_long_float(json->next, '.', &value)))
        return value;
    const char *start = sio_json_number(json, &number, "expected a number");
    if (start && sio_decimal_to_float(&number, &value))
        return value;
    return sio_json_fail_at(json, start, "the number is too large");
}

SIO_API bool sio_json_bool(SioJson *json)
{
    if (sio_json_take_word(json, "true"))
        return true;
    if (sio_json_take_word(json, "false"))
        return false;
    const char *start = json->next;
    int truth = sio_read_truth(sio_json_word(json));
    return truth < 0 ? sio_json_fail_at(json, start, "expected true or false") : truth;
}

static SIO_NOINLINE int64_t sio_json_any_time(SioJson *json)
{
    bool is_quoted = sio_json_peek(json) == '"';
    const char *start = json->next, *problem;
    SioDecimal number;
    int64_t time = 0;
    int depth = json->depth < SIO_JSON_PATH ? json->depth : SIO_JSON_PATH;
    while (depth > 0 && !json->path[depth - 1].start)
        depth--;
    if (!json->is_cell)
        json->spelling->key = depth > 0 ? json->path[depth - 1] : (SioSlice){0};
    if (!is_quoted && !sio_json_number(json, &number, "expected a time"))
        return 0;
    if (is_quoted || json->spelling->time_format) {
        SioSlice text = is_quoted ? sio_json_text(json, NULL) : sio_text_between(start, json->next);
        problem = sio_read_time(json->spelling, sio_text_trim(text), &time);
    } else {
        problem = sio_read_epoch(json->spelling, &number, &time);
    }
    return problem ? sio_json_fail_at(json, start, problem) : time;
}

SIO_API int64_t sio_json_int(SioJson *json)
{
    int64_t value = 0;
    if (sio_json_may_be_quick(json) && sio_json_take_quick(json, sio_scan_int(json->next, &value)))
        return value;
    return sio_json_any_int(json);
}

SIO_API double sio_json_float(SioJson *json)
{
    double value;
    if (sio_json_may_be_quick(json) && sio_json_take_quick(json, sio_scan_short_float(json->next, '.', &value)))
        return value;
    return sio_json_any_float(json);
}

SIO_API int64_t sio_json_time(SioJson *json)
{
    SioEpochs epochs = sio_plain_epochs(json->spelling);
    int64_t count, time;
    const char *stop = epochs.unit && sio_json_may_be_quick(json) ? sio_scan_int(json->next, &count) : NULL;
    if (stop && sio_epochs_scale(&epochs, count, &time) && sio_json_take_quick(json, stop))
        return time;
    return sio_json_any_time(json);
}

/* A number is taken as it is written. */
static SIO_NOINLINE SioSlice sio_json_string_or_number(SioJson *json)
{
    SioDecimal number;
    if (sio_json_peek(json) != '"' && sio_json_scan_number(json, &number))
        return sio_text_between(number.start, number.end);
    return sio_json_text(json, "expected a string");
}

static SIO_COLD SioSlice sio_json_bare_text(SioJson *json)
{
    SioSlice text = sio_text_between(json->next, json->end);
    json->is_bare = false;
    if (!sio_utf8_is_valid(text))
        sio_json_fail(json, "the string is not UTF-8");
    json->next = json->end;
    return text;
}

SIO_API SioSlice sio_json_string(SioInstance *instance, SioJson *json)
{
    SioSlice text = SIO_UNLIKELY(json->is_bare) ? sio_json_bare_text(json) : sio_json_string_or_number(json);
    return sio_slice_from_bytes(instance, text.start, (size_t)text.length);
}

SIO_API void sio_json_skip_string(SioJson *json)
{
    sio_json_string_or_number(json);
}

SIO_API SioSlice sio_json_bytes(SioInstance *instance, SioJson *json)
{
    SioSlice bytes = {0};
    sio_json_peek(json);
    const char *start = json->next;
    if (!sio_bytes_from_base64(instance, sio_json_text(json, "expected a string of base64"), &bytes))
        sio_json_fail_at(json, start, "expected base64");
    return bytes;
}

static SIO_NOINLINE bool sio_json_take_marker(SioJson *json)
{
    const char *start = json->next;
    SioDecimal number;
    bool is_null;
    if (sio_json_peek(json) == '"') {
        SioSlice text = sio_json_text(json, NULL);
        is_null = sio_is_null_text(&json->spelling->nulls, text) ||
                  (sio_scan_decimal(text.start, text.start + text.length, '.', &number) &&
                   number.end == text.start + text.length && sio_is_null_number(&json->spelling->nulls, &number));
    } else {
        is_null = sio_json_scan_number(json, &number) && sio_is_null_number(&json->spelling->nulls, &number);
    }
    if (!is_null && !json->problem)
        json->next = start;
    return is_null;
}

SIO_API bool sio_json_null(SioJson *json)
{
    char first = sio_json_peek(json);
    bool may_be_nan = sio_to_lower(first) == 'n' || (first == '-' && json->end - json->next > 1 && json->next[1] > '9');
    return (may_be_nan && (sio_json_take_word(json, "null") || sio_json_take_among(json, "NaN -NaN "))) ||
           (json->spelling->nulls.count && sio_json_take_marker(json)) || json->problem;
}

SIO_API bool sio_json_null_scalar(SioJson *json)
{
    if (sio_json_null(json))
        return true;
    const char *start = json->next;
    if (sio_json_peek(json) != '"' || (json->end - start > 1 && sio_is_digit(start[1])))
        return false;
    bool is_null = sio_is_usual_null(sio_json_word(json)) || json->problem;
    json->next = is_null ? json->next : start;
    return is_null;
}

static void sio_json_set_step(SioJson *json, SioSlice step)
{
    if (json->depth <= SIO_JSON_PATH)
        json->path[json->depth - 1] = step;
}

static void sio_json_enter(SioJson *json, char bracket, const char *problem)
{
    if (json->depth == SIO_JSON_DEPTH) {
        sio_json_fail(json, "the value is nested more than 1000 deep");
    } else if (!sio_json_take(json, bracket)) {
        sio_json_fail(json, problem);
    } else {
        if (json->depth++ < SIO_JSON_PATH)
            json->objects[json->depth - 1] = json->next - 1;
        json->is_first = true;
        sio_json_set_step(json, (SioSlice){0});
    }
}

/* Takes the comma before a member, or else the closing bracket. */
static inline bool sio_json_has_member(SioJson *json, char bracket, const char *problem)
{
    bool is_first = json->is_first;
    json->is_first = false;
    if (!is_first && sio_json_take(json, ','))
        return true;
    if (sio_json_take(json, bracket)) {
        json->depth--;
        return false;
    }
    return is_first ? !json->problem : sio_json_fail(json, problem);
}

SIO_API void sio_json_begin_array(SioJson *json)
{
    sio_json_enter(json, '[', "expected an array");
}

SIO_API bool sio_json_next_item(SioJson *json)
{
    if (!sio_json_has_member(json, ']', "expected `,` or `]` next"))
        return false;
    if (json->depth <= SIO_JSON_PATH)
        json->path[json->depth - 1].length++;
    return true;
}

SIO_API void sio_json_next_part(SioJson *json)
{
    if (json->is_bare)
        sio_json_fail(json, "the constructor needs arguments, as in {\"Name\": [1, 2]}");
    else if (!sio_json_next_item(json))
        sio_json_fail_at(json, json->end, "the array has too few items");
}

SIO_API void sio_json_end_tuple(SioJson *json)
{
    if (sio_json_next_item(json))
        sio_json_fail(json, "the array has too many items");
}

SIO_API void sio_json_begin_object(SioJson *json)
{
    sio_json_enter(json, '{', "expected an object");
}

SIO_API SIO_NOINLINE bool sio_json_next_key(SioJson *json)
{
    if (!sio_json_has_member(json, '}', "expected `,` or `}` next"))
        return false;
    if (sio_json_peek(json) != '"')
        return sio_json_fail(json, "expected a key in quotes next");
    const char *start = json->next + 1;
    SioSlice key = sio_json_scan_text(json);
    if (json->problem)
        return false;
    json->key = key;
    sio_json_set_step(json, sio_text_between(start, json->next - 1));
    return sio_json_take(json, ':') || sio_json_fail(json, "expected `:`");
}

/* Fields */

static const char *sio_next_name(const char *names)
{
    return names + strlen(names) + 1;
}

static uint64_t sio_field_bit(int64_t field)
{
    return field < 64 ? UINT64_C(1) << field : 0;
}

/* NULL for a cursor that has no source to tell of. */
static SioJsonRecord *sio_json_record(SioJson *json, const SioJsonOrder *order, const char *names)
{
    SioJsonRecord *record = json->records;
    while (record && record->names != names)
        record = record->next;
    if (record || !json->spelling->path)
        return record;
    record = sio_allocate_zeroed(sizeof *record);
    *record = (SioJsonRecord){names, order, .next = json->records};
    return json->records = record;
}

SIO_API SIO_COLD void sio_json_warn_of_absence(SioJson *json)
{
    for (SioJsonRecord *record = json->records; record; record = record->next) {
        uint64_t bit = 1, known = record->seen | (record->order ? record->order->seen : 0);
        for (const char *name = record->names; *name && bit; name = sio_next_name(name), bit <<= 1)
            if (*name == '?' && !(known & bit))
                sio_log(json->spelling->node,
                        "%s: warning: no row has had the key `%s`, so that field has always been Nothing",
                        json->spelling->path, name + 1);
        record->seen = UINT64_MAX;
    }
}

/* How many keys of the object in hand are like that name; or 0 if one is that very name. */
static SIO_COLD int sio_json_count_likenesses(const SioJson *json, const char *name)
{
    SioJson other = {.spelling = json->spelling};
    int count = 0;
    sio_json_reset(&other, sio_text_between(json->objects[json->depth - 1], json->end));
    for (sio_json_begin_object(&other); count >= 0 && sio_json_next_key(&other); sio_json_skip(&other))
        count = sio_json_key_is(&other, name, strlen(name)) ? -1 : count + sio_names_alike(other.key, name);
    sio_json_release(&other);
    return count < 0 ? 0 : count;
}

/* For a key that is no field's name. Gives the field that it stands for, or else `unknown`. */
static int64_t sio_json_match_loosely(SioJson *json, SioJsonRecord *record, const char *names, int64_t unknown)
{
    char key[SIO_QUOTE_SIZE];
    for (int64_t field = 0; *names && json->depth <= SIO_JSON_PATH; names = sio_next_name(names), field++) {
        if (!sio_names_alike(json->key, names + 1))
            continue;
        json->has_loose_key = true;
        int count = sio_json_count_likenesses(json, names + 1);
        if (count > 1)
            sio_json_fail_at(json, json->end,
                             "another key is as like the field's name as this one; spell the field as one of them");
        if (count != 1)
            continue;
        if (record && sio_field_bit(field) & ~record->reported)
            sio_log(json->spelling->node, "%s: note: the key `%s` is read as the field `%s`", json->spelling->path,
                    sio_quote(key, json->key), names + 1);
        if (record)
            record->reported |= sio_field_bit(field);
        return field;
    }
    return unknown;
}

/* What a loose key stands for depends on the rest of its object, so it is not remembered. */
static SIO_NOINLINE int64_t sio_json_find_field(SioJson *json, SioJsonOrder *order, size_t place, const char *names)
{
    const char *start = json->next, *name = names;
    SioJsonRecord *record = sio_json_record(json, order, names);
    if (!sio_json_next_key(json))
        return SIO_NO_MORE_FIELDS;
    int64_t field = 0;
    for (; *name && !sio_json_key_is(json, name + 1, strlen(name + 1)); name = sio_next_name(name))
        field++;
    field = *name ? field : sio_json_match_loosely(json, record, names, field);
    if (record)
        record->seen |= sio_field_bit(field);
    if (!order || (!*name && json->has_loose_key))
        return field;
    order->seen |= sio_field_bit(field);
    sio_json_peek(json);
    if (json->is_padded && json->depth <= SIO_JSON_PATH && !json->problem)
        sio_usual_key_add(order, place == 0, sio_text_between(start, json->next), json->path[json->depth - 1], field);
    return field;
}

SIO_FUSED int64_t sio_json_take_usual_key(SioJson *json, const SioUsualKey *key)
{
    sio_json_set_step(json, sio_slice_literal(json->next + key->name_start, key->name_size));
    json->next += key->size;
    json->is_first = false;
    return key->field;
}

static SIO_NOINLINE int64_t sio_json_unexpected_field(SioInstance *instance, SioJson *json, SioJsonOrder **memory,
                                                      size_t place, const char *names)
{
    if (SIO_UNLIKELY(!*memory))
        *memory = sio_allocate_lasting(instance, sizeof **memory);
    const SioUsualKey *key = json->is_padded ? sio_usual_key_find(*memory, place == 0, json->next, json->end) : NULL;
    return key ? sio_json_take_usual_key(json, key) : sio_json_find_field(json, *memory, place, names);
}

SIO_API int64_t sio_json_next_field(SioInstance *instance, SioJson *json, SioJsonOrder **memory, size_t place,
                                    const char *names)
{
    SioJsonOrder *order = *memory;
    if (json->next < json->end && *json->next == '}' && place > 0) {
        json->next++;
        json->depth--;
        json->is_first = false;
        return SIO_NO_MORE_FIELDS;
    }
    SioUsualKey *expected = order && json->is_padded ? sio_expected_key(order, place == 0) : NULL;
    if (SIO_UNLIKELY(!expected || !sio_is_usual_key(expected, json->next, json->end)))
        return sio_json_unexpected_field(instance, json, memory, place, names);
    return sio_json_take_usual_key(json, order->last = expected);
}

SIO_API int64_t sio_json_next_field_slowly(SioJson *json, const char *names)
{
    return sio_json_find_field(json, NULL, 0, names);
}

SIO_API SioSlice sio_json_key(SioInstance *instance, SioJson *json)
{
    return sio_slice_from_bytes(instance, json->key.start, json->problem ? 0 : (size_t)json->key.length);
}

SIO_API SIO_COLD void sio_json_missing(SioJson *json, const char *field)
{
    if (json->problem)
        return;
    sio_json_fail_at(json, json->end, "it is missing");
    json->depth++;
    sio_json_set_step(json, sio_text_of(field));
}

SIO_API void sio_json_begin_constructor(SioJson *json)
{
    char first = sio_json_peek(json);
    json->is_bare = first != '{';
    if (first == '{') {
        sio_json_begin_object(json);
        if (!sio_json_next_key(json))
            sio_json_fail(json, "expected a constructor");
        sio_json_begin_array(json);
    } else if (json->is_cell && json->depth == 0 && first != '"') {
        json->key = sio_text_trim(sio_text_between(json->next, json->end));
        json->next = json->end;
    } else {
        json->key = sio_json_text(json, "expected a constructor");
    }
    if (json->problem)
        json->key.length = -1;
}

SIO_API SIO_COLD void sio_json_unknown_constructor(SioJson *json, const char *known)
{
    if (json->problem)
        return;
    SioSlice name = json->key;
    sio_json_fail(json, "expected one of the constructors ");
    json->detail = known;
    json->found = name;
    json->depth -= json->is_bare ? 0 : 2;
}

SIO_API void sio_json_end_constructor(SioJson *json)
{
    if (!json->is_bare) {
        sio_json_end_tuple(json);
        if (sio_json_next_key(json))
            sio_json_fail(json, "expected only one constructor");
    }
    json->is_bare = false;
}

static SIO_NOINLINE void sio_json_skip_slowly(SioJson *json)
{
    SioDecimal number;
    char first = sio_json_peek(json);
    if (first == '{') {
        for (sio_json_begin_object(json); sio_json_next_key(json);)
            sio_json_skip_slowly(json);
    } else if (first == '[') {
        for (sio_json_begin_array(json); sio_json_next_item(json);)
            sio_json_skip_slowly(json);
    } else if (first == '"') {
        sio_json_skip_string(json);
    } else if (!sio_json_scan_number(json, &number) &&
               !sio_json_take_word(json, first == 't'   ? "true"
                                         : first == 'f' ? "false"
                                                        : "null") &&
               !sio_json_take_among(json, "NaN -NaN Inf -Inf Infinity -Infinity ")) {
        sio_json_fail(json, "expected a JSON value");
    }
}

SIO_API void sio_json_skip(SioJson *json)
{
    bool may_skim = SIO_HAS(SPEED) && json->is_padded && json->depth < SIO_JSON_DEPTH - SIO_SKIM_DEPTH;
    const char *stop = may_skim && json->next < json->end ? sio_json_skim(json->next) : NULL;
    if (SIO_LIKELY(stop && stop <= json->end))
        json->next = stop;
    else
        sio_json_skip_slowly(json);
}

/* Values of any shape */

static bool sio_json_is_one_value(const SioJson *json)
{
    SioJson other = {.spelling = json->spelling};
    sio_json_reset(&other, sio_text_between(json->next, json->end));
    sio_json_skip(&other);
    bool is_one = sio_json_finish(&other);
    sio_json_release(&other);
    return is_one;
}

static int64_t sio_json_kind_of_number(const SioJson *json)
{
    const char *next = json->next + 1;
    while (next < json->end && sio_is_digit(*next))
        next++;
    return next < json->end && (*next == '.' || sio_to_lower(*next) == 'e') ? SIO_NEXT_FLOAT : SIO_NEXT_INT;
}

SIO_API int64_t sio_json_kind(SioJson *json)
{
    if (json->is_cell && json->depth == 0 && !json->problem && (json->is_bare = !sio_json_is_one_value(json)))
        return SIO_NEXT_STRING;
    if (sio_json_null(json))
        return SIO_NEXT_NULL;
    char first = sio_json_peek(json);
    if (first == '"' || first == '[' || first == '{')
        return first == '"' ? SIO_NEXT_STRING : first == '[' ? SIO_NEXT_ARRAY : SIO_NEXT_OBJECT;
    if (first == '-' || sio_is_digit(first))
        return sio_json_kind_of_number(json);
    const char *start = json->next;
    if (sio_json_take_word(json, "true") || sio_json_take_word(json, "false")) {
        json->next = start;
        return SIO_NEXT_BOOL;
    }
    sio_json_fail(json, "expected a JSON value");
    return SIO_NEXT_NULL;
}
