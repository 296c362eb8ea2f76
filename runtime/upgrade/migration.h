/* Converts an operator's saved state for the operator that takes it over in an upgrade. The caller owns the buffers. */
#pragma once

#include "runtime/core/wire.h"
#include "runtime/upgrade/identity.h"

/* Whether its state is coded in another way than its partner's. */
SIO_API bool sio_needs_migration(const SioIdentity *operation);

/* Reads the state of the operator's partner, and appends its own. Each key's state lacks the operators that start
 * afresh. False if what it read was not valid. */
SIO_API bool sio_migrate(const SioIdentity *operation, SioReader from, SioWriter *to);

/* For a reader's `absent`: for each operator inside it, at any depth and in order, whether that starts afresh. The
 * caller frees it. */
SIO_API bool *sio_absent_members(const SioIdentity *operation);
