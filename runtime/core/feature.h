/* What a node goes without: features, which it could be asked for though its program does not need them, and modules.
 * A small node is compiled with -DSIO_FEATURES= and only some of these bits. Each test here is a constant, so the C
 * compiler drops the code behind it. */
#pragma once

#include "runtime/core/api.h"

/* In the order of their bits. */
#define SIO_FEATURE_NAMES "csv", "jsonl", "state", "metrics", "devices", "spellings", "speed"

#define SIO_FEATURE_CSV 1        /* Reading it; any node can write it. */
#define SIO_FEATURE_JSONL 2      /* Likewise. */
#define SIO_FEATURE_STATE 4      /* --state */
#define SIO_FEATURE_METRICS 8    /* --metrics */
#define SIO_FEATURE_DEVICES 16   /* Serial ports, and follow=. */
#define SIO_FEATURE_SPELLINGS 32 /* Encodings but UTF-8, numbers as a locale writes them, time_format= and zone=. */
#define SIO_FEATURE_SPEED 64     /* The readers' fast paths. */

#ifndef SIO_FEATURES
#define SIO_FEATURES 127
#endif

#define SIO_HAS(feature) ((SIO_FEATURES & SIO_FEATURE_##feature) != 0)
#define SIO_IF(feature, pointer) (SIO_HAS(feature) ? (pointer) : NULL)

/* For a part's `measure`. A node with state lists its metrics when it hands over. */
#define SIO_IF_MEASURED(function) (SIO_HAS(METRICS) || SIO_HAS(STATE) ? (function) : NULL)

/* Whether the node holds runtime/MODULE.h. sio reads these, and answers at the top of NODE.c. */
#ifdef SIO_STANDALONE
#define SIO_HOLDS(module) SIO_HOLDS_##module
#else
#define SIO_HOLDS(module) true
#endif
#define SIO_IF_HELD(module, pointer) (SIO_HOLDS(module) ? (pointer) : NULL)
