/* Writes the program that copies a source whose type has been inferred. The context's arena owns the text. */
#pragma once

#include "compiler/base/context.h"
#include "compiler/infer/inference.h"

/* `uri` is as the user gave it; its passwords become variables. `path` is where the program is to be saved. The
 * result is formatted, or NULL after an error. */
const char *inferred_program(Context *context, const Inference *inference, const char *uri, const char *path);
