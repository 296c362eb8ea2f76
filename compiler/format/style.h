/* Lays out declarations and expressions. The cursor's arena owns the boxes. */
#pragma once

#include "compiler/format/cursor.h"

/* The module must have no errors, and the cursor must be at the start of its source. */
Box *take_module(Cursor *cursor, const AstModule *module);
