/* Numbers with units, as catalogs give them and reports show them. Values are in seconds, bytes and joules.
 * The arena owns the text. */
#pragma once

#include <stdbool.h>

#include "compiler/base/arena.h"

typedef enum {
    QUANTITY_NUMBER,
    QUANTITY_SHARE, /* 0.9 or 90% */
    QUANTITY_TIME,
    QUANTITY_SIZE,
    QUANTITY_RATE,
    QUANTITY_BANDWIDTH,
    QUANTITY_POWER,
    QUANTITY_ENERGY,
} Quantity;

/* A finite number that is not negative, then a unit of that quantity. Only zero may go without its unit. */
bool quantity_parse(Quantity quantity, const char *text, double *value);

/* What to tell a user who got it wrong: "a time, such as 20ms". */
const char *quantity_description(Quantity quantity);
const char *quantity_units(Arena *arena, Quantity quantity);

/* To three digits, in a form that quantity_parse() reads. */
const char *quantity_show(Arena *arena, Quantity quantity, double value);

/* The least number of three digits that is not below the value. */
double quantity_round_up(double value);
