/* Types lie in CBOR as they do in JSON, and are read as leniently. Tags are passed over, except that of a time. */
#include "runtime/format/cbor/cbor.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/json_text.h"
#include "runtime/core/text.h"
#include "runtime/format/words.h"
#include "runtime/node/log.h"

#include <math.h>
#include <stdio.h>

enum { SIO_CBOR_MOST_LIKENESSES = 8 };

/* An item's head, after any tags. */
typedef struct {
    SioCborHead head;
    bool is_epoch; /* By its tag. */
    const char *after;
} SioCborItem;

SIO_API void sio_cbor_reset(SioCbor *cbor, SioSlice item)
{
    cbor->next = item.start;
    cbor->end = item.start + item.length;
    cbor->depth = 0;
    cbor->is_bare = cbor->wants_base64 = false;
    cbor->problem = cbor->detail = NULL;
}

/* Returns false. */
static SIO_COLD bool sio_cbor_fail(SioCbor *cbor, const char *problem)
{
    cbor->problem = cbor->problem ? cbor->problem : problem;
    cbor->next = cbor->end;
    return false;
}

SIO_API bool sio_cbor_failed(const SioCbor *cbor)
{
    return cbor->problem != NULL;
}

SIO_API bool sio_cbor_finish(SioCbor *cbor)
{
    return cbor->next == cbor->end ? !cbor->problem : sio_cbor_fail(cbor, "expected nothing after the value");
}

SIO_API SIO_COLD void sio_cbor_explain(const SioCbor *cbor, char *message, size_t size)
{
    SioWriter path = {0};
    char field[SIO_QUOTE_SIZE];
    for (const SioCborLevel *level = cbor->levels; level < cbor->levels + cbor->depth && path.size < sizeof field;
         level++) {
        sio_write_literal(&path, ".", level->key.start && path.size > 0);
        if (level->key.start)
            sio_write_text(&path, level->key);
        else if (level->taken > 0)
            sio_write_format(&path, "[%llu]", (unsigned long long)level->taken - 1);
    }
    snprintf(message, size, "%s%s%s%s%s", path.size > 0 ? "field `" : "", sio_quote(field, sio_writer_text(&path)),
             path.size > 0 ? "`: " : "", cbor->problem, cbor->detail ? cbor->detail : "");
    sio_writer_release(&path);
}

/* Items */

/* At the end, it gives a break, which no value is. */
static SioCborItem sio_cbor_peek(const SioCbor *cbor)
{
    SioCborItem item = {.after = cbor->next};
    while ((item.after = sio_cbor_head(item.after, cbor->end, &item.head)) && item.head.major == SIO_CBOR_TAG)
        item.is_epoch = item.head.argument == SIO_CBOR_EPOCH_TAG;
    return item.after ? item : (SioCborItem){{SIO_CBOR_SIMPLE, SIO_CBOR_INDEFINITE, 0}, .after = cbor->end};
}

static bool sio_cbor_take_break(SioCbor *cbor)
{
    bool is_next = cbor->next < cbor->end && (unsigned char)*cbor->next == SIO_CBOR_BREAK;
    cbor->next += is_next;
    return is_next;
}

SIO_API void sio_cbor_skip(SioCbor *cbor)
{
    sio_cbor_scan_begin(&cbor->scan);
    if (sio_cbor_scan(&cbor->scan, cbor->next, cbor->end))
        cbor->next += cbor->scan.size;
    else
        sio_cbor_fail(cbor, "expected a value");
}

static SioSlice sio_cbor_take_piece(SioCbor *cbor, SioCborItem item, SioCborMajor major, const char *problem)
{
    if (item.head.major != major || item.head.minor == SIO_CBOR_INDEFINITE ||
        item.head.argument > (uint64_t)(cbor->end - item.after)) {
        sio_cbor_fail(cbor, problem);
        return sio_text_of("");
    }
    cbor->next = item.after + item.head.argument;
    return sio_text_between(item.after, cbor->next);
}

/* The result lasts until another is taken. */
static SioSlice sio_cbor_take_string(SioCbor *cbor, SioCborMajor major, const char *problem)
{
    SioCborItem item = sio_cbor_peek(cbor);
    SioSlice text = sio_text_of("");
    if (item.head.major == major && item.head.minor == SIO_CBOR_INDEFINITE) {
        for (cbor->next = item.after, cbor->scratch.size = 0; !cbor->problem && !sio_cbor_take_break(cbor);)
            sio_write_text(&cbor->scratch, sio_cbor_take_piece(cbor, sio_cbor_peek(cbor), major, problem));
        text = cbor->scratch.size > 0 ? sio_writer_text(&cbor->scratch) : text;
    } else {
        text = sio_cbor_take_piece(cbor, item, major, problem);
    }
    if (major == SIO_CBOR_TEXT && !sio_utf8_is_valid(text))
        sio_cbor_fail(cbor, "the string is not UTF-8");
    return cbor->problem ? sio_text_of("") : text;
}

/* Numbers */

static bool sio_cbor_is_whole(SioCborHead head)
{
    return head.major <= SIO_CBOR_NEGATIVE && head.minor <= SIO_CBOR_DOUBLE && head.argument <= INT64_MAX;
}

static int64_t sio_cbor_whole_of(SioCborHead head)
{
    return head.major == SIO_CBOR_NEGATIVE ? ~(int64_t)head.argument : (int64_t)head.argument;
}

static double sio_cbor_half_of(uint64_t bits)
{
    int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    double value = exponent == 0   ? ldexp(fraction, -24)
                   : exponent < 31 ? ldexp(fraction + 1024, exponent - 25)
                   : fraction      ? NAN
                                   : INFINITY;
    return bits & 0x8000 ? -value : value;
}

/* False if it is no number. */
static bool sio_cbor_number_of(SioCborHead head, double *value)
{
    uint32_t narrow = (uint32_t)head.argument;
    float single;
    memcpy(&single, &narrow, sizeof single);
    memcpy(value, &head.argument, sizeof *value);
    if (head.major <= SIO_CBOR_NEGATIVE)
        *value = head.major == SIO_CBOR_UNSIGNED ? (double)head.argument : -1 - (double)head.argument;
    else if (head.minor != SIO_CBOR_DOUBLE)
        *value = head.minor == SIO_CBOR_HALF ? sio_cbor_half_of(head.argument) : single;
    return head.major <= SIO_CBOR_NEGATIVE ||
           (head.major == SIO_CBOR_SIMPLE && head.minor >= SIO_CBOR_HALF && head.minor <= SIO_CBOR_DOUBLE);
}

/* Takes a number or a string as text, which may be in `digits`. */
static SioSlice sio_cbor_take_scalar(SioCbor *cbor, char digits[SIO_NUMBER_SIZE], const char *problem)
{
    SioCborItem item = sio_cbor_peek(cbor);
    double value;
    if (!sio_cbor_number_of(item.head, &value))
        return sio_cbor_take_string(cbor, SIO_CBOR_TEXT, problem);
    cbor->next = item.after;
    return sio_text_between(digits, sio_cbor_is_whole(item.head) ? sio_print_int(digits, sio_cbor_whole_of(item.head))
                                                                 : sio_print_float(digits, value));
}

static bool sio_cbor_scan_all(SioSlice text, SioDecimal *number)
{
    const char *end = text.start + text.length;
    return sio_scan_decimal(text.start, end, '.', number) && number->end == end;
}

/* Whether the next value is one that null= names. */
static bool sio_cbor_is_marker(SioCbor *cbor)
{
    const SioNulls *nulls = &cbor->spelling->nulls;
    const char *start = cbor->next;
    char digits[SIO_NUMBER_SIZE];
    SioDecimal number;
    SioCborHead head = sio_cbor_peek(cbor).head;
    if (nulls->count == 0 || (head.major != SIO_CBOR_TEXT && !sio_cbor_number_of(head, &(double){0})))
        return false;
    SioSlice text = sio_cbor_take_scalar(cbor, digits, "expected a string");
    cbor->next = cbor->problem ? cbor->next : start;
    return sio_is_null_text(nulls, text) || (sio_cbor_scan_all(text, &number) && sio_is_null_number(nulls, &number));
}

static bool sio_cbor_is_present(SioCbor *cbor)
{
    return cbor->spelling->nulls.count == 0 || !sio_cbor_is_marker(cbor) ||
           sio_cbor_fail(cbor, "the value is missing, and the field is not a Maybe");
}

SIO_API int64_t sio_cbor_int(SioCbor *cbor)
{
    static const char problem[] = "expected a whole number that fits an Int";
    SioCborItem item = sio_cbor_peek(cbor);
    char digits[SIO_NUMBER_SIZE];
    SioDecimal number;
    int64_t value;
    if (!sio_cbor_is_present(cbor))
        return 0;
    if (sio_cbor_is_whole(item.head)) {
        cbor->next = item.after;
        return sio_cbor_whole_of(item.head);
    }
    bool is_read = item.head.major > SIO_CBOR_NEGATIVE &&
                   sio_cbor_scan_all(sio_cbor_take_scalar(cbor, digits, problem), &number) &&
                   sio_decimal_to_int(&number, &value);
    return is_read ? value : sio_cbor_fail(cbor, problem);
}

SIO_API double sio_cbor_float(SioCbor *cbor)
{
    static const char problem[] = "expected a number";
    SioCborItem item = sio_cbor_peek(cbor);
    double value;
    if (!sio_cbor_is_present(cbor))
        return 0;
    if (!sio_cbor_number_of(item.head, &value))
        return sio_text_to_float(sio_cbor_take_string(cbor, SIO_CBOR_TEXT, problem), &value)
                   ? value
                   : sio_cbor_fail(cbor, problem);
    cbor->next = item.after;
    return value;
}

SIO_API bool sio_cbor_bool(SioCbor *cbor)
{
    static const char problem[] = "expected true or false";
    SioCborItem item = sio_cbor_peek(cbor);
    char digits[SIO_NUMBER_SIZE];
    if (item.head.major == SIO_CBOR_SIMPLE && (item.head.minor == SIO_CBOR_FALSE || item.head.minor == SIO_CBOR_TRUE)) {
        cbor->next = item.after;
        return item.head.minor == SIO_CBOR_TRUE;
    }
    int truth = sio_read_truth(sio_cbor_take_scalar(cbor, digits, problem));
    return truth < 0 ? sio_cbor_fail(cbor, problem) : truth;
}

/* A tagged number is of seconds. Anything else is read as it would be from text. */
SIO_API int64_t sio_cbor_time(SioCbor *cbor)
{
    SioCborItem item = sio_cbor_peek(cbor);
    char digits[SIO_NUMBER_SIZE];
    SioDecimal number;
    int64_t time = 0;
    SioSlice text = sio_cbor_take_scalar(cbor, digits, "expected a time");
    if (cbor->problem)
        return 0;
    cbor->spelling->key = cbor->depth > 0 ? cbor->levels[cbor->depth - 1].key : (SioSlice){0};
    bool is_number = item.head.major != SIO_CBOR_TEXT && sio_cbor_scan_all(text, &number);
    const char *problem =
        is_number && item.is_epoch ? (sio_decimal_to_scaled(&number, 9, &time) ? NULL : "the time is out of range")
        : is_number && !cbor->spelling->time_format ? sio_read_epoch(cbor->spelling, &number, &time)
                                                    : sio_read_time(cbor->spelling, sio_text_trim(text), &time);
    return problem ? sio_cbor_fail(cbor, problem) : time;
}

/* Text and missing values */

static SioSlice sio_cbor_base64(SioInstance *instance, SioCbor *cbor)
{
    SioWriter quoted = {0};
    cbor->wants_base64 = false;
    sio_write_bytes(&quoted, sio_cbor_take_string(cbor, SIO_CBOR_BYTES, "expected a string of bytes"));
    SioSlice text = sio_slice_from_bytes(instance, quoted.start + 1, quoted.size - 2);
    sio_writer_release(&quoted);
    return text;
}

SIO_API SioSlice sio_cbor_string(SioInstance *instance, SioCbor *cbor)
{
    if (cbor->wants_base64)
        return sio_cbor_base64(instance, cbor);
    char digits[SIO_NUMBER_SIZE];
    SioSlice text = sio_cbor_take_scalar(cbor, digits, "expected a string");
    return sio_slice_from_bytes(instance, text.start, (size_t)text.length);
}

SIO_API void sio_cbor_skip_string(SioCbor *cbor)
{
    char digits[SIO_NUMBER_SIZE];
    sio_cbor_take_scalar(cbor, digits, "expected a string");
}

SIO_API SioSlice sio_cbor_bytes(SioInstance *instance, SioCbor *cbor)
{
    SioSlice bytes = sio_cbor_take_string(cbor, SIO_CBOR_BYTES, "expected a string of bytes");
    return sio_slice_from_bytes(instance, bytes.start, (size_t)bytes.length);
}

SIO_API bool sio_cbor_null(SioCbor *cbor)
{
    SioCborHead head = sio_cbor_peek(cbor).head;
    bool is_null =
        (head.major == SIO_CBOR_SIMPLE && (head.minor == SIO_CBOR_NULL || head.minor == SIO_CBOR_UNDEFINED)) ||
        sio_cbor_is_marker(cbor);
    if (is_null)
        sio_cbor_skip(cbor);
    return is_null || cbor->problem;
}

SIO_API bool sio_cbor_null_scalar(SioCbor *cbor)
{
    if (sio_cbor_null(cbor))
        return true;
    const char *start = cbor->next;
    SioCborHead head = sio_cbor_peek(cbor).head;
    double value;
    bool is_null = head.major == SIO_CBOR_TEXT
                       ? sio_is_usual_null(sio_cbor_take_string(cbor, SIO_CBOR_TEXT, "expected a string"))
                       : sio_cbor_number_of(head, &value) && isnan(value);
    cbor->next = cbor->problem ? cbor->next : start;
    if (is_null)
        sio_cbor_skip(cbor);
    return is_null || cbor->problem;
}

/* Arrays and maps */

static void sio_cbor_enter(SioCbor *cbor, SioCborMajor major, const char *problem)
{
    SioCborItem item = sio_cbor_peek(cbor);
    if (item.head.major != major || cbor->depth == SIO_CBOR_DEPTH) {
        sio_cbor_fail(cbor, problem);
        return;
    }
    cbor->next = item.after;
    cbor->levels[cbor->depth++] =
        (SioCborLevel){item.after, item.head.argument, .is_indefinite = item.head.minor == SIO_CBOR_INDEFINITE};
}

static bool sio_cbor_has_member(SioCbor *cbor, SioCborLevel *level)
{
    bool has_ended = cbor->problem || (level->is_indefinite ? sio_cbor_take_break(cbor) : level->taken == level->count);
    level->taken += !has_ended;
    return !has_ended;
}

SIO_API void sio_cbor_begin_array(SioCbor *cbor)
{
    sio_cbor_enter(cbor, SIO_CBOR_ARRAY, "expected an array");
}

SIO_API bool sio_cbor_next_item(SioCbor *cbor)
{
    if (cbor->problem || sio_cbor_has_member(cbor, &cbor->levels[cbor->depth - 1]))
        return !cbor->problem;
    cbor->depth--;
    return false;
}

SIO_API void sio_cbor_next_part(SioCbor *cbor)
{
    if (cbor->is_bare)
        sio_cbor_fail(cbor, "the constructor needs arguments");
    else if (!sio_cbor_next_item(cbor))
        sio_cbor_fail(cbor, "the array has too few items");
}

SIO_API void sio_cbor_end_tuple(SioCbor *cbor)
{
    if (sio_cbor_next_item(cbor))
        sio_cbor_fail(cbor, "the array has too many items");
}

SIO_API void sio_cbor_begin_object(SioCbor *cbor)
{
    sio_cbor_enter(cbor, SIO_CBOR_MAP, "expected a map");
}

/* For messages, a key that is not all in the item is shown by its place. */
SIO_API bool sio_cbor_next_key(SioCbor *cbor)
{
    if (!sio_cbor_next_item(cbor))
        return false;
    cbor->key = sio_cbor_take_scalar(cbor, cbor->digits, "expected a key that is a string or a number");
    bool is_lasting = cbor->key.start != cbor->digits && cbor->key.start != cbor->scratch.start;
    cbor->levels[cbor->depth - 1].key = is_lasting && !cbor->problem ? cbor->key : (SioSlice){0};
    return !cbor->problem;
}

SIO_API SioSlice sio_cbor_key(SioInstance *instance, SioCbor *cbor)
{
    return sio_slice_from_bytes(instance, cbor->key.start, cbor->problem ? 0 : (size_t)cbor->key.length);
}

SIO_API bool sio_cbor_key_is(const SioCbor *cbor, const char *name, size_t size)
{
    return !cbor->problem && sio_text_equal(cbor->key, sio_slice_literal(name, (int64_t)size));
}

/* Records */

/* Whether the key in hand is the only one of its map that is like this name. Several are a failure, unless one is the
 * very name, so that a map is not searched again and again. */
static SIO_COLD bool sio_cbor_is_only_likeness(SioCbor *cbor, const char *name)
{
    SioCborLevel level = cbor->levels[cbor->depth - 1];
    const char *value = cbor->next;
    char digits[SIO_NUMBER_SIZE];
    int likenesses = 0, exact = 0;
    for (cbor->next = level.start, level.taken = 0; sio_cbor_has_member(cbor, &level); sio_cbor_skip(cbor)) {
        SioSlice key = sio_cbor_take_scalar(cbor, digits, "expected a key that is a string or a number");
        exact += sio_text_equal(key, sio_text_of(name));
        likenesses += sio_names_alike(key, name);
    }
    cbor->next = cbor->problem ? cbor->next : value;
    if (likenesses - exact > (exact ? SIO_CBOR_MOST_LIKENESSES : 1))
        sio_cbor_fail(cbor, "another key is as like the field's name as this one; spell the field as one of them");
    return exact == 0;
}

SIO_API int64_t sio_cbor_next_field_slowly(SioCbor *cbor, const char *names)
{
    if (!sio_cbor_next_key(cbor))
        return SIO_NO_MORE_FIELDS;
    int64_t count = 0, like = -1;
    const char *like_name = NULL;
    for (; *names; names += strlen(names) + 1, count++) {
        if (sio_cbor_key_is(cbor, names + 1, strlen(names + 1)))
            return count;
        if (like < 0 && sio_names_alike(cbor->key, names + 1)) {
            like = count;
            like_name = names + 1;
        }
    }
    return like_name && sio_cbor_is_only_likeness(cbor, like_name) ? like : count;
}

SIO_API int64_t sio_cbor_next_field(SioInstance *instance, SioCbor *cbor, SioCborOrder **memory, size_t place,
                                    const char *names)
{
    (void)instance, (void)memory, (void)place;
    return sio_cbor_next_field_slowly(cbor, names);
}

SIO_API SIO_COLD void sio_cbor_missing(SioCbor *cbor, const char *field)
{
    if (!cbor->problem)
        cbor->levels[cbor->depth++].key = sio_text_of(field);
    sio_cbor_fail(cbor, "it is missing");
}

/* Constructors */

SIO_API void sio_cbor_begin_constructor(SioCbor *cbor)
{
    if ((cbor->is_bare = sio_cbor_peek(cbor).head.major != SIO_CBOR_MAP)) {
        cbor->key = sio_cbor_take_string(cbor, SIO_CBOR_TEXT, "expected a constructor");
        return;
    }
    sio_cbor_begin_object(cbor);
    if (!sio_cbor_next_key(cbor))
        sio_cbor_fail(cbor, "expected a constructor");
    sio_cbor_begin_array(cbor);
}

SIO_API SIO_COLD void sio_cbor_unknown_constructor(SioCbor *cbor, const char *known)
{
    if (!cbor->problem)
        cbor->detail = known;
    sio_cbor_fail(cbor, "expected one of the constructors ");
}

SIO_API void sio_cbor_end_constructor(SioCbor *cbor)
{
    if (!cbor->is_bare) {
        sio_cbor_end_tuple(cbor);
        if (sio_cbor_next_key(cbor))
            sio_cbor_fail(cbor, "expected only one constructor");
    }
    cbor->is_bare = false;
}

/* Values of any shape */

SIO_API int64_t sio_cbor_kind(SioCbor *cbor)
{
    static const int64_t kinds[] = {
        [SIO_CBOR_UNSIGNED] = SIO_NEXT_INT, [SIO_CBOR_NEGATIVE] = SIO_NEXT_INT, [SIO_CBOR_BYTES] = SIO_NEXT_STRING,
        [SIO_CBOR_TEXT] = SIO_NEXT_STRING,  [SIO_CBOR_ARRAY] = SIO_NEXT_ARRAY,  [SIO_CBOR_MAP] = SIO_NEXT_OBJECT,
        [SIO_CBOR_SIMPLE] = SIO_NEXT_FLOAT,
    };
    if (sio_cbor_null(cbor))
        return SIO_NEXT_NULL;
    SioCborHead head = sio_cbor_peek(cbor).head;
    cbor->wants_base64 = head.major == SIO_CBOR_BYTES;
    bool is_bool = head.major == SIO_CBOR_SIMPLE && (head.minor == SIO_CBOR_FALSE || head.minor == SIO_CBOR_TRUE);
    return is_bool ? SIO_NEXT_BOOL : kinds[head.major];
}
