/* How one source spells times and missing values: what its options say, and what its earlier rows have shown.
 * Zeroed, it knows nothing. A reader returns NULL, or what is wrong with the text. */
#pragma once

#include "runtime/number.h"
#include "runtime/slice.h"
#include "runtime/zone.h"

typedef struct {
    SioZoneRules *rules;    /* Owned. NULL for a fixed offset. */
    int offsets[2];         /* Seconds ahead of UTC. They differ in the hour that happens twice. */
    int64_t cached_quarter; /* The quarter of an hour, in local time, for which they hold. */
    int64_t last_time;
} SioZone;

typedef struct {
    const char *null_text; /* Or NULL. */
    double null_number;
    bool has_null_number;
    const char *time_format; /* Or NULL. */
    int64_t time_unit;       /* Nanoseconds; 0 until it is known. */
    int day_order;           /* Above 0 once 13/01 has been seen, and below once 01/13 has. */
    SioZone zone;
    char day[10]; /* The last date that was read in the standard spelling, and when it began. */
    int64_t midnight;
    bool needs_option; /* The last problem is not a bad row, but one that only an option can settle. */
} SioSpelling;

SIO_API const char *sio_read_time(SioSpelling *spelling, SioSlice text, int64_t *time);
SIO_API const char *sio_read_epoch(SioSpelling *spelling, const SioDecimal *number, int64_t *time);

/* Takes `UTC`, `+01:00` or `Europe/Rome`. After that, the spelling must be released. */
SIO_API bool sio_spelling_set_zone(SioSpelling *spelling, const char *zone);
SIO_API void sio_spelling_release(SioSpelling *spelling);

SIO_API void sio_spelling_set_null(SioSpelling *spelling, const char *text);

SIO_API bool sio_is_null_text(const SioSpelling *spelling, SioSlice text);
SIO_API bool sio_is_null_number(const SioSpelling *spelling, const SioDecimal *number);

/* Reads only the commonest spelling, 2024-01-31 12:00:00.25Z, whose decimals and Z may be absent. */
SIO_API bool sio_read_standard_time(SioSpelling *spelling, SioSlice text, int64_t *time);
