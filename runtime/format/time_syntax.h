/* How one source spells times and missing values: what its options say, and what its rows have shown. CSV and JSON
 * share it, and so agree. The source owns its SioSpelling, which knows nothing when zeroed. A reader returns NULL, or
 * what is wrong with the text. */
#pragma once

#include "runtime/core/minute.h"
#include "runtime/format/local_time.h"
#include "runtime/format/words.h"
#include "runtime/node/component.h"

enum { SIO_TIME_COLUMNS = 4 };

/* The whole numbers that are surely epoch times, and their unit in nanoseconds. Zeroed, there are none. */
typedef struct {
    int64_t unit, least, most;
} SioEpochs;

/* False if it is not one of them. */
SIO_INLINE bool sio_epochs_scale(const SioEpochs *epochs, int64_t number, int64_t *time)
{
    *time = (int64_t)((uint64_t)number * (uint64_t)epochs->unit);
    return number >= epochs->least && number <= epochs->most;
}

/* What is known of one column of times. */
typedef struct {
    uint64_t id;
    SioLocalHistory history;
    int digit_dates, other_numbers; /* How many of each a survey has found. */
    bool is_used, is_surveyed;
} SioTimeColumn;

/* What rows have shown of dates such as 01/02/03. */
typedef struct {
    int day;        /* Above 0 once 13/01 has been seen, and below once 01/13 has. */
    int year;       /* Above 0 once a year of two digits is known to come last, and below if it may come first. */
    int short_date; /* The last such date, as one number. */
} SioDateOrder;

typedef struct SioSpelling {
    const char *path; /* For notes; NULL if there are to be none. */
    const struct SioNode *node;
    SioNulls nulls;
    const char *time_format; /* Or NULL. */
    SioEpochs epochs;        /* Unless the unit is given, it is that of the last number. */
    bool has_given_unit, counts_spreadsheet_days;
    bool has_digit_dates; /* So a small number is a bad date, and not a time in 1970. */
    bool has_late_epochs; /* Numbers that could be hours, as in 2022081406, are known to be seconds. */
    bool has_noted_year;
    SioDateOrder order;
    SioZone zone;

    /* The column of the time being read: its key in JSON, or its place in CSV. */
    SioSlice key;
    size_t place;
    SioTimeColumn columns[SIO_TIME_COLUMNS];

    /* Gives sio_spelling_learn each cell of that column in the whole file, while it asks for more. May be NULL. */
    void (*survey)(struct SioSpelling *spelling, void *source);
    void *source;

    char day[10]; /* The last date that was read in the standard spelling, and when it began. */
    int64_t midnight;
    SioMinute minutes[SIO_TIME_COLUMNS]; /* What each column last held. Columns that share one only miss more often. */
    int64_t last_times[SIO_TIME_COLUMNS];
    bool needs_option; /* The last problem is not a bad row, but one that only an option can settle. */
} SioSpelling;

/* The whole numbers that can be read as times by scaling alone. */
SIO_INLINE SioEpochs sio_plain_epochs(const SioSpelling *spelling)
{
    return spelling->time_format || spelling->zone.rules ? (SioEpochs){0} : spelling->epochs;
}

/* What the current column last held. */
SIO_INLINE SioMinute *sio_last_minute(SioSpelling *spelling)
{
    return &spelling->minutes[(spelling->place + (size_t)spelling->key.length) % SIO_TIME_COLUMNS];
}

SIO_API const char *sio_read_time(SioSpelling *spelling, SioSlice text, int64_t *time);
SIO_API const char *sio_read_epoch(SioSpelling *spelling, const SioDecimal *number, int64_t *time);

/* Reads only what can teach it nothing: the standard spelling, 2024-01-31 12:00:00.25+01:00, whose decimals and offset
 * may be absent; and a time in the same minute and spelling as the last. */
SIO_API bool sio_read_plain_time(SioSpelling *spelling, SioSlice text, int64_t *time);

/* `unit` is in nanoseconds; 0 forgets the last. */
SIO_API void sio_spelling_set_unit(SioSpelling *spelling, int64_t unit);

/* For a survey. Returns whether more cells could settle something. */
SIO_API bool sio_spelling_learn(SioSpelling *spelling, SioSlice cell);
