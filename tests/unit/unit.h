/* What every unit test program shares: unit.c has main(), and each NAME_test.c has unit_add_tests(). */
#pragma once

#include <check.h>

void unit_add_tests(TCase *tests);
