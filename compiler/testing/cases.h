/* The tests that are kept beside a program, in P.test.yaml. docs/howto/test.md gives the format. Faults are reported to
 * the context, whose arena owns what is read. */
#pragma once

#include "compiler/catalog/yaml.h"

#define TEST_EXTENSION ".test.yaml"

/* An event for a source, or only the passing of time. Any Item may be NULL. */
typedef struct {
    const Item *item;
    const Item *source, *topic, *value, *text, *at;
    double wait; /* In seconds. */
    bool is_retained;
    int64_t time; /* When it is over. */
} TestStep;

typedef struct {
    const Item *item, *name;
    const Item *settings, *files, *expected; /* Mappings, or NULL. */
    VECTOR(TestStep) steps;
    int64_t start;
    bool has_clock; /* Some step says when it happens. */
    bool may_reject;
    double tolerance; /* By which a Float may differ. */
} TestCase;

typedef VECTOR(TestCase) TestCaseList;

TestCaseList cases_read(Context *context, const Source *source);

/* The file's text, with each `expect` replaced by the lines that are beside its test, unless those are NULL. Gives NULL
 * if a test is not laid out so that this can be done. */
const char *cases_with_expectations(Context *context, const Source *source, TestCaseList cases,
                                    const char *const *expectations);
