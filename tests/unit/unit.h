/* What every unit test program shares: unit.c has main(), and each NAME_test.c has unit_add_tests(). */
#pragma once

#include <check.h>

/* How many of a property's seeds to try. Sanitizers are ten times slower, and the plain build tries them all. */
#ifdef __SANITIZE_ADDRESS__
#define UNIT_SEEDS(count) (((count) + 4) / 5)
#else
#define UNIT_SEEDS(count) (count)
#endif

void unit_add_tests(TCase *tests);
