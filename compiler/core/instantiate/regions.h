/* A first, quick placing of a block's definitions: each goes straight to the smallest branch of the block's body that
 * holds all its uses. Sinking then has little to search, however many there are. The arena owns everything. */
#pragma once

#include "compiler/core/instantiate/lets.h"

/* The body, or an arm of a case that is itself a region. */
typedef struct Region Region;

/* The block's locals are those whose notes name it. */
Region *regions_create(Instantiator *instantiator, const void *block, const Expr *body);

/* Adds a definition that is used. It must come after all those that use it. */
void regions_add(Region *root, Let whole, LetList parts);

/* The body with the definitions bound in it. */
const Expr *regions_finish(const Region *root);
