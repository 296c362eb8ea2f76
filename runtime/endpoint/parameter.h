/* A node's parameters: settings that are read once, before anything else. The node owns them. */
#pragma once

#include "runtime/core/writer.h"
#include "runtime/format/jsonl/jsonl.h"

/* `text` is the default, which --set overrides; with neither, the callback is not called. Otherwise it reads the value
 * as that of a source does (jsonl.h). `kind` is that of a column (csv.h). A fixed one cannot be given other text. */
SIO_API void sio_parameter_create(SioNode *node, const char *name, const char *text, int64_t kind, bool is_fixed,
                                  SioOnJson *on_value, void *context);

/* Has the callback read a setting as a person writes it: text without quotes, a duration with its unit, anything else
 * as JSON. False, with what is wrong in `problem`, if that fails. */
SIO_API bool sio_parameter_read(const char *text, int64_t kind, SioOnJson *on_value, void *context, char *problem,
                                size_t size);
