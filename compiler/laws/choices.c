#include "compiler/laws/choices.h"

#include "compiler/base/table.h"

enum { LONGEST_CUT = 6, MOST_ATTEMPTS = 4000 };

void choices_turn_to(Choices *choices, size_t tape)
{
    while (choices->tapes.count <= tape)
        vector_push(choices->arena, &choices->tapes, (IndexList){0});
    choices->tape = tape;
    choices->place = 0;
    if (!choices->is_replaying)
        choices->tapes.items[tape].count = 0;
}

static size_t random_below(Choices *choices, size_t bound)
{
    return hash_number(hash_number(0, choices->random++), 0) % bound;
}

static size_t draw(Choices *choices, size_t bound, size_t fresh)
{
    IndexList *tape = &choices->tapes.items[choices->tape];
    if (!choices->is_replaying)
        vector_push(choices->arena, tape, fresh);
    size_t choice = choices->place < tape->count ? tape->items[choices->place++] : 0;
    return choice < bound ? choice : bound - 1;
}

size_t choose(Choices *choices, size_t bound)
{
    return choose_mostly(choices, bound, bound);
}

size_t choose_mostly(Choices *choices, size_t bound, size_t likely_bound)
{
    return draw(choices, bound, random_below(choices, likely_bound < bound ? likely_bound : bound));
}

bool choose_to_go_on(Choices *choices, size_t odds)
{
    return draw(choices, 2, random_below(choices, odds) > 0);
}

typedef struct {
    Choices *choices;
    bool (*fails)(void *data);
    void *data;
    size_t attempts, successes;
} Shrinker;

/* Puts `with`, or nothing if that is NULL, for `count` choices of a tape; and keeps that if the case still fails. */
static bool try_change(Shrinker *shrinker, size_t tape, size_t start, size_t count, const size_t *with)
{
    Choices *choices = shrinker->choices;
    IndexList old = choices->tapes.items[tape], changed = {0};
    if (start + count > old.count || shrinker->attempts++ >= MOST_ATTEMPTS)
        return false;
    for (size_t i = 0; i < old.count; i++)
        if (i < start || i >= start + count || (with && i == start))
            vector_push(choices->arena, &changed, i == start ? *with : old.items[i]);
    choices->tapes.items[tape] = changed;
    bool fails = shrinker->fails(shrinker->data);
    if (!fails)
        choices->tapes.items[tape] = old;
    shrinker->successes += fails;
    return fails;
}

static void shrink_tape(Shrinker *shrinker, size_t tape)
{
    const Choices *choices = shrinker->choices;
    for (size_t count = LONGEST_CUT; count > 0; count--)
        for (size_t start = 0; start < choices->tapes.items[tape].count;)
            start += !try_change(shrinker, tape, start, count, NULL);
    for (size_t i = 0; i < choices->tapes.items[tape].count; i++)
        for (size_t smaller = 0; smaller < choices->tapes.items[tape].items[i]; smaller += 1 + smaller / 4)
            if (try_change(shrinker, tape, i, 1, &smaller))
                break;
}

void choices_shrink(Choices *choices, bool (*fails)(void *data), void *data)
{
    Shrinker shrinker = {.choices = choices, .fails = fails, .data = data};
    choices->is_replaying = true;
    do {
        shrinker.successes = 0;
        for (size_t tape = choices->tapes.count; tape-- > 0;)
            shrink_tape(&shrinker, tape);
    } while (shrinker.successes > 0);
}
