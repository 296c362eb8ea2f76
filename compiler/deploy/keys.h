/* The pre-shared keys of a deployment's TLS links: one for each pair of nodes, in a file NODE.keys beside each node.
 * Each device of a fleet counts as a node, and has the file NODE.devices/INSTANCE.keys. */
#pragma once

#include "compiler/graph/deployment.h"

bool keys_are_needed(const Deployment *deployment, size_t node);

/* `instance` is NULL unless the node is a fleet. */
const char *keys_path(Arena *arena, const DeployedNode *node, const char *instance, const char *folder);

/* Keys that are there already stay, so that nodes can be replaced one at a time. False after reporting an error. */
bool keys_write(Context *context, const Deployment *deployment, const char *folder);
