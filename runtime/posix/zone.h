/* Named time zones, from the system's TZif files (RFC 8536). The C library could read those only through the variable
 * TZ, which all threads and all sources share, and would add a tenth to a static node. The caller frees a SioZoneRules
 * with free(). */
#pragma once

#include "runtime/core/api.h"

typedef struct SioZoneRules SioZoneRules;

/* $TZDIR, or else /usr/share/zoneinfo. */
SIO_API const char *sio_zone_folder(void);

/* A name such as Europe/Rome, in that folder. NULL if there is no such file, or it is damaged. */
SIO_API SioZoneRules *sio_zone_load(const char *name);

/* How many seconds the zone is ahead of UTC, at that many seconds since 1970. The year is one that a Time can have. */
SIO_API int sio_zone_offset(const SioZoneRules *rules, int64_t seconds);

/* The first second after that one at which the offset may change, or INT64_MAX. */
SIO_API int64_t sio_zone_next_change(const SioZoneRules *rules, int64_t seconds);
