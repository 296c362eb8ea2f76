/* Local time in a zone whose rules the compiler has built in. Operands are borrowed; a result is owned by the caller.
 *
 * A zone is a table of eight-byte words, lowest byte first, with one for each offset that the zone takes during the
 * years that a Time can have. They are in order of time, and the first also holds for all earlier times. */
#pragma once

#include "runtime/core/slice.h"

/* In the order of the constructors of the library's `Period`. */
typedef enum { SIO_PERIOD_DAY, SIO_PERIOD_WEEK, SIO_PERIOD_MONTH, SIO_PERIOD_YEAR } SioPeriod;

enum { SIO_ZONE_OFFSET_BITS = 20, SIO_ZONE_OFFSET_BIAS = 1 << (SIO_ZONE_OFFSET_BITS - 1) };

/* The word which says that from this second since 1970, the zone is so many seconds ahead of UTC. */
SIO_INLINE uint64_t sio_zone_word(int64_t since, int offset)
{
    return (uint64_t)since << SIO_ZONE_OFFSET_BITS | (uint64_t)(offset + SIO_ZONE_OFFSET_BIAS);
}

/* How many seconds the zone is ahead of UTC at a time. */
SIO_API int64_t sio_time_offset_in(SioSlice zone, int64_t time);

/* A local time that happens twice is the earlier. One that is skipped is read by the offset before the gap. */
SIO_API bool sio_time_parse_in(SioSlice zone, SioSlice format, SioSlice text, int64_t *result);
SIO_API SioSlice sio_time_format_in(SioInstance *instance, SioSlice zone, SioSlice format, int64_t time);

/* The bounds of the SioPeriod that holds a time, which saturate. A period starts when the local clock first shows its
 * first midnight or later, and ends where the next starts. So periods never overlap, even if the clock goes back. */
SIO_API int64_t sio_period_start(SioSlice zone, int64_t period, int64_t time);
SIO_API int64_t sio_period_end(SioSlice zone, int64_t period, int64_t time);
