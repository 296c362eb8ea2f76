/* After matching (match.h), each identity is given a fate by comparing its traits with its partner's. A state is kept
 * if it still means the same and its schema can be converted, and otherwise starts afresh. An upgrade that would lose
 * undelivered events is blocked. Only descriptions and section flags are consulted, never the states themselves. */
#include "runtime/upgrade/upgrade.h"

#include "runtime/core/snapshot.h"
#include "runtime/upgrade/match.h"
#include "runtime/upgrade/schema.h"

#define SIO_LINK_ROLES "sender receiver fleet "

enum { SIO_WIDEST_SUBJECT = 40 };

static const char sio_other_meaning[] = "it means something else, such as another aggregate";
static const char sio_unsure[] = "it is unsure which old state is its own, if any; to say, give it that one's name "
                                 "with streamNamed";

static void sio_decide(SioIdentity *identity, SioFate fate, bool needs_consent, const char *reason)
{
    identity->fate = fate;
    identity->needs_consent = needs_consent;
    identity->reason = reason;
}

/* A trait that the one or the other does not give is taken to be the same. */
static bool sio_has_changed(const SioIdentity *new, SioTrait trait)
{
    return new->partner &&*new->traits[trait] && *new->partner->traits[trait] &&
           !sio_same_trait(new, new->partner, trait);
}

static bool sio_is_pending(const SioIdentity *old)
{
    return old->flags & SIO_SECTION_IS_PENDING;
}

static bool sio_is_keyed(const SioIdentity *identity)
{
    return strcmp(identity->traits[SIO_TRAIT_KIND], "byKey") == 0;
}

/* Operators */

SIO_API bool sio_upgrade_rescales(const SioIdentity *keyed)
{
    return sio_has_changed(keyed, SIO_TRAIT_OWNERS) &&
           (*keyed->traits[SIO_TRAIT_REPLICAS] || *keyed->partner->traits[SIO_TRAIT_REPLICAS]);
}

/* Why the partner's state would be wrong for it; or NULL. */
static const char *sio_why_afresh(const SioIdentity *new)
{
    const SioIdentity *old = new->partner;
    if (*old->traits[SIO_TRAIT_EARLY])
        return sio_has_changed(new, SIO_TRAIT_SHAPE) ? "the type of its state has changed" : NULL;
    if (sio_has_changed(new, SIO_TRAIT_MEANING) ||
        (*old->traits[SIO_TRAIT_TOPS] && sio_has_changed(new, SIO_TRAIT_TOPS)))
        return sio_other_meaning;
    if (sio_is_keyed(new) && (sio_has_changed(new, SIO_TRAIT_SCHEMA) || sio_reads_differ(old, new)))
        return "its key has changed, or the values that it is taken from";
    if (!sio_schema_fits(old->traits[SIO_TRAIT_SCHEMA], new->traits[SIO_TRAIT_SCHEMA]))
        return "the type of its state has changed, by more than a Maybe field gained or a field lost";
    if (sio_inputs_have_moved(old, new))
        return "its inputs have changed places";
    if (sio_reads_blank(old, new))
        return "the values that it holds lack a field that is now used";
    return sio_step_has_moved(old, new) ? "a step has moved from one side of it to the other" : NULL;
}

/* Why the user should look at it, though it keeps its state; or NULL. */
static const char *sio_why_consent(const SioIdentity *new)
{
    return *new->partner->traits[SIO_TRAIT_EARLY]
               ? "by its name and type alone, since an older sio did not record its key or window size"
           : *new->partner->traits[SIO_TRAIT_FILTERED] && sio_has_changed(new, SIO_TRAIT_FILTERED)
               ? "it lacks what the old filter dropped, which the plan ran before it"
           : sio_upgrade_rescales(new)              ? "its keys are shared out again"
           : sio_has_changed(new, SIO_TRAIT_SCHEMA) ? "its state is converted to the new type"
           : sio_has_changed(new, SIO_TRAIT_SPAN)   ? "it waits for another duration, which counts from its last value"
           : sio_has_changed(new, SIO_TRAIT_FUNCTION) && !sio_is_keyed(new) ? "its function has changed"
           : !new->owner &&sio_has_changed(new, SIO_TRAIT_PLACE)            ? "what is upstream of it has changed"
           : sio_reads_differ(new->partner, new)                            ? "it is given other values"
                                                                            : NULL;
}

static bool sio_has_unclaimed(const SioIdentities *old, const SioIdentity *new)
{
    for (const SioIdentity *other = old->first; other; other = other->next)
        if (!other->partner && (other->owner ? other->owner->partner : NULL) == new->owner &&
            sio_same_trait(other, new, *other->traits[SIO_TRAIT_EARLY] ? SIO_TRAIT_SHAPE : SIO_TRAIT_KIND))
            return true;
    return false;
}

static void sio_judge_operator(const SioIdentities *old, SioIdentity *new, bool is_same_plan)
{
    const SioIdentity *owner = new->owner, *outermost = new;
    while (outermost->owner)
        outermost = outermost->owner;
    const char *reason = NULL;
    if (owner && (owner->fate != SIO_FATE_KEPT || *outermost->partner->traits[SIO_TRAIT_EARLY]))
        sio_decide(new, owner->fate, false, "with its keys");
    else if (!new->partner)
        sio_decide(new, SIO_FATE_AFRESH, true, sio_has_unclaimed(old, new) ? sio_unsure : "it is new");
    else if (is_same_plan && !sio_has_changed(outermost, SIO_TRAIT_SHAPE) && !sio_has_changed(new, SIO_TRAIT_SCHEMA) &&
             !sio_has_changed(new, SIO_TRAIT_ABOUT))
        sio_decide(new, SIO_FATE_KEPT, false, NULL);
    else if ((reason = sio_why_afresh(new)))
        sio_decide(new, SIO_FATE_AFRESH, true, reason);
    else if ((reason = sio_why_consent(new)))
        sio_decide(new, SIO_FATE_KEPT, true, reason);
}

/* Sources, sinks and links */

SIO_API bool sio_upgrade_reshapes(const SioIdentity *sink)
{
    bool has_other_columns = sio_has_changed(sink, SIO_TRAIT_SCHEMA) || sio_has_changed(sink, SIO_TRAIT_DIALECT) ||
                             sio_reads_have_moved(sink->partner, sink);
    return sio_has_changed(sink, SIO_TRAIT_FORMAT) ||
           (strncmp(sink->partner->traits[SIO_TRAIT_FORMAT], "csv", strlen("csv")) == 0 && has_other_columns);
}

static void sio_judge_sink(SioIdentity *new)
{
    const SioIdentity *old = new->partner;
    bool has_moved = *old->traits[SIO_TRAIT_EARLY]
                         ? sio_has_changed(new, SIO_TRAIT_SHAPE)
                         : sio_has_changed(new, SIO_TRAIT_ADDRESS) &&
                               (!*new->traits[SIO_TRAIT_FILE] || !sio_same_trait(old, new, SIO_TRAIT_FILE));
    if (sio_is_pending(old) &&
        (sio_upgrade_reshapes(new) || (has_moved && !strstr(new->traits[SIO_TRAIT_ADDRESS], "://"))))
        sio_decide(new, SIO_FATE_BLOCKED, true, "it has changed, and has rows that are not yet delivered");
    else if (has_moved && sio_is_pending(old))
        sio_decide(new, SIO_FATE_KEPT, true, "the rows that it has not yet delivered go to its new address");
    else if (has_moved)
        sio_decide(new, SIO_FATE_AFRESH, true, "it writes somewhere else; its old output is left as it is");
    else if (sio_upgrade_reshapes(new))
        sio_decide(new, SIO_FATE_KEPT, true,
                   *old->traits[SIO_TRAIT_FILE]
                       ? "its columns or format have changed, so its file gets a number, and a new one is begun"
                       : "its columns or format have changed");
}

static void sio_judge_source(SioIdentity *new)
{
    if (sio_has_changed(new, SIO_TRAIT_SHAPE) && sio_is_pending(new->partner))
        sio_decide(new, SIO_FATE_BLOCKED, true, "its format has changed, and input waits in its journal");
    else if (sio_has_changed(new, SIO_TRAIT_SHAPE))
        sio_decide(new, SIO_FATE_AFRESH, true, "its format has changed");
    else if (sio_has_changed(new, SIO_TRAIT_NAME))
        sio_decide(new, SIO_FATE_KEPT, true, "it has another name");
}

static void sio_judge_link(SioIdentity *new)
{
    const SioIdentity *old = new->partner;
    if (*old->traits[SIO_TRAIT_EARLY] || sio_same_trait(old, new, SIO_TRAIT_REPLICAS))
        return;
    if (sio_is_pending(old))
        sio_decide(new, SIO_FATE_BLOCKED, true, "the count of replicas has changed, and it has events on their way");
    else
        sio_decide(new, SIO_FATE_KEPT, true, "the count of replicas has changed");
}

static void sio_judge_new(const SioIdentities *old, SioIdentity *new, bool is_same_plan)
{
    if (sio_identity_has_role(new, "operator "))
        sio_judge_operator(old, new, is_same_plan);
    else if (!new->partner)
        sio_decide(new, SIO_FATE_AFRESH, sio_identity_has_role(new, "source instance "), "it is new");
    else if (sio_identity_has_role(new, "sink "))
        sio_judge_sink(new);
    else if (sio_identity_has_role(new, "source "))
        sio_judge_source(new);
    else if (sio_identity_has_role(new, SIO_LINK_ROLES))
        sio_judge_link(new);
    else if (sio_identity_has_role(new, "node instance ") && sio_has_changed(new, SIO_TRAIT_NAME))
        sio_decide(new, SIO_FATE_KEPT, true, "the checkpoint is another's");
}

/* A receiver's pending events wait in an operator, which is judged for them, unless the receiver serves replicas. */
static void sio_judge_gone(SioIdentity *old, bool is_same_plan)
{
    bool holds_events = !sio_identity_has_role(old, "receiver ") || *old->traits[SIO_TRAIT_REPLICAS];
    if (sio_is_pending(old) && holds_events)
        sio_decide(old, SIO_FATE_BLOCKED, true, "it has gone, and has events that are not yet delivered");
    else
        sio_decide(old, SIO_FATE_DROPPED, !is_same_plan && sio_identity_has_role(old, "operator source instance "),
                   "the new program has nothing for it");
}

SIO_API SioUpgrade sio_upgrade_judge(SioIdentities *old, SioIdentities *new)
{
    SioUpgrade upgrade = {0};
    bool is_same_plan = sio_is_same_plan(old, new);
    sio_match(old, new);
    for (SioIdentity *identity = new->first; identity; identity = identity->next) {
        sio_judge_new(old, identity, is_same_plan);
        upgrade.needs_consent |= identity->needs_consent;
        upgrade.is_blocked |= identity->fate == SIO_FATE_BLOCKED;
    }
    for (SioIdentity *identity = old->first; identity; identity = identity->next) {
        if (!identity->partner)
            sio_judge_gone(identity, is_same_plan);
        upgrade.needs_consent |= identity->needs_consent;
        upgrade.is_blocked |= identity->fate == SIO_FATE_BLOCKED;
    }
    return upgrade;
}

/* The table */

static void sio_put_subject(SioWriter *table, const SioIdentity *identity)
{
    const char *const *traits = identity->traits;
    for (const SioIdentity *owner = identity->owner; owner; owner = owner->owner)
        sio_write_format(table, "  ");
    if (sio_identity_has_role(identity, SIO_LINK_ROLES))
        sio_write_format(table, "link %s `%s`", sio_identity_has_role(identity, "sender ") ? "to" : "from",
                         traits[SIO_TRAIT_NAME]);
    else if (!sio_identity_has_role(identity, "operator "))
        sio_write_format(table, "%s `%s`", traits[SIO_TRAIT_ROLE], traits[SIO_TRAIT_NAME]);
    else
        sio_write_format(table, "`%s`%s%s", traits[SIO_TRAIT_NAME], *traits[SIO_TRAIT_WHERE] ? " at " : "",
                         traits[SIO_TRAIT_WHERE]);
}

static void sio_put_row(SioWriter *table, const SioIdentity *identity)
{
    static const char *const fates[] = {"kept", "starts afresh", "dropped", "blocks this"};
    if (!identity->needs_consent && !sio_identity_has_role(identity, "operator source sink "))
        return;
    sio_write_format(table, "  %-15s", fates[identity->fate]);
    size_t start = table->size;
    sio_put_subject(table, identity);
    size_t width = table->size - start;
    if (identity->reason)
        sio_write_format(table, "%*s", width < SIO_WIDEST_SUBJECT ? (int)(SIO_WIDEST_SUBJECT - width) : 1, "");
    if (identity->reason == sio_other_meaning && sio_has_changed(identity, SIO_TRAIT_ABOUT))
        sio_write_format(table, "it was `%s`, and is now `%s`", identity->partner->traits[SIO_TRAIT_ABOUT],
                         identity->traits[SIO_TRAIT_ABOUT]);
    else if (identity->reason)
        sio_write_format(table, "%s", identity->reason);
    if (identity->reason && identity->partner && sio_has_changed(identity, SIO_TRAIT_NAME))
        sio_write_format(table, " (it was `%s`)", identity->partner->traits[SIO_TRAIT_NAME]);
    sio_write_byte(table, '\n');
}

SIO_API void sio_upgrade_table(const SioIdentities *old, const SioIdentities *new, SioWriter *table)
{
    for (const SioIdentity *identity = new->first; identity; identity = identity->next)
        sio_put_row(table, identity);
    for (const SioIdentity *identity = old->first; identity; identity = identity->next)
        if (!identity->partner)
            sio_put_row(table, identity);
}
