/* Binds all of a program's sources, tables and sinks to files for one test, so that it touches nothing real. The
 * program's arena owns the result. */
#pragma once

#include "compiler/catalog/request.h"
#include "compiler/testing/cases.h"

typedef struct {
    const Operator *sink;
    const char *path; /* Of its JSON Lines. */
} TestOutput;

typedef VECTOR(TestOutput) TestOutputList;

/* Writes the test's events under `folder`, and adds the bindings to `options`. The deployment has the catalog's. */
TestOutputList fixture_make(Program *program, const Deployment *deployment, const TestCase *test, const char *folder,
                            PlanOptions *options);
