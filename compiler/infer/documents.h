/* Infers the type of JSON or CBOR, whose rows the runtime's readers find and decode. The inference's arena owns all. */
#pragma once

#include "compiler/infer/inference.h"

/* Sets how many rows are well formed in that format, and how many are not. Returns the topic of a message that holds
 * an object, or NULL. */
const char *documents_count(Inference *inference, SioFormat format);

void documents_infer(Inference *inference);
