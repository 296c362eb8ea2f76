/* What a command asks of the planner, and how that can end. The caller owns the lists. */
#pragma once

#include "compiler/graph/deployment.h"

enum { PLAN_DEFAULT_DEPTH = 5 };

/* Each is the exit status that it calls for. */
typedef enum { PLAN_OK, PLAN_ERROR, PLAN_WRONG_USAGE, PLAN_NOT_VIABLE } PlanStatus;

typedef struct {
    StringList catalogs;           /* Paths; later files override earlier ones key by key. */
    const struct Catalog *catalog; /* What catalog_load() gave for those. */
    StringList inputs;             /* Each `--in`, as [NAME=]URI. */
    StringList outputs;            /* Each `--out`. */
    StringList instances;          /* Each `--instance`, as [NODE=]ID. */
    size_t depth;                  /* Rules applied in a row; 0 for `--no-rewrite`. */
    size_t choice;                 /* The N of `--plan N`, from 1; 0 for the best. */
    bool exhaustive;
    bool all;
} PlanOptions;
