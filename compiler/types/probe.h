/* A probe is a pattern reduced to what it tests of a value, for coverage.c. NULL is the probe that every value passes.
 * The arena given to each function owns its result. */
#pragma once

#include "compiler/base/text.h"
#include "compiler/types/checked.h"

typedef enum { PROBE_CONSTRUCTOR, PROBE_LIST, PROBE_TUPLE, PROBE_RECORD, PROBE_LITERAL } ProbeKind;

typedef struct Probe {
    ProbeKind kind;
    size_t tag; /* Which variant of its type: a list's are `[]` and `x : xs`. */
    size_t arity;
    const struct Probe **parts;
    const TypeDefinition *data;
    const AstName *field_names;
    const AstLiteral *literal;
} Probe;

/* Sets `is_unsound` if the pattern has an error. */
const Probe *probe_of_pattern(Arena *arena, const AstPattern *pattern, bool *is_unsound);

/* Whether the two can be probes of one type. */
bool probe_is_akin(const Probe *a, const Probe *b);

/* Orders akin probes, whatever their parts. */
int probe_compare(const Probe *a, const Probe *b);

/* How many variants its type has; 0 for too many to list. */
size_t probe_variant_count(const Probe *probe);

/* The probe for one of them, or for the same one, that asks nothing of its parts. */
Probe *probe_variant(Arena *arena, const Probe *probe, size_t tag);
Probe *probe_copy(Arena *arena, const Probe *probe);

/* Of two equal probes, one with a place for the parts of both: record patterns may name different fields. */
const Probe *probe_widen(Arena *arena, const Probe *a, const Probe *b);

/* What `probe` asks of the part that has that place in `wide`. */
const Probe *probe_part(const Probe *probe, const Probe *wide, size_t index);

/* As a pattern. */
void probe_write(Text *text, const Probe *probe, bool is_argument);
