/* Lays out types, patterns and the heads of declarations, whose tokens alone show their shape.
 * The cursor's arena owns the boxes. */
#pragma once

#include "compiler/format/cursor.h"

/* Each takes the tokens that begin before `end`, and stops early at what cannot be part of it. */

/* Names, literals and brackets in a row: a pattern, several, or a type with no arrow. */
Box *take_phrase(Cursor *cursor, uint32_t end);

/* Phrases with `->` or `=>` between them. */
Box *take_type(Cursor *cursor, uint32_t end);

/* A phrase, and if `::` or `=` follows it, the type or pattern after that. */
Box *take_labelled(Cursor *cursor, uint32_t end);
