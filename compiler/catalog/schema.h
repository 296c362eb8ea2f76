/* The JSON Schema of a catalog, for editors. It is made from the tables that the catalog's reader goes by. */
#pragma once

#include "compiler/base/arena.h"

/* The arena owns the text. */
const char *catalog_schema(Arena *arena);
