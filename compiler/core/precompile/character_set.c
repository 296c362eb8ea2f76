#include "compiler/core/precompile/character_set.h"

#include <string.h>

void character_set_add(Arena *arena, CharacterSet *set, CodeRange range)
{
    size_t first = 0, count = set->count;
    while (first < count && set->items[first].last + 1 < range.first)
        first++;
    size_t end = first;
    for (; end < count && set->items[end].first <= range.last + 1; end++) {
        range.first = set->items[end].first < range.first ? set->items[end].first : range.first;
        range.last = set->items[end].last > range.last ? set->items[end].last : range.last;
    }
    vector_push(arena, set, range); /* To make room. */
    memmove(set->items + first + 1, set->items + end, (count - end) * sizeof range);
    set->items[first] = range;
    set->count = first + 1 + count - end;
}

static bool character_set_has(CharacterSet set, uint32_t code)
{
    vector_each (range, set)
        if (code <= range->last)
            return code >= range->first;
    return false;
}

CharacterSet character_set_complement(Arena *arena, CharacterSet set)
{
    CharacterSet others = {0};
    uint32_t next = 0;
    vector_each (range, set) {
        if (range->first > next)
            vector_push(arena, &others, (CodeRange){next, range->first - 1});
        next = range->last + 1;
    }
    if (next <= LAST_CODE_POINT)
        vector_push(arena, &others, (CodeRange){next, LAST_CODE_POINT});
    return others;
}

void character_set_fold_case(Arena *arena, CharacterSet *set)
{
    for (uint32_t lower = 'a', upper = 'A'; lower <= 'z'; lower++, upper++)
        if (character_set_has(*set, lower) || character_set_has(*set, upper)) {
            character_set_add(arena, set, (CodeRange){lower, lower});
            character_set_add(arena, set, (CodeRange){upper, upper});
        }
}
