/* The keys that a catalog may have, as one table of fields for each section. The catalog's reader and its JSON Schema
 * both go by these tables. A table is static, or else is owned by the arena that was given. */
#pragma once

#include "compiler/catalog/field.h"

/* The sections, which are read in this order wherever they stand. */
typedef struct {
    const Item *require, *nodes, *link_defaults, *links, *sources, *sinks, *operators, *parameters, *foreign, *plan;
} CatalogSections;

/* The keys at the top of a catalog, which fill a CatalogSections and lead to all the other tables. */
const Field *catalog_fields(Arena *arena);

extern const Field require_fields[];           /* Of Requirements. */
extern const Field node_fields[];              /* Of a NodeSpec. */
extern const Field link_fields[];              /* Of a LinkSpec. */
extern const Field *const link_default_fields; /* The same, without `from` and `to`. */
extern const Field foreign_fields[];           /* Of ForeignCode. */
extern const Field plan_fields[];              /* Of a PlanChoice. */

/* Each of these fills an Estimate. */
const Field *source_fields(Arena *arena);
const Field *sink_fields(Arena *arena);
const Field *operator_fields(Arena *arena);
