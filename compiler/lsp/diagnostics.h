/* The diagnostics of a context, as the protocol gives them for one document. The caller owns the JSON. */
#pragma once

#include "compiler/lsp/workspace.h"

/* One that lies in an import is shown at the `import`, and one in the catalog or in no place at the first output. */
json_t *diagnostics_json(const Workspace *workspace, const Analysis *analysis);
