/* Wires up and plans one document at a time, in a child process. Wiring runs the user's code and planning may take
 * seconds; this way neither holds up an answer, and the next edit can simply kill them. The caller owns the JSON. */
#pragma once

#include "compiler/base/process.h"
#include "compiler/lsp/server.h"
#include "compiler/lsp/transport.h"
#include "compiler/lsp/workspace.h"

typedef struct {
    Document *document; /* NULL while there is no child. */
    Process child;
    Inbox inbox;
} Planning;

/* False if there can be no child. The document must have been checked, with no errors. */
bool planning_start(Planning *planning, const Workspace *workspace, Document *document, const ServerOptions *options);

/* Call it when the inbox can be read. NULL until the child has finished; then an object with all the document's
 * `diagnostics`, whether any of them `is_late`, and its `hints`. */
json_t *planning_continue(Planning *planning, const Workspace *workspace);

void planning_stop(Planning *planning);
