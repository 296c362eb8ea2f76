/* Compares what a test's sinks wrote with what it expects. The context's arena owns the text. */
#pragma once

#include "compiler/testing/fixture.h"

/* Reports each sink of `expect` that the program lacks. */
void expectations_check(Context *context, const TestCase *test, TestOutputList outputs);

/* The differences, for people to read; empty if there are none. */
const char *expectations_compare(Context *context, const TestCase *test, TestOutputList outputs);

/* The lines of YAML that expect just this output, of the sinks that the test names, or else of all. */
const char *expectations_from_output(Arena *arena, const TestCase *test, TestOutputList outputs);
