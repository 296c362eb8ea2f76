/* Finds what each name in a module's code means, and from that the order in which its definitions need each other. */
#pragma once

#include "compiler/types/checker.h"

/* Gives every expression and pattern of the current module its `checked` slot, and every block its groups. */
void resolve_module(Checker *checker);

/* Groups some definitions of one block by their uses of each other. */
DefinitionGroupList resolve_groups(Arena *arena, DefinitionList definitions);
