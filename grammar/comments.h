/* Finds the comments that describe declarations. The context's arena owns the result. */
#pragma once

#include "grammar/ast.h"

/* The text of the `--` lines that stand just above that offset, less their dashes; or NULL. With `must_be_doc`, it
 * begins at the line marked `-- |`. */
const char *comment_above(Context *context, const AstModule *module, uint32_t offset, bool must_be_doc);
