/* A wrong Int or Time loses rows later, and a wrong Float or String only costs an edit. So the narrower type needs
 * evidence, and what is ambiguous stays a String, with a note that names the option that settles it. */
#include "compiler/infer/typing.h"

#include <math.h>
#include <stdio.h>

#include "compiler/graph/uri.h"
#include "compiler/infer/names.h"
#include "runtime/core/text.h"
#include "runtime/node/log.h"

#define TIME_WORDS                                                                                                     \
    "time timestamp ts tst t at date datetime dt epoch unix unixtime utc when created updated modified seen received " \
    "sent start end sunrise sunset expires stamp "
#define LABEL_WORDS "id uid serial code zip postcode phone version firmware imei mac pin "
#define COUNTER_WORDS                                                                                                  \
    LABEL_WORDS "count counter cnt n no num number seq sequence index idx channel port status state mode type flags "  \
                "year month day hour minute steps bytes packets errors retries protocol ok quantity qty record "       \
                "events messages "
#define MEASURE_WORDS                                                                                                  \
    "temp temperature humidity hum rh pressure voltage volts current power energy speed lat latitude lon lng "         \
    "longitude altitude price amount cost weight level value rate ratio percent distance flow mean avg average "
#define MISSING_WORDS                                                                                                  \
    "- -- --- ? . \\N none nil unknown unavailable undefined missing err error n.a. n/d inf -inf infinity #DIV/0! "    \
    "#VALUE! #REF! #NUM! "

enum {
    MOST_FIELDS = 500,        /* An object with more has data for keys. */
    ENOUGH_FAILURES = 50,     /* To give up a trial in which most values fail. */
    ENOUGH_CHANGES = 100,     /* A measurement that changed so often would have shown a fraction. */
    FIRST_LIKELY_DAY = 36526, /* The years 2000 and 2041, in a spreadsheet. */
    LAST_LIKELY_DAY = 51502,
    SHORTEST_PHONE_NUMBER = 10,
};

/* How the values at one place read as one kind. */
typedef struct {
    size_t read, missing, failed;
    SioSlice failure; /* The first. */
    SioSlice marker;  /* A word that would be missing, if null= named it. */
    bool needs_option, has_day_order;
    bool has_fraction;
    bool has_prefix; /* A leading zero, or the `+` of a phone number. */
    size_t changes, falls, least_count;
    double last, least, next_least, greatest;
} Trial;

static void tally_value(Trial *trial, double value)
{
    trial->changes += trial->read > 0 && value != trial->last;
    trial->falls += trial->read > 0 && value < trial->last;
    trial->read++;
    trial->last = value;
    trial->greatest = fmax(trial->greatest, value);
    if (value != trial->least)
        trial->next_least = fmin(trial->next_least, fmax(trial->least, value));
    trial->least_count = value < trial->least ? 1 : trial->least_count + (value == trial->least);
    trial->least = fmin(trial->least, value);
}

static void tally_spelling(Trial *trial, SioSlice text, char point)
{
    for (int64_t index = 0; index < text.length; index++)
        trial->has_fraction |= text.start[index] == (point ? point : '.') || sio_to_lower(text.start[index]) == 'e';
    trial->has_prefix |= text.length > 1 && text.start[0] == '0' && sio_is_digit(text.start[1]);
    trial->has_prefix |= text.length >= SHORTEST_PHONE_NUMBER && text.start[0] == '+';
}

static void tally_failure(Trial *trial, const SioSpelling *spelling, SioSlice text)
{
    if (sio_text_among(text, MISSING_WORDS) >= 0 && spelling->nulls.count < SIO_MOST_NULLS) {
        trial->marker = text;
        trial->missing++;
    } else if (trial->failed++ == 0) {
        trial->failure = text;
        trial->needs_option = spelling->needs_option;
    }
}

/* It works on a copy of the dialect. `time_format` may be NULL. */
static Trial try_kind(const Inference *inference, const Shape *shape, ShapeKind kind, const char *time_format)
{
    SioSpelling spelling = *inference->dialect.spelling;
    SioDialect dialect = inference->dialect;
    SioColumn column = {.kind = kind, .is_optional = true};
    Trial trial = {.least = INFINITY, .next_least = INFINITY, .greatest = -INFINITY};
    dialect.spelling = &spelling;
    spelling.time_format = time_format ? time_format : spelling.time_format;
    for (size_t index = 0; kind == SHAPE_TIME && !spelling.time_format && index < shape->texts.count; index++)
        if (!sio_spelling_learn(&spelling, sio_text_trim(shape->texts.items[index])))
            break;
    for (size_t index = 0; index < shape->texts.count && trial.failed <= trial.read + ENOUGH_FAILURES; index++) {
        SioSlice text = sio_text_trim(shape->texts.items[index]);
        spelling.needs_option = false;
        if (sio_read_cell(&dialect, &column, 0, text, NULL)) {
            tally_failure(&trial, &spelling, text);
        } else if (!column.is_present[0]) {
            trial.missing++;
        } else {
            tally_value(&trial, kind == SHAPE_FLOAT ? column.floats[0] : (double)column.ints[0]);
            tally_spelling(&trial, text, dialect.point);
        }
    }
    trial.has_day_order = spelling.order.day != 0;
    return trial;
}

static bool fits(Trial trial)
{
    return trial.read > 0 && trial.failed == 0;
}

/* Gives the shape a kind that fits it, and has null= name its words for a missing value. */
static void settle(Inference *inference, Shape *shape, ShapeKind kind, Trial trial)
{
    shape->kind = kind;
    shape->is_optional |= trial.missing > 0;
    for (; trial.marker.start; trial = try_kind(inference, shape, kind, NULL)) {
        const char *word = arena_string(inference->arena, trial.marker.start, (size_t)trial.marker.length);
        sio_nulls_add(&inference->dialect.spelling->nulls, word);
        inference_add_option(inference, "null", word);
    }
}

/* Numbers */

static bool is_epoch(const Inference *inference, const Shape *shape, Trial time)
{
    static const double year_2000 = 946684800e9, year_2041 = 2240611200e9;
    const SioSpelling *spelling = inference->dialect.spelling;
    bool is_recent = time.least >= year_2000 && time.greatest < year_2041;
    if (shape->is_unnamed)
        return fits(time) && is_recent && time.changes > 0 && time.falls * 4 <= time.changes;
    return fits(time) && (is_recent || spelling->has_given_unit || spelling->time_format);
}

static bool is_count(const Shape *shape, Trial number)
{
    static const double last_exact_float = 9007199254740992.0;
    if (number.greatest > last_exact_float || (!shape->is_unnamed && name_ends_with_word(shape->name, COUNTER_WORDS)))
        return true;
    return number.changes >= ENOUGH_CHANGES && !name_has_word(shape->name, MEASURE_WORDS);
}

/* Loggers write such numbers for a failed reading, but only their owner can be sure. */
static void note_sentinel(Inference *inference, const Shape *shape, Trial number)
{
    static const double usual[] = {-99, -99.9, -127, -200, -999, -999.9, -9999, -32768, -99999};
    const char *last = inference->notes.count ? vector_last(inference->notes) : "";
    for (size_t index = 0; index < COUNT_OF(usual); index++) {
        const char *advice = arena_format(inference->arena, "run `sio infer` again with null=%g.", usual[index]);
        if (number.least == usual[index] && isfinite(number.next_least) && number.next_least > number.least / 3 &&
            !text_ends_with(last, advice))
            inference_note(inference, "`%s` has %g, far below its other values. If that means no value, %s",
                           shape->name, number.least, advice);
    }
}

static void choose_number(Inference *inference, Shape *shape, Trial number)
{
    bool may_be_time = shape->is_unnamed || (name_has_word(shape->name, TIME_WORDS) &&
                                             !name_ends_with_word(shape->name, LABEL_WORDS "count bytes "));
    Trial time = may_be_time ? try_kind(inference, shape, SHAPE_TIME, NULL) : (Trial){0};
    if (is_epoch(inference, shape, time)) {
        settle(inference, shape, SHAPE_TIME, time);
        return;
    }
    if (time.needs_option && !shape->is_unnamed && number.least > FIRST_LIKELY_DAY && number.greatest < LAST_LIKELY_DAY)
        inference_note(inference,
                       "If `%s` is a spreadsheet's count of days, run `sio infer` again with time_unit=spreadsheet.",
                       shape->name);
    bool may_be_version = shape->quoted > number.missing && !name_has_word(shape->name, MEASURE_WORDS);
    if (may_be_version && !name_ends_with_word(shape->name, LABEL_WORDS))
        inference_note(inference, "`%s` holds numbers in quotes. If it is a quantity, it can be a Float.", shape->name);
    bool is_label = number.has_fraction ? name_ends_with_word(shape->name, LABEL_WORDS)
                                        : number.has_prefix || !fits(try_kind(inference, shape, SHAPE_INT, NULL));
    if (is_label || may_be_version)
        return;
    settle(inference, shape, !number.has_fraction && is_count(shape, number) ? SHAPE_INT : SHAPE_FLOAT, number);
    note_sentinel(inference, shape, number);
}

/* Times that are text */

/* Finds the first two formats that read every value, and returns how many there are. */
static size_t find_time_formats(const Inference *inference, const Shape *shape, const char *found[2])
{
    static const char *const days[] = {"%d/%m/%Y", "%m/%d/%Y", "%d-%m-%Y",  "%m-%d-%Y", "%d/%m/%y", "%m/%d/%y",
                                       "%y/%m/%d", "%d-%m-%y", "%y-%m-%d",  "%d.%m.%y", "%y.%m.%d", "%Y:%m:%d",
                                       "%F",       "%Y%m%d",   "%B %d, %Y", "%d %B %Y", "%a %b %e"};
    static const char *const clocks[] = {"",          " %T",     " %H:%M", " %I:%M:%S %p", " %I:%M %p",
                                         ", %T",      " %T %z",  "T%T",    " %H.%M.%S",    " %H-%M-%S",
                                         "_%H-%M-%S", "-%H%M%S", " %T %Y"};
    Shape first = {.texts = {.items = shape->texts.items, .count = shape->texts.count < 3 ? shape->texts.count : 3}};
    size_t count = 0;
    for (size_t index = 0; index < COUNT_OF(days) * COUNT_OF(clocks) && count < 2; index++) {
        char format[SIO_QUOTE_SIZE];
        snprintf(format, sizeof format, "%s%s", days[index / COUNT_OF(clocks)], clocks[index % COUNT_OF(clocks)]);
        if (strpbrk(format, "YyF") && try_kind(inference, &first, SHAPE_TIME, format).failed == 0 &&
            fits(try_kind(inference, shape, SHAPE_TIME, format)))
            found[count++] = arena_format(inference->arena, "%s", format);
    }
    return count;
}

static const char *encoded(Arena *arena, const char *value)
{
    Text text = {.arena = arena};
    uri_append_encoded(&text, value);
    return text_string(&text);
}

static bool choose_time(Inference *inference, Shape *shape)
{
    SioSpelling *spelling = inference->dialect.spelling;
    Trial time = try_kind(inference, shape, SHAPE_TIME, NULL);
    /* A node looks through a file for the order of day and month, but a feed may start on a day that hides it. */
    bool needs_format = !fits(time) || (time.has_day_order && !inference->sample->is_file);
    const char *formats[2];
    size_t count = needs_format && !spelling->time_format ? find_time_formats(inference, shape, formats) : 0;
    if (count == 1 || (count > 1 && fits(time))) {
        inference_add_option(inference, "time_format", spelling->time_format = formats[0]);
        time = try_kind(inference, shape, SHAPE_TIME, NULL);
    } else if (count > 1) {
        inference_note(inference,
                       "`%s` is a String, since its dates can be read in two ways. To make it a Time, run `sio infer` "
                       "again with time_format=%s or time_format=%s.",
                       shape->name, encoded(inference->arena, formats[0]), encoded(inference->arena, formats[1]));
    } else if (time.read > time.failed && time.failed > 0) {
        char text[SIO_QUOTE_SIZE];
        inference_note(inference, "`%s` is a String, since `%s` is not a time.", shape->name,
                       sio_quote(text, time.failure));
    }
    if (fits(time))
        settle(inference, shape, SHAPE_TIME, time);
    return fits(time);
}

/* Any value */

/* A state that is `ON` or `OFF` often has a third word, and a lone letter may be anything but in a database. */
static bool has_only_truth_words(const Inference *inference, const Shape *shape)
{
    bool is_database = sio_connector_traits(inference->endpoint->scheme)->is_database;
    vector_each (text, shape->texts)
        if (!sio_is_usual_null(sio_text_trim(*text)) &&
            sio_text_among(sio_text_trim(*text), is_database ? "true false t f " : "true false yes no ") < 0)
            return false;
    return true;
}

static void note_near_number(Inference *inference, const Shape *shape, Trial number)
{
    char text[SIO_QUOTE_SIZE];
    sio_quote(text, number.failure);
    if (number.needs_option)
        inference_note(inference,
                       "`%s` is a String, since `%s` can be read in two ways. To make it a number, run `sio infer` "
                       "again with `decimal=.` or `decimal=,`.",
                       shape->name, text);
    else if (number.read > number.failed)
        inference_note(inference,
                       "`%s` is a String, since `%s` is not a number. If that means no value, name it by null= and "
                       "run `sio infer` again.",
                       shape->name, text);
}

static void choose_scalar(Inference *inference, Shape *shape)
{
    shape->kind = shape->truths > 0 ? SHAPE_JSON : SHAPE_STRING;
    if (shape->truths > 0 || has_only_truth_words(inference, shape)) {
        Trial truth = try_kind(inference, shape, SHAPE_BOOL, NULL);
        if (truth.failed == 0 && truth.read + shape->truths > 0)
            settle(inference, shape, SHAPE_BOOL, truth);
        return;
    }
    Trial number = try_kind(inference, shape, SHAPE_FLOAT, NULL);
    if (fits(number))
        choose_number(inference, shape, number);
    else if (number.read > 0 || number.needs_option || !choose_time(inference, shape))
        note_near_number(inference, shape, number);
}

static bool has_data_for_keys(const Shape *shape)
{
    return shape->fields.count > MOST_FIELDS || table_get(&shape->field_by_name, "", 0);
}

static void choose(Inference *inference, Shape *shape, bool may_be_absent)
{
    bool is_table = inference->format == SIO_FORMAT_CSV;
    int sorts = (shape->texts.count + shape->truths > 0) + (shape->lists > 0) + (shape->objects > 0);
    shape->is_optional = may_be_absent || shape->nulls > 0;
    if (sorts != 1 || (shape->objects > 0 && shape->fields.count == 0)) {
        shape->kind = is_table ? SHAPE_STRING : SHAPE_JSON;
    } else if (shape->lists > 0) {
        shape->kind = SHAPE_LIST;
        choose(inference, shape->item, false);
    } else if (shape->objects > 0) {
        shape->kind = !is_table && has_data_for_keys(shape) ? SHAPE_MAP : SHAPE_RECORD;
        for (size_t index = 0; shape->kind == SHAPE_RECORD && index < shape->fields.count; index++)
            choose(inference, shape->fields.items[index], shape->fields.items[index]->holders < shape->objects);
    } else {
        choose_scalar(inference, shape);
    }
}

void typing_choose(Inference *inference)
{
    const char *time_format = inference->dialect.spelling->time_format;
    size_t note_count = inference->notes.count;
    choose(inference, inference->row, false);
    if (inference->dialect.spelling->time_format == time_format)
        return;
    inference->notes.count = note_count; /* The new format holds for the fields before it too. */
    choose(inference, inference->row, false);
}
