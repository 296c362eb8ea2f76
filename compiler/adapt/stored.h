/* A stopped node's checkpoint, as the compiler reads and rewrites it. The arena owns the messages. */
#pragma once

#include "compiler/adapt/running_plan.h"
#include "runtime/durable/checkpoint.h"
#include "runtime/upgrade/upgrade.h"

bool stored_has_file(Arena *arena, const char *folder, const char *name);

/* The folder itself; or those of its nodes, if `sio run` made it. */
StringList stored_folders(Arena *arena, const char *folder);

/* NULL, or what went wrong. Either way the caller releases the checkpoint. */
const char *stored_read(Arena *arena, const char *folder, const char *name, SioCheckpoint *checkpoint);

const char *stored_node_name(const SioCheckpoint *checkpoint);

/* The node of a plan that would be started on it; or SIZE_MAX. */
size_t stored_node(const RunningPlan *running_plan, const SioCheckpoint *checkpoint);

/* What that node would make of it. It appends the table that the node would print, unless `table` is NULL. */
SioUpgrade stored_judge(const RunningPlan *running_plan, size_t node, SioCheckpoint *checkpoint, SioWriter *table);

/* Adds a section to a record, with these flags beside its own. */
void stored_put(SioWriter *record, SioSlice description, const SioSection *section, uint64_t flags);

/* Makes the record the folder's checkpoint. False with `errno` set. */
bool stored_write(const char *folder, SioWriter *record);
