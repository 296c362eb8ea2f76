/* Matching is driven by a table of rules, each of which names the traits that must be equal and some further
 * conditions. The rules are tried from the strongest evidence to the weakest, on whatever has no partner yet.
 *
 * A pair is made only where a rule leaves no choice on either side, unless the rule has SIO_TAKES_FIRST. Pairs are one
 * to one, and are never undone. Operators inside a streamByKey can pair only once their owners have. */
#include "runtime/upgrade/match.h"

#include "runtime/core/text.h"

#define SIO_SAME(trait) (UINT64_C(1) << SIO_TRAIT_##trait)

/* The conditions that a rule may add to equal traits. */
enum {
    SIO_IF_SAME_PLAN = 1,
    SIO_IF_NAMED = 2,        /* The new one has a name from streamNamed. */
    SIO_IF_CALLED_SO = 4,    /* That name is what the old one was called. */
    SIO_IF_SAME_SINKS = 8,   /* They feed the same sinks, apart from any that only one program has. */
    SIO_IF_STEPS_ADDED = 16, /* The steps upstream of one are all upstream of the other. */
    SIO_IF_NO_RIVAL = 32,
    SIO_IF_BALANCED = 64,   /* As many of their kind are left in the one program as in the other. */
    SIO_IF_ALONE = 128,     /* Neither program has another like it. */
    SIO_IF_SAME_STEM = 256, /* Their names differ only after a `#`. */
    SIO_IF_FILE = 512,
    SIO_IF_UNBOUND = 1024, /* The new one's address is not known. */
    SIO_IF_FOLLOWS = 2048, /* They come just after partners. */
    SIO_TAKES_FIRST = 4096 /* Any that fits would do as well as another. */
};

/* The kinds of identity that a rule applies to. */
enum {
    SIO_FOR_OPERATOR = 1,
    SIO_FOR_LINK = 2,
    SIO_FOR_SOURCE = 4,
    SIO_FOR_SINK = 8,
    SIO_FOR_SPOOL = 16,
    SIO_FOR_NODE = 32
};
enum { SIO_FOR_EARLY_OPERATOR = 64, SIO_FOR_EARLY_LINK = 128, SIO_FOR_FLOW = SIO_FOR_OPERATOR | SIO_FOR_LINK };

typedef struct {
    uint32_t traits;
    uint16_t subjects, conditions;
} SioMatchRule;

static const SioMatchRule sio_match_rules[] = {
    {SIO_SAME(NAME) | SIO_SAME(STREAM), SIO_FOR_FLOW | SIO_FOR_EARLY_OPERATOR | SIO_FOR_EARLY_LINK, SIO_IF_SAME_PLAN},
    {SIO_SAME(NAMED), SIO_FOR_OPERATOR, SIO_IF_NAMED},
    {SIO_SAME(HISTORY) | SIO_SAME(SINKS), SIO_FOR_FLOW, SIO_TAKES_FIRST},
    {SIO_SAME(HISTORY), SIO_FOR_FLOW, SIO_IF_SAME_SINKS | SIO_TAKES_FIRST},
    {SIO_SAME(HISTORY), SIO_FOR_FLOW, SIO_IF_NO_RIVAL | SIO_TAKES_FIRST},
    {0, SIO_FOR_OPERATOR | SIO_FOR_EARLY_OPERATOR, SIO_IF_NAMED | SIO_IF_CALLED_SO},
    {SIO_SAME(PLACE) | SIO_SAME(FUNCTION), SIO_FOR_FLOW, SIO_IF_SAME_SINKS | SIO_IF_STEPS_ADDED},
    {SIO_SAME(PLACE) | SIO_SAME(FUNCTION), SIO_FOR_FLOW, SIO_IF_SAME_SINKS},
    {SIO_SAME(PLACE) | SIO_SAME(FUNCTION), SIO_FOR_FLOW, SIO_IF_STEPS_ADDED},
    {SIO_SAME(FUNCTION), SIO_FOR_OPERATOR, SIO_IF_SAME_SINKS},
    {SIO_SAME(KIND) | SIO_SAME(PLACE), SIO_FOR_FLOW, SIO_IF_SAME_SINKS | SIO_IF_BALANCED},
    {0, SIO_FOR_LINK | SIO_FOR_NODE, SIO_IF_ALONE},
    {SIO_SAME(SHAPE), SIO_FOR_EARLY_OPERATOR, SIO_IF_SAME_STEM},
    {SIO_SAME(NAME) | SIO_SAME(SHAPE), SIO_FOR_EARLY_LINK, 0},
    {0, SIO_FOR_SPOOL, SIO_IF_FOLLOWS},
    {SIO_SAME(NAME), SIO_FOR_SOURCE, 0},
    {SIO_SAME(NAME) | SIO_SAME(ADDRESS), SIO_FOR_SINK, 0},
    {SIO_SAME(FILE), SIO_FOR_SINK, SIO_IF_FILE},
    {SIO_SAME(ADDRESS), SIO_FOR_SOURCE | SIO_FOR_SINK, 0},
    {SIO_SAME(NAME) | SIO_SAME(SHAPE), SIO_FOR_SINK, 0},
    {SIO_SAME(SHAPE), SIO_FOR_SINK, 0},
    {SIO_SAME(NAME), SIO_FOR_SINK, 0},
    {0, SIO_FOR_SOURCE | SIO_FOR_SINK, SIO_IF_UNBOUND},
};

typedef struct {
    SioIdentities *old, *new;
    bool is_same_plan;
    SioMatchRule rule;
} SioMatcher;

SIO_API bool sio_is_same_plan(const SioIdentities *old, const SioIdentities *new)
{
    const SioIdentity *before = sio_identities_find(old, "node"), *after = sio_identities_find(new, "node");
    return before && after && sio_same_trait(before, after, SIO_TRAIT_SHAPE) &&
           sio_same_trait(before, after, SIO_TRAIT_NAME);
}

/* In a hello, a link has no role. */
static unsigned sio_match_subject(const SioIdentity *old)
{
    bool is_early = *old->traits[SIO_TRAIT_EARLY];
    return sio_identity_has_role(old, "operator gather ") ? (is_early ? SIO_FOR_EARLY_OPERATOR : SIO_FOR_OPERATOR)
           : sio_identity_has_role(old, "source ")        ? SIO_FOR_SOURCE
           : sio_identity_has_role(old, "sink ")          ? SIO_FOR_SINK
           : sio_identity_has_role(old, "spool ")         ? SIO_FOR_SPOOL
           : sio_identity_has_role(old, "node instance ") ? SIO_FOR_NODE
           : is_early                                     ? SIO_FOR_EARLY_LINK
                                                          : SIO_FOR_LINK;
}

/* Whether any rule could make them partners. */
static bool sio_are_comparable(const SioIdentity *old, const SioIdentity *new)
{
    return (old->owner ? new->owner && old->owner->partner == new->owner : !new->owner) &&
           sio_same_trait(old, new, SIO_TRAIT_ROLE) &&
           (*old->traits[SIO_TRAIT_EARLY] || sio_same_trait(old, new, SIO_TRAIT_ENDS));
}

/* How many words of the one's set the other's has, or lacks. */
static size_t sio_count_words(const SioIdentity *one, const SioIdentity *other, SioTrait trait, bool has)
{
    size_t count = 0;
    for (const char *set = one->traits[trait]; *set;)
        count += sio_set_has(other->traits[trait], sio_set_take(&set)) == has;
    return count;
}

static bool sio_could_be_edit(const SioIdentity *old, const SioIdentity *new)
{
    return !old->partner && !new->partner &&sio_are_comparable(old, new) && sio_same_trait(old, new, SIO_TRAIT_KIND) &&
           sio_count_words(old, new, SIO_TRAIT_SINKS, true) > 0;
}

/* Whether the one feeds a sink that the other does not, though the other's program has it. A stray is a stream between
 * the same nodes that has no partner. */
static bool sio_feeds_more(const SioIdentity *one, const SioIdentity *other, const SioIdentities *program,
                           bool by_stray)
{
    for (const char *sinks = one->traits[SIO_TRAIT_SINKS]; *sinks;) {
        SioSlice sink = sio_set_take(&sinks);
        bool is_shared = sio_set_has(other->traits[SIO_TRAIT_SINKS], sink);
        for (const SioIdentity *any = program->first; any && !is_shared; any = any->next)
            if (sio_set_has(any->traits[SIO_TRAIT_SINKS], sink) &&
                (!by_stray || (!any->partner && sio_same_trait(any, other, SIO_TRAIT_ENDS))))
                return true;
    }
    return false;
}

SIO_API bool sio_stream_is_split(const SioIdentity *stream, const SioIdentities *own, const SioIdentities *others)
{
    return sio_feeds_more(stream, stream->partner, others, true) || sio_feeds_more(stream->partner, stream, own, true);
}

static bool sio_has_twin(const SioIdentity *identity, const SioIdentities *others)
{
    for (const SioIdentity *other = others->first; other; other = other->next)
        if (sio_same_trait(identity, other, SIO_TRAIT_HISTORY))
            return true;
    return false;
}

/* Counts, in each program, the identities that could be an edited form of this pair's member in the other. A rival is
 * one that has no identical counterpart in the other program. */
static void sio_count_edits(const SioMatcher *matcher, const SioIdentity *old, const SioIdentity *new, bool only_rivals,
                            size_t counts[2])
{
    counts[0] = counts[1] = 0;
    for (const SioIdentity *other = matcher->old->first; other; other = other->next)
        counts[0] += sio_could_be_edit(other, new) && !(only_rivals && sio_has_twin(other, matcher->new));
    for (const SioIdentity *other = matcher->new->first; other; other = other->next)
        counts[1] += sio_could_be_edit(old, other) && !(only_rivals && sio_has_twin(other, matcher->old));
}

static bool sio_are_alone(const SioMatcher *matcher, const SioIdentity *old, const SioIdentity *new)
{
    size_t count = 0;
    for (const SioIdentity *other = matcher->old->first; other; other = other->next)
        count += sio_are_comparable(other, new);
    for (const SioIdentity *other = matcher->new->first; other; other = other->next)
        count += sio_are_comparable(old, other);
    return count == 2;
}

static bool sio_follow_partners(const SioMatcher *matcher, const SioIdentity *old, const SioIdentity *new)
{
    const SioIdentity *before = matcher->old->first;
    while (before && before->next != old)
        before = before->next;
    return before && before->partner && before->partner->next == new;
}

static SioSlice sio_name_stem(const SioIdentity *identity)
{
    const char *name = identity->traits[SIO_TRAIT_NAME];
    return sio_slice_literal(name, (int64_t)strcspn(name, "#"));
}

static bool sio_meets_condition(const SioMatcher *matcher, unsigned condition, const SioIdentity *old,
                                const SioIdentity *new)
{
    size_t counts[2];
    switch (condition) {
    case SIO_IF_SAME_PLAN:
        return matcher->is_same_plan;
    case SIO_IF_NAMED:
        return *new->traits[SIO_TRAIT_NAMED];
    case SIO_IF_CALLED_SO:
        return strcmp(old->traits[SIO_TRAIT_NAME], new->traits[SIO_TRAIT_NAMED]) == 0;
    case SIO_IF_SAME_SINKS:
        return sio_count_words(old, new, SIO_TRAIT_SINKS, true) > 0 && !sio_feeds_more(old, new, matcher->new, false) &&
               !sio_feeds_more(new, old, matcher->old, false);
    case SIO_IF_STEPS_ADDED:
        return !sio_count_words(old, new, SIO_TRAIT_STEPS, false) || !sio_count_words(new, old, SIO_TRAIT_STEPS, false);
    case SIO_IF_NO_RIVAL:
    case SIO_IF_BALANCED:
        sio_count_edits(matcher, old, new, condition == SIO_IF_NO_RIVAL, counts);
        return condition == SIO_IF_NO_RIVAL ? counts[0] + counts[1] == 0 : counts[0] == counts[1];
    case SIO_IF_ALONE:
        return sio_are_alone(matcher, old, new);
    case SIO_IF_SAME_STEM:
        return sio_text_equal(sio_name_stem(old), sio_name_stem(new));
    case SIO_IF_FILE:
        return *new->traits[SIO_TRAIT_FILE];
    case SIO_IF_UNBOUND:
        return !*new->traits[SIO_TRAIT_ADDRESS];
    case SIO_IF_FOLLOWS:
        return sio_follow_partners(matcher, old, new);
    default:
        return true;
    }
}

static bool sio_rule_holds(const SioMatcher *matcher, const SioIdentity *old, const SioIdentity *new)
{
    SioMatchRule rule = matcher->rule;
    bool holds = !old->partner && !new->partner &&sio_are_comparable(old, new);
    for (int trait = 0; holds && rule.traits >> trait; trait++)
        holds = !(rule.traits >> trait & 1) || sio_same_trait(old, new, (SioTrait)trait);
    holds = holds && rule.subjects & sio_match_subject(old);
    for (unsigned condition = 1; holds && condition <= rule.conditions; condition *= 2)
        holds = !(rule.conditions & condition) || sio_meets_condition(matcher, condition, old, new);
    return holds;
}

/* NULL if there is no candidate, or more than one. */
static SioIdentity *sio_sole_candidate(const SioMatcher *matcher, const SioIdentity *new)
{
    SioIdentity *found = NULL;
    for (SioIdentity *old = matcher->old->first; old && !new->partner; old = old->next) {
        if (!sio_rule_holds(matcher, old, new))
            continue;
        if (found)
            return matcher->rule.conditions & SIO_TAKES_FIRST ? found : NULL;
        found = old;
    }
    return found;
}

static bool sio_is_contested(const SioMatcher *matcher, const SioIdentity *old, const SioIdentity *new)
{
    for (const SioIdentity *other = matcher->new->first; other; other = other->next)
        if (other != new &&sio_rule_holds(matcher, old, other) && sio_sole_candidate(matcher, other))
            return true;
    return false;
}

/* Returns whether it made a pair, which may leave others with no choice. */
static bool sio_apply_rule(const SioMatcher *matcher)
{
    bool has_paired = false;
    for (SioIdentity *new = matcher->new->first; new; new = new->next) {
        SioIdentity *old = sio_sole_candidate(matcher, new);
        if (!old || (!(matcher->rule.conditions & SIO_TAKES_FIRST) && sio_is_contested(matcher, old, new)))
            continue;
        old->partner = new;
        new->partner = old;
        has_paired = true;
    }
    return has_paired;
}

/* After each pair it starts again with the strongest rule, which may now apply inside a streamByKey. */
SIO_API void sio_match(SioIdentities *old, SioIdentities *new)
{
    SioMatcher matcher = {old, new, .is_same_plan = sio_is_same_plan(old, new)};
    for (size_t index = 0; index < SIO_COUNT(sio_match_rules);) {
        matcher.rule = sio_match_rules[index];
        index = sio_apply_rule(&matcher) ? 0 : index + 1;
    }
}
