/* The pre-shared keys of a deployment's TLS links: one for each pair of nodes, in a file NODE.keys beside each node. */
#pragma once

#include "compiler/plan/deployment.h"

bool keys_are_needed(const Deployment *deployment, size_t node);

const char *keys_path(Arena *arena, const Deployment *deployment, size_t node, const char *folder);

/* Keys that are there already stay, so that nodes can be replaced one at a time. False after reporting an error. */
bool keys_write(Context *context, const Deployment *deployment, const char *folder);
