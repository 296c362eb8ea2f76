/* What a state or a stream means, so that one program can recognise another's. The compiler works it out, and
 * checkpoints and links carry it as a description: a line of `trait=value` pairs, each ended by a tab. A streamByKey
 * is followed by a line for each operator inside it. Traits that are not known are passed over, so later releases can
 * add to them. A list owns its identities. */
#pragma once

#include "runtime/core/writer.h"

/* A hash is in hexadecimal. A set is of words, each followed by a space. */
#define SIO_TRAITS(TRAIT)                                                                                              \
    TRAIT(ROLE, "role")         /* Of a component: "operator", "source", "sender" and so on. */                        \
    TRAIT(NAME, "name")         /* For a link, that of the peer. */                                                    \
    TRAIT(STREAM, "stream")     /* The name of what a link carries. */                                                 \
    TRAIT(SHAPE, "shape")       /* A hash of its type; of the node, a hash of the program's text and plan. */          \
    TRAIT(EARLY, "early")       /* It is from version 1 or 2, which had no other traits. */                            \
    TRAIT(KEPT_AS, "kept_as")   /* What its files are named after, if that is not its name. */                         \
    TRAIT(NAMED, "named")       /* By streamNamed. */                                                                  \
    TRAIT(ABOUT, "about")       /* For people: "tumbling 1min". */                                                     \
    TRAIT(WHERE, "where")       /* Likewise: "p.sio:3:8". */                                                           \
    TRAIT(KIND, "kind")         /* Of operator; or "link". */                                                          \
    TRAIT(MEANING, "meaning")   /* A hash of the sizes, keys and aggregates that give it its meaning. */               \
    TRAIT(PLACE, "place")       /* A hash of the sources and of the kinds of state that are upstream. */               \
    TRAIT(FUNCTION, "function") /* A hash of all its arguments. */                                                     \
    TRAIT(HISTORY, "history")   /* A hash of all that computes it. */                                                  \
    TRAIT(READS, "reads")       /* A set of PATH:BITS, for each part of its values and what that is made from. */      \
    TRAIT(STEPS, "steps")       /* A set of the hashes of the nearest operators upstream. */                           \
    TRAIT(BEFORE, "before")     /* The same for the stateless ones, and for what they compute; */                      \
    TRAIT(AFTER, "after")       /* and for those downstream. */                                                        \
    TRAIT(SINKS, "sinks")       /* A set of the hashes of the names of the sinks that it feeds. */                     \
    TRAIT(SCHEMA, "schema")   /* Of its state, its keys or its values (schema.h); of a sink, a hash of its columns. */ \
    TRAIT(DEPTH, "depth")     /* How many streamByKey it is inside. */                                                 \
    TRAIT(PROMISE, "promise") /* Each of its keys ends with a watermark. */                                            \
    TRAIT(REPLICAS, "replicas") /* How many there are of the stage that it serves. */                                  \
    TRAIT(OWNERS, "owners")     /* The nodes that share the keys of a streamByKey, in order. */                        \
    TRAIT(ENDS, "ends")         /* The two nodes of a link. */                                                         \
    TRAIT(ADDRESS, "address")   /* Of a source or sink, as messages give it; */                                        \
    TRAIT(FILE, "file")         /* and the real path of a sink's file. */                                              \
    TRAIT(TWIN, "twin")         /* How many earlier streams of its link have all its other traits. */                  \
    TRAIT(INPUTS, "inputs")     /* The hash of the history of each input, in order, if it has several. */              \
    TRAIT(SPAN, "span")         /* The nanoseconds of silence that a timeout or a key waits for, in decimal. */        \
    TRAIT(FILTERED, "filtered") /* A hash of the tests that the plan has moved from after it to before it. */          \
    TRAIT(TOPS, "tops")         /* A hash of the counts of the `topOn` among its aggregates. */                        \
    TRAIT(DIALECT, "dialect")   /* A sink's delimiter and decimal mark. */                                             \
    TRAIT(FORMAT, "format")

typedef enum {
#define SIO_TRAIT(id, name) SIO_TRAIT_##id,
    SIO_TRAITS(SIO_TRAIT)
#undef SIO_TRAIT
        SIO_TRAIT_COUNT
} SioTrait;

/* Set in a word of BEFORE or AFTER that stands for a computation from some fields, whatever it is. In the others, which
 * stand for steps whatever their numbers, it is clear. */
enum { SIO_IS_COMPUTATION = 1 };

/* Among the bits of a read: the value is a blank, in place of a field that nothing used. */
#define SIO_READS_BLANK (UINT64_C(1) << 63)

/* What an upgrade does with a state. */
typedef enum { SIO_FATE_KEPT, SIO_FATE_AFRESH, SIO_FATE_DROPPED, SIO_FATE_BLOCKED } SioFate;

typedef struct SioIdentity {
    const char *traits[SIO_TRAIT_COUNT]; /* "" for those that it lacks. */
    struct SioIdentity *next;
    struct SioIdentity *owner; /* The streamByKey that it is inside, or NULL. */
    void *subject;             /* The section or the component that it describes, */
    uint64_t flags;            /* and the section's flags. */

    struct SioIdentity *partner; /* In another list, after matching; or NULL. */
    SioFate fate;                /* These three are set by judging an upgrade. */
    bool needs_consent;
    const char *reason;
} SioIdentity;

/* Zeroed, it is empty. */
typedef struct {
    SioIdentity *first, *last;
    size_t count;
} SioIdentities;

/* Adds an identity for each line, and gives the first. */
SIO_API SioIdentity *sio_identities_add(SioIdentities *list, SioSlice description, void *subject, uint64_t flags);
SIO_API void sio_identities_release(SioIdentities *list);

/* The first with that role, or NULL. */
SIO_API SioIdentity *sio_identities_find(const SioIdentities *list, const char *role);

/* `roles` is a set. */
SIO_API bool sio_identity_has_role(const SioIdentity *identity, const char *roles);
SIO_API bool sio_same_trait(const SioIdentity *first, const SioIdentity *second, SioTrait trait);

/* The operator after `member`, or the first if that is NULL, among those directly inside a streamByKey; or NULL. */
SIO_API SioIdentity *sio_next_member(const SioIdentity *owner, const SioIdentity *member);

/* Takes the first word of a set that is not empty. */
SIO_API SioSlice sio_set_take(const char **set);
SIO_API bool sio_set_has(const char *set, SioSlice word);

/* Whether some stateless step that came before the one comes after the other. */
SIO_API bool sio_step_has_moved(const SioIdentity *old, const SioIdentity *new);

/* Whether an input of the one is at another place among those of the other. */
SIO_API bool sio_inputs_have_moved(const SioIdentity *old, const SioIdentity *new);

/* Whether some part of their values is made from other fields; and whether one that was a blank is now used. */
SIO_API bool sio_reads_differ(const SioIdentity *old, const SioIdentity *new);
SIO_API bool sio_reads_blank(const SioIdentity *old, const SioIdentity *new);

/* Whether what one part of their values was made from now makes another, in its stead. */
SIO_API bool sio_reads_have_moved(const SioIdentity *old, const SioIdentity *new);

/* These add to a line. Control characters become spaces. */
SIO_API void sio_put_trait(SioWriter *description, SioTrait trait, SioSlice value);
SIO_API void sio_put_hash_trait(SioWriter *description, SioTrait trait, uint64_t hash);
