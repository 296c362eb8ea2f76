/* Searches text for a regular expression that the compiler has turned into a program. Operands are borrowed; a result
 * is owned by the caller.
 *
 * A program is eight-byte words, lowest byte first: a header, sets of characters, and instructions. A set is two words
 * with a bit for each ASCII character, a count, and that many ranges of other code points in rising order. */
#pragma once

#include "runtime/core/slice.h"

enum { SIO_REGEX_MOST_GROUPS = 64, SIO_REGEX_FIELD_BITS = 28 };

/* The words of the header. */
enum {
    SIO_REGEX_ENTRY, /* The word at which the instructions start. */
    SIO_REGEX_GROUP_COUNT,
    SIO_REGEX_MARK_COUNT,   /* How many marks the choices have between them. */
    SIO_REGEX_ONLY_STARTER, /* The one byte among the starters, or else 256. */
    SIO_REGEX_STARTERS,     /* A bit for each byte with which a match may start, other than at the start of the text. */
    SIO_REGEX_HEADER_SIZE = SIO_REGEX_STARTERS + 4
};

/* An instruction has one of these, an operand, and, if it makes a choice, its first mark. It has one more mark for each
 * pair of ENTER and LEAVE that it lies between. */
typedef enum {
    SIO_REGEX_BYTE,
    SIO_REGEX_SET,          /* Takes a character of the set at the operand. */
    SIO_REGEX_RUN,          /* A choice: takes as many of them as it can, and then fewer. */
    SIO_REGEX_NEXT_OR_JUMP, /* A choice: goes on, and jumps to the operand if that fails. */
    SIO_REGEX_JUMP_OR_NEXT, /* The same, the other way round. */
    SIO_REGEX_JUMP,
    SIO_REGEX_SAVE,   /* Notes the position as one of the bounds, of which each group has two. */
    SIO_REGEX_ANCHOR, /* Tests for a SioAnchor. */
    SIO_REGEX_ENTER,  /* Starts a repetition of something that may be empty. */
    SIO_REGEX_LEAVE,  /* Ends it, and jumps out of the loop if it was empty. */
    SIO_REGEX_MATCH,
} SioRegexOperation;

typedef enum {
    SIO_AT_START,
    SIO_AT_END,
    SIO_AT_LAST_LINE_END, /* The end, or before a line feed that ends the text. */
    SIO_AT_LINE_START,
    SIO_AT_LINE_END,
    SIO_AT_WORD_EDGE,
    SIO_AT_NO_WORD_EDGE,
} SioAnchor;

/* The word of an instruction. A range of a set is laid out as one, with its first and last code points as fields. */
SIO_INLINE uint64_t sio_regex_word(SioRegexOperation operation, uint64_t operand, uint64_t mark)
{
    return (uint64_t)operation | operand << 8 | mark << (8 + SIO_REGEX_FIELD_BITS);
}

/* Byte offsets into the text. A group that took no part is empty. */
typedef struct {
    int64_t count;
    int64_t bounds[2 * SIO_REGEX_MOST_GROUPS]; /* The start and the end of each. */
} SioGroups;

/* Finds the leftmost match, and of those the one that the pattern prefers. */
SIO_API bool sio_regex_search(SioInstance *instance, SioSlice program, SioSlice text, SioGroups *groups);

/* The primitives. `items` describes those of a list of Strings. */
SIO_API bool sio_regex_matches(SioInstance *instance, SioSlice program, SioSlice text);
SIO_API bool sio_regex_captures(SioInstance *instance, SioSlice program, SioSlice text, const SioItems *items,
                                SioSlice *result);
