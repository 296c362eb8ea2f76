#include "runtime/upgrade/identity.h"

#include "runtime/core/text.h"
#include "runtime/posix/host.h"

#include <stdio.h>
#include <stdlib.h>

static const char *const sio_trait_names[SIO_TRAIT_COUNT] = {
#define SIO_TRAIT(id, name) name,
    SIO_TRAITS(SIO_TRAIT)
#undef SIO_TRAIT
};

SIO_API void sio_put_trait(SioWriter *description, SioTrait trait, SioSlice value)
{
    sio_write_format(description, "%s=", sio_trait_names[trait]);
    for (int64_t index = 0; index < value.length; index++)
        sio_write_byte(description, (char)((unsigned char)value.start[index] < ' ' ? ' ' : value.start[index]));
    sio_write_byte(description, '\t');
}

SIO_API void sio_put_hash_trait(SioWriter *description, SioTrait trait, uint64_t hash)
{
    sio_write_format(description, "%s=%016llx\t", sio_trait_names[trait], (unsigned long long)hash);
}

static size_t sio_identity_depth(const SioIdentity *identity)
{
    int64_t depth;
    return sio_text_to_int(sio_text_of(identity->traits[SIO_TRAIT_DEPTH]), &depth) ? (size_t)depth : 0;
}

/* The text of its traits follows it. */
static SioIdentity *sio_identity_parse(SioSlice line)
{
    SioIdentity *identity = sio_allocate_zeroed(sizeof *identity + (size_t)line.length + 1);
    char *next = line.length ? memcpy(identity + 1, line.start, (size_t)line.length) : (char *)(identity + 1);
    for (int trait = 0; trait < SIO_TRAIT_COUNT; trait++)
        identity->traits[trait] = "";
    for (char *tab, *equals; (tab = strchr(next, '\t')) && (equals = strchr(next, '=')) && equals < tab;
         next = tab + 1) {
        *tab = *equals = '\0';
        for (int trait = 0; trait < SIO_TRAIT_COUNT; trait++)
            if (strcmp(next, sio_trait_names[trait]) == 0)
                identity->traits[trait] = equals + 1;
    }
    return identity;
}

SIO_API SioIdentity *sio_identities_add(SioIdentities *list, SioSlice description, void *subject, uint64_t flags)
{
    SioIdentity *first = NULL;
    int64_t start = 0;
    do {
        int64_t end = sio_text_find(start, sio_text_of("\n"), description);
        end = end < 0 ? description.length : end;
        SioIdentity *identity =
            sio_identity_parse(sio_slice_literal(start ? description.start + start : description.start, end - start));
        identity->subject = subject;
        identity->flags = flags;
        identity->owner = first ? list->last : NULL;
        while (identity->owner && sio_identity_depth(identity->owner) >= sio_identity_depth(identity))
            identity->owner = identity->owner->owner;
        list->last = *(list->last ? &list->last->next : &list->first) = identity;
        list->count++;
        first = first ? first : identity;
        start = end + 1;
    } while (start < description.length);
    return first;
}

SIO_API void sio_identities_release(SioIdentities *list)
{
    for (SioIdentity *identity; (identity = list->first); free(identity))
        list->first = identity->next;
    *list = (SioIdentities){0};
}

SIO_API SioIdentity *sio_identities_find(const SioIdentities *list, const char *role)
{
    SioIdentity *identity = list->first;
    while (identity && strcmp(identity->traits[SIO_TRAIT_ROLE], role) != 0)
        identity = identity->next;
    return identity;
}

SIO_API bool sio_identity_has_role(const SioIdentity *identity, const char *roles)
{
    return sio_set_has(roles, sio_text_of(identity->traits[SIO_TRAIT_ROLE]));
}

SIO_API bool sio_same_trait(const SioIdentity *first, const SioIdentity *second, SioTrait trait)
{
    return strcmp(first->traits[trait], second->traits[trait]) == 0;
}

SIO_API SioIdentity *sio_next_member(const SioIdentity *owner, const SioIdentity *member)
{
    SioIdentity *next = (member ? member : owner)->next;
    while (next && next->owner && next->owner != owner)
        next = next->next;
    return next && next->owner ? next : NULL;
}

/* Sets */

SIO_API SioSlice sio_set_take(const char **set)
{
    SioSlice word = sio_slice_literal(*set, (int64_t)strcspn(*set, " "));
    *set += word.length + ((*set)[word.length] != '\0');
    return word;
}

SIO_API bool sio_set_has(const char *set, SioSlice word)
{
    while (*set)
        if (sio_text_equal(sio_set_take(&set), word))
            return true;
    return false;
}

static bool sio_is_computation(SioSlice word)
{
    return word.length > 0 && sio_hex_digit(word.start[word.length - 1]) & SIO_IS_COMPUTATION;
}

/* A step may be edited as it moves. Then all that shows is that a computation has changed sides, and that there is
 * some new step after. */
static bool sio_step_has_moved_on(const SioIdentity *from, const SioIdentity *to)
{
    bool has_new_step = false, has_moved_computation = false;
    for (const char *steps = to->traits[SIO_TRAIT_AFTER]; *steps;) {
        SioSlice step = sio_set_take(&steps);
        bool is_new = !sio_is_computation(step) && !sio_set_has(from->traits[SIO_TRAIT_AFTER], step);
        bool was_before =
            sio_set_has(from->traits[SIO_TRAIT_BEFORE], step) && !sio_set_has(to->traits[SIO_TRAIT_BEFORE], step);
        if (is_new && was_before)
            return true;
        has_new_step |= is_new;
        has_moved_computation |= was_before && sio_is_computation(step);
    }
    return has_new_step && has_moved_computation;
}

SIO_API bool sio_inputs_have_moved(const SioIdentity *old, const SioIdentity *new)
{
    for (const char *before = old->traits[SIO_TRAIT_INPUTS], *after = new->traits[SIO_TRAIT_INPUTS];
         *before &&*after;) {
        SioSlice own = sio_set_take(&before);
        if (!sio_text_equal(own, sio_set_take(&after)) && sio_set_has(new->traits[SIO_TRAIT_INPUTS], own))
            return true;
    }
    return false;
}

SIO_API bool sio_step_has_moved(const SioIdentity *old, const SioIdentity *new)
{
    return sio_step_has_moved_on(old, new) || sio_step_has_moved_on(new, old);
}

static uint64_t sio_take_read(const char **reads, uint64_t *path)
{
    SioSlice word = sio_set_take(reads);
    uint64_t number = *path = 0;
    for (int64_t index = 0; index < word.length; index++) {
        *path = word.start[index] == ':' ? number : *path;
        number = word.start[index] == ':' ? 0 : number << 4 | (uint64_t)(sio_hex_digit(word.start[index]) & 0xF);
    }
    return number;
}

/* Whether the test holds for the bits of some part that both have. */
static bool sio_any_read(const SioIdentity *old, const SioIdentity *new, bool (*test)(uint64_t, uint64_t))
{
    for (const char *old_reads = old->traits[SIO_TRAIT_READS]; *old_reads;) {
        uint64_t old_path, new_path, old_bits = sio_take_read(&old_reads, &old_path);
        for (const char *new_reads = new->traits[SIO_TRAIT_READS]; *new_reads;) {
            uint64_t new_bits = sio_take_read(&new_reads, &new_path);
            if (old_path == new_path && test(old_bits, new_bits))
                return true;
        }
    }
    return false;
}

/* A step that was added may read more, but then neither has lost what the other read. */
static bool sio_bits_differ(uint64_t old, uint64_t new)
{
    return (old & ~new & ~SIO_READS_BLANK) && (new & ~old & ~SIO_READS_BLANK);
}

static bool sio_bits_were_blank(uint64_t old, uint64_t new)
{
    return old & ~new &SIO_READS_BLANK;
}

SIO_API bool sio_reads_differ(const SioIdentity *old, const SioIdentity *new)
{
    return sio_any_read(old, new, sio_bits_differ);
}

SIO_API bool sio_reads_blank(const SioIdentity *old, const SioIdentity *new)
{
    return sio_any_read(old, new, sio_bits_were_blank);
}

SIO_API bool sio_reads_have_moved(const SioIdentity *old, const SioIdentity *new)
{
    for (const char *before = old->traits[SIO_TRAIT_READS], *after = new->traits[SIO_TRAIT_READS]; *before &&*after;) {
        uint64_t path, own = sio_take_read(&before, &path);
        bool is_replaced = sio_bits_differ(own, sio_take_read(&after, &path));
        for (const char *others = new->traits[SIO_TRAIT_READS]; is_replaced &&*others;)
            if (sio_take_read(&others, &path) == own)
                return true;
    }
    return false;
}
