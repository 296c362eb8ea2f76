/* What becomes of each state of a checkpoint when another program takes it over. A node and `sio state check` both ask
 * here, so they cannot disagree. docs/upgrading.md gives the rules. The caller owns the lists. */
#pragma once

#include "runtime/upgrade/identity.h"

typedef struct {
    bool needs_consent; /* By adopt=true. */
    bool is_blocked;    /* It would lose events that have not been delivered. */
} SioUpgrade;

/* Matches the two lists, and gives a fate to each that is new, and to each old one that has no partner. */
SIO_API SioUpgrade sio_upgrade_judge(SioIdentities *old, SioIdentities *new);

/* Appends a line for each state that people would ask about. */
SIO_API void sio_upgrade_table(const SioIdentities *old, const SioIdentities *new, SioWriter *table);

/* For a sink with a partner: whether its rows can no longer go in the same file as the old ones. */
SIO_API bool sio_upgrade_reshapes(const SioIdentity *sink);

/* For a streamByKey with a partner: whether its keys are now shared out in another way. */
SIO_API bool sio_upgrade_rescales(const SioIdentity *keyed);
