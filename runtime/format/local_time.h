/* Converts local times in a zone to UTC. In the hour that happens twice, the earlier rows of the same column decide
 * which of the two is meant. The caller owns the zone and the history. */
#pragma once

#include "runtime/core/slice.h"
#include "runtime/posix/zone.h"

/* Zeroed, it is UTC. */
typedef struct {
    SioZoneRules *rules;    /* Owned. NULL for a fixed offset. */
    int offsets[2];         /* Seconds ahead of UTC. They differ in the hour that happens twice. */
    int64_t cached_quarter; /* The quarter of an hour, in local time, for which they hold. */
} SioZone;

/* Zeroed, it has had no rows. */
typedef struct {
    int64_t local, time;        /* Of the last row. */
    int64_t step;               /* From the stamp before its own. */
    int64_t rows, earlier_rows; /* How many have had the last stamp, and the one before. */
    int64_t trend;              /* Above 0 if the stamps mostly rise, and below if they fall. */
    bool is_repeated;           /* The last is in the hour that happens twice. */
    bool is_unsure;             /* Some row may have been put in the wrong one. The caller clears this. */
} SioLocalHistory;

/* Takes `UTC`, `+01:00` or `Europe/Rome`. After that, the zone must be released. */
SIO_API bool sio_zone_set(SioZone *zone, const char *name);
SIO_API void sio_zone_release(SioZone *zone);

SIO_API int64_t sio_from_local(SioZone *zone, SioLocalHistory *history, int64_t local);

/* A row with an offset of its own, or an epoch time, also shows how far the column has got. The zone has rules. */
SIO_API void sio_note_absolute(SioZone *zone, SioLocalHistory *history, int64_t time);
