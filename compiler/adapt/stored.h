/* A stopped node's checkpoint, as the compiler reads and rewrites it. The arena owns the messages. */
#pragma once

#include "compiler/base/arena.h"
#include "runtime/durable/checkpoint.h"

/* NULL, or what went wrong. Either way the caller releases the checkpoint. */
const char *stored_read(Arena *arena, const char *folder, const char *name, SioCheckpoint *checkpoint);

/* Adds a section to a record, with these flags beside its own. */
void stored_put(SioWriter *record, SioSlice description, const SioSection *section, uint64_t flags);

/* Makes the record the folder's checkpoint. False with `errno` set. */
bool stored_write(const char *folder, SioWriter *record);
