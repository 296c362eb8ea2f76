/* The rules that are written in C. They are static. */
#pragma once

#include "compiler/rewrite/rewriter.h"

extern const BuiltinRule split_filter_rule, swap_filters_rule, split_map_rule; /* split.c */
extern const BuiltinRule partial_aggregates_rule, partial_extremes_rule,
    partial_aggregates_regrouped_rule;                            /* partial.c */
extern const BuiltinRule drop_fields_rule;                        /* fields.c */
extern const BuiltinRule key_filter_rule, filter_out_of_key_rule; /* key_pushdown.c */
extern const BuiltinRule join_filter_rule;                        /* join_pushdown.c */
