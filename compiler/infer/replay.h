/* Gives a sample to the runtime's readers again, to see what they make of it. The source is configured from the real
 * URI, so it behaves as a node's would, but it is never opened. The caller closes what it opens. */
#pragma once

#include "compiler/infer/sample.h"

/* A node that holds every connector. */
SioNode *replay_create_node(SioInstance *instance);

/* `options` are joined by `&`, and may be empty. The caller then adds a reader, whose callbacks get `context`. */
SioSource *replay_open(const Sample *sample, const char *options, void *context, bool reports_rows);

/* Reads the options, and then the sample. Returns how many rows were rejected; an error that would stop a node counts
 * as one. */
size_t replay_run(SioSource *source, const Sample *sample);

void replay_close(SioSource *source);
