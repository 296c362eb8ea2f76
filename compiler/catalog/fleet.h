/* Which streams run once on each device of a fleet, and what those devices are called. The program's arena owns it. */
#pragma once

#include "compiler/catalog/binding.h"

/* Unless `--instance` names them, this many of a fleet's devices at most get keys, processes and services. */
enum { UNNAMED_DEVICE_LIMIT = 1000 };

/* A source is on a fleet if it is pinned there, or if its stream meets that of one which is, before any streamGather.
 * Fills in the bindings' `fleets`, and reports what cannot be. */
void fleets_bind(Program *program, const Graph *graph, const Catalog *catalog, Bindings *bindings);

/* Reports each `--instance` that is no [NODE=]ID for a fleet of the catalog. */
void fleets_check_instances(Context *context, const Catalog *catalog, StringList instances);

/* Those that `--instance` names; or else watch1, watch2 and so on. None for a node that is no fleet. */
StringList fleet_instances(Arena *arena, const NodeSpec *node, StringList instances);

/* Warns if that leaves some of its devices out, though the user did not choose to. */
void fleet_check_count(Context *context, const DeployedNode *node, StringList instances);
