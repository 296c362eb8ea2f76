/* Infers the delimiter, the header and the columns of CSV. The inference's arena owns all. */
#pragma once

#include "compiler/infer/inference.h"

/* For a sample whose format is not known: whether it looks like a table. */
bool columns_are_likely(const Inference *inference);

void columns_infer(Inference *inference);
