/* Writes types as users do, under their own aliases. All that
 * one namer shows calls each variable by one name. The context's arena owns the text. */
#pragma once

#include "compiler/types/checker.h"

typedef struct {
    Context *context;
    TypeScope taken;   /* Names that mean something already; those that it gives out are added. */
    bool is_signature; /* Constraints will be stated, so a number need not be called `number`. */
} TypeNamer;

TypeNamer show_namer(const Checker *checker);

/* For a sentence: "`[Int]`", or "a number". */
const char *show_phrase(TypeNamer *namer, const CheckedType *type);

/* The name of a built-in type that has one. */
const char *show_builtin(Shape shape);

/* The name of a data type or of a built-in one, or NULL. */
const char *show_head(const CheckedType *type);

/* With its module, if it was written with one. */
const char *show_name(Arena *arena, AstName name);

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}
