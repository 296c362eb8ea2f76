/* When the count of a streamByKey's replicas changes, each new replica reads the checkpoints of all the old ones, and
 * keeps the keys that are now its own. It finds their folders by putting their names in place of its own in the path of
 * --state, or else under the folder of `replicas=`. The caller owns the list of SioKeyPartition. */
#pragma once

#include "runtime/io/endpoint.h"
#include "runtime/upgrade/identity.h"

/* One old replica's keys, as a component of this node can load them. */
typedef struct SioKeyPartition {
    SioComponent *component;
    SioWriter keys;
    bool *absent;
    uint8_t version;
    struct SioKeyPartition *next;
} SioKeyPartition;

/* Call it once the node's components have been matched against its own checkpoint. It may stop the node. */
SIO_API void sio_rescale(SioNode *node, const SioEndpoint *options, SioIdentities *components,
                         SioKeyPartition **shares);

SIO_API bool sio_partitions_include(const SioKeyPartition *shares, const SioComponent *component);
SIO_API void sio_partitions_release(SioKeyPartition **shares);
