/* Works out the format, the options and the type of a source from a sample of it. The sample's arena owns all of it. */
#pragma once

#include "compiler/infer/sample.h"
#include "compiler/infer/shape.h"
#include "runtime/format/csv/cell.h"

typedef struct {
    Arena *arena;
    Sample *sample;
    const SioEndpoint *endpoint; /* With the options that the user gave. Only while it is being inferred. */
    SioDialect dialect;          /* How values are spelt, by those options and the ones that were found. The same. */
    SioFormat format;
    Shape *row;
    size_t rows, rejected;
    Text options;               /* Those that the URI lacks, each after a `&`. */
    VECTOR(const char *) notes; /* Sentences on what the user should check. */
} Inference;

/* `name` is the source's. Rows that no type can read are reported on standard error. */
Inference infer_source(Sample *sample, const char *name);

/* The rest is for the modules of this folder. */

/* It does nothing if the user gave that option, unless the option may be repeated. */
void inference_add_option(Inference *inference, const char *name, const char *value);
void inference_note(Inference *inference, const char *format, ...) PRINTF_LIKE(2);
