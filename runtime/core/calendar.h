/* Times as text. A time is nanoseconds since 1970, UTC. Operands are borrowed; a result is owned by the caller.
 *
 * Formats know %Y %y %m %d %e %j %H %I %M %S %f (decimals of a second) %p %b %B %a %A %s %z %Z %F %T and %%. */
#pragma once

#include "runtime/core/minute.h"

enum { SIO_TIME_SIZE = 32, SIO_DAY_SECONDS = 86400 };

/* The primitives. A time without %z is UTC. */
SIO_API bool sio_time_parse(SioInstance *instance, SioSlice format, SioSlice text, int64_t *result);
SIO_API SioSlice sio_time_format(SioInstance *instance, SioSlice format, int64_t time);

/* As the clocks show it that are so many seconds ahead of UTC. */
SIO_API SioSlice sio_time_format_at(SioInstance *instance, SioSlice format, int64_t time, int offset);

/* Writes RFC 3339 with 3, 6 or 9 decimals, in under SIO_TIME_SIZE bytes, and returns the end. */
SIO_API char *sio_print_time(char *out, int64_t time);

/* The last second that was written. Zeroed, there has been none. */
typedef struct {
    int64_t second;
    char text[sizeof "2024-01-31T12:00:00." - 1];
} SioPrintedSecond;

/* The same, but quicker for a time in that second. */
SIO_API char *sio_print_next_time(char *out, int64_t time, SioPrintedSecond *last);

/* Nanoseconds as the language writes a duration, such as `90s` or `1.5h`. Printing is as for a time. */
SIO_API char *sio_print_duration(char *out, int64_t nanoseconds);
SIO_API bool sio_parse_duration(SioSlice text, int64_t *nanoseconds);

/* For the readers: a date and a time of day, as they were written. */
typedef struct {
    int year, month, day, day_of_year, hour, minute, second, nanosecond;
    int offset;   /* Seconds ahead of UTC. */
    int half_day; /* 1 for AM, 2 for PM. */
    bool has_offset;
    SioSlice seconds, fraction; /* Their digits, in the text that was read. */
} SioDate;

#define SIO_EPOCH_DATE ((SioDate){.year = 1970, .month = 1, .day = 1})

/* What the clocks show that are so many seconds ahead of UTC. */
SIO_API SioDate sio_date_at(int64_t time, int offset);

/* Reads what the format describes from the front of `text`, and takes it off. Failing, it changes nothing. */
SIO_API bool sio_scan_date(SioSlice format, SioSlice *text, SioDate *date);

/* False if there is no such date, or it is outside the years 1678 to 2261. */
SIO_API bool sio_date_to_time(const SioDate *date, int64_t *time);

/* Notes the minute of a text that was read as this date, and so as this time. */
SIO_API void sio_date_remember(SioMinute *minute, const SioDate *date, SioSlice text, int64_t time);

/* Days since 1970. Month 13 is the next January, and the day may lie outside its month. */
SIO_API int sio_days_from_civil(int year, int month, int day);
