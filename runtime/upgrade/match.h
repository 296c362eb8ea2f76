/* Pairs the identities of an old program with those of a new one, and leaves ambiguous ones without a partner. The
 * caller owns both lists. */
#pragma once

#include "runtime/upgrade/identity.h"

/* Sets the `partner` of each in both lists. Partners need not mean the same: see upgrade.h. */
SIO_API void sio_match(SioIdentities *old, SioIdentities *new);

/* Whether the two are of one program's text and one plan. */
SIO_API bool sio_is_same_plan(const SioIdentities *old, const SioIdentities *new);

/* After matching: whether one program sends several streams for the sinks that the other feeds from this one alone. */
SIO_API bool sio_stream_is_split(const SioIdentity *stream, const SioIdentities *own, const SioIdentities *others);
