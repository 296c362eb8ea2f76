/* Stops a node that is asked for a feature that it was built without. */
#pragma once

#include "runtime/core/feature.h"
#include "runtime/node/node.h"

/* Whether the node has the feature. If not, it is stopped, since it has been asked to use it. */
#define SIO_REQUIRE(node, feature) (SIO_HAS(feature) || (sio_refuse_feature(node, SIO_FEATURE_##feature), false))
SIO_API void sio_refuse_feature(SioNode *node, unsigned feature);

/* Adds a stub in place of the component that would take the flag, which is named like its feature. */
SIO_API void sio_refuse_flag(SioNode *node, unsigned feature);
