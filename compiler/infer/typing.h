/* Chooses a type for each place in a row, by trying the runtime's parsers on all of its values. It adds the options
 * that those types need, and notes on its doubts. The inference's arena owns them. */
#pragma once

#include "compiler/infer/inference.h"

void typing_choose(Inference *inference);
