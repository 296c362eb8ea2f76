/* Compile-time switches for what a node is built without: optional features, which its program does not need but a user
 * could ask for, and runtime modules. A small node is compiled with -DSIO_FEATURES= and only some of these bits. Each
 * test here is a constant, so the C compiler drops the code behind it. */
#pragma once

#include "runtime/core/api.h"

enum {
#define FEATURE(id, name) SIO_FEATURE_BIT_##id,
#include "runtime/core/features.def"
    SIO_FEATURE_COUNT
};

enum {
#define FEATURE(id, name) SIO_FEATURE_##id = 1 << SIO_FEATURE_BIT_##id,
#include "runtime/core/features.def"
};

#ifndef SIO_FEATURES
#define SIO_FEATURES ((1U << SIO_FEATURE_COUNT) - 1)
#endif

#define SIO_HAS(feature) ((SIO_FEATURES & SIO_FEATURE_##feature) != 0)
#define SIO_IF(feature, pointer) (SIO_HAS(feature) ? (pointer) : NULL)

/* For a component's `measure`. A node with state lists its metrics when it hands over. */
#define SIO_IF_MEASURED(function) (SIO_HAS(METRICS) || SIO_HAS(STATE) ? (function) : NULL)

/* Whether the node includes that module of runtime/core/modules.def. sio defines the answers at the top of NODE.c. */
#ifdef SIO_STANDALONE
#define SIO_HOLDS(module) SIO_HOLDS_##module
#else
#define SIO_HOLDS(module) true
#endif
#define SIO_IF_HELD(module, pointer) (SIO_HOLDS(module) ? (pointer) : NULL)
