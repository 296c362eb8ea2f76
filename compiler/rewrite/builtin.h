/* The rules that are written in C. They are static. */
#pragma once

#include "compiler/rewrite/rewriter.h"

/* In the order in which they are listed and tried. */
#define BUILTIN_RULES(RULE)                                                                                            \
    RULE(split_filter) /* split.c */                                                                                   \
    RULE(swap_filters)                                                                                                 \
    RULE(split_map)                                                                                                    \
    RULE(partial_aggregates) /* partial.c */                                                                           \
    RULE(partial_extremes)                                                                                             \
    RULE(partial_aggregates_regrouped)                                                                                 \
    RULE(keyed_partials)                                                                                               \
    RULE(keyed_float_partials)                                                                                         \
    RULE(fleet_partials)                                                                                               \
    RULE(fleet_float_partials)                                                                                         \
    RULE(drop_fields) /* fields.c */                                                                                   \
    RULE(key_filter)  /* key_pushdown.c */                                                                             \
    RULE(filter_out_of_key)                                                                                            \
    RULE(join_filter)     /* join_pushdown.c */                                                                        \
    RULE(head_out_of_key) /* key_motion.c */                                                                           \
    RULE(tail_out_of_key)                                                                                              \
    RULE(inside_key)                                                                                                   \
    RULE(filter_to_device) /* devices.c */                                                                             \
    RULE(map_to_device)                                                                                                \
    RULE(pipeline_to_device)                                                                                           \
    RULE(regroup_merge) /* regroup.c */                                                                                \
    RULE(regroup_aggregated)                                                                                           \
    RULE(regroup_floats)                                                                                               \
    RULE(share_stream) /* sharing.c */

#define DECLARE_RULE(name) extern const BuiltinRule name##_rule;
BUILTIN_RULES(DECLARE_RULE)
#undef DECLARE_RULE

/* Whether a streamByKey gives the same if values that its pipeline would drop at once never reach it. */
bool keyed_can_lose_values(Site keyed);
