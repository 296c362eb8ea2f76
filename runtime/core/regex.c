/* The matcher backtracks, but marks each choice that it makes at each position. To come to a mark again is to repeat
 * what has already failed, so it gives up there. The time is therefore bounded by the size of the program times the
 * length of the text, over all the starting positions together.
 *
 * A repetition that matches nothing ends its loop. So what follows a choice also depends on how many of the enclosing
 * repetitions have taken nothing yet, and a choice has a mark for each such count. */
#include "runtime/core/regex.h"

#include "runtime/core/ascii.h"
#include "runtime/core/writer.h"

typedef struct {
    int32_t next;    /* The instruction. */
    int32_t empties; /* How many of the enclosing repetitions began at this position. */
    int64_t position;
} SioRegexThread;

/* What to try on failing: the thread at each character from its position back to `least`, at which alone its `empties`
 * hold. If `next` is negative, it is instead the complement of a bound that is to be set back to the position. */
typedef struct {
    SioRegexThread thread;
    int64_t least;
} SioRetry;

typedef struct {
    const char *program;
    const unsigned char *text;
    int64_t length;
    int64_t *bounds;
    SioWriter retries;
    SioWriter marks; /* A row of bits for each position from `origin`, as far as the matcher has been. */
    int64_t origin;
    size_t row_size;
} SioRegexMatcher;

static inline uint64_t sio_regex_load(const SioRegexMatcher *matcher, int64_t index)
{
    return sio_load_word(matcher->program + 8 * index);
}

static inline int32_t sio_regex_operand(uint64_t word)
{
    return (int32_t)((word >> 8) % (1 << SIO_REGEX_FIELD_BITS));
}

static inline int32_t sio_regex_mark(uint64_t word)
{
    return (int32_t)(word >> (8 + SIO_REGEX_FIELD_BITS));
}

static inline bool sio_regex_has_bit(const SioRegexMatcher *matcher, int64_t index, unsigned bit)
{
    return (unsigned char)matcher->program[8 * index + bit / 8] >> bit % 8 & 1;
}

/* Characters */

static inline bool sio_regex_is_inside_character(const SioRegexMatcher *matcher, int64_t position)
{
    return position < matcher->length && (matcher->text[position] & 0xC0) == 0x80;
}

static SIO_NOINLINE int sio_regex_wide_member(const SioRegexMatcher *matcher, int32_t set, int64_t position)
{
    int size = 1;
    while (size < 4 && sio_regex_is_inside_character(matcher, position + size))
        size++;
    int32_t code = matcher->text[position] & 0x7F >> size;
    for (int index = 1; index < size; index++)
        code = code << 6 | (matcher->text[position + index] & 0x3F);
    for (int64_t index = 0; index < (int64_t)sio_regex_load(matcher, set + 2); index++) {
        uint64_t range = sio_regex_load(matcher, set + 3 + index);
        if (code <= sio_regex_mark(range))
            return code >= sio_regex_operand(range) ? size : 0;
    }
    return 0;
}

/* The size of the character at a position, if it is in the set; or 0. */
static inline int sio_regex_member(const SioRegexMatcher *matcher, int32_t set, int64_t position)
{
    if (position == matcher->length)
        return 0;
    unsigned byte = matcher->text[position];
    return byte < 0x80 ? sio_regex_has_bit(matcher, set, byte) : sio_regex_wide_member(matcher, set, position);
}

static bool sio_regex_is_in_word(const SioRegexMatcher *matcher, int64_t position)
{
    if (position < 0 || position == matcher->length)
        return false;
    char byte = (char)matcher->text[position];
    return sio_is_letter(byte) || sio_is_digit(byte) || byte == '_';
}

static bool sio_regex_is_at(const SioRegexMatcher *matcher, SioAnchor anchor, int64_t position)
{
    int64_t rest = matcher->length - position;
    switch (anchor) {
    case SIO_AT_START:
        return position == 0;
    case SIO_AT_END:
        return rest == 0;
    case SIO_AT_LAST_LINE_END:
        return rest == 0 || (rest == 1 && matcher->text[position] == '\n');
    case SIO_AT_LINE_START:
        return position == 0 || matcher->text[position - 1] == '\n';
    case SIO_AT_LINE_END:
        return rest == 0 || matcher->text[position] == '\n';
    default:
        return (sio_regex_is_in_word(matcher, position - 1) != sio_regex_is_in_word(matcher, position)) ==
               (anchor == SIO_AT_WORD_EDGE);
    }
}

/* Marks and retries */

static SIO_NOINLINE void sio_regex_add_rows(SioRegexMatcher *matcher, size_t index)
{
    size_t added = index - matcher->marks.size + 64;
    memset(sio_writer_reserve(&matcher->marks, added), 0, added);
    matcher->marks.size += added;
}

/* Sets a mark, and says whether it is new. */
static inline bool sio_regex_visit(SioRegexMatcher *matcher, int32_t mark, int64_t position)
{
    size_t index = (size_t)(position - matcher->origin) * matcher->row_size + (size_t)mark / 8;
    if (SIO_UNLIKELY(index >= matcher->marks.size))
        sio_regex_add_rows(matcher, index);
    unsigned char *byte = (unsigned char *)matcher->marks.start + index, before = *byte;
    *byte |= 1U << (unsigned)mark % 8;
    return *byte != before;
}

/* No attempt looks behind its start. Those rows go once they are half of all, so that moving the rest is cheap. */
static void sio_regex_forget_before(SioRegexMatcher *matcher, int64_t start)
{
    uint64_t spent = (uint64_t)(start - matcher->origin) * matcher->row_size;
    if (2 * spent < matcher->marks.size)
        return;
    if (spent < matcher->marks.size)
        sio_writer_drop_front(&matcher->marks, (size_t)spent);
    else
        matcher->marks.size = 0;
    matcher->origin = start;
}

static inline void sio_regex_push(SioRegexMatcher *matcher, SioRegexThread thread, int64_t least)
{
    *(SioRetry *)(void *)sio_writer_reserve(&matcher->retries, sizeof(SioRetry)) = (SioRetry){thread, least};
    matcher->retries.size += sizeof(SioRetry);
}

/* False if there is nothing left to try. */
static inline bool sio_regex_backtrack(SioRegexMatcher *matcher, SioRegexThread *thread)
{
    while (matcher->retries.size > 0) {
        SioRetry *retry = (SioRetry *)(void *)(matcher->retries.start + matcher->retries.size) - 1;
        *thread = retry->thread;
        if (thread->position > retry->least) {
            thread->empties = 0;
            do
                retry->thread.position--;
            while (retry->thread.position > retry->least &&
                   sio_regex_is_inside_character(matcher, retry->thread.position));
            return true;
        }
        matcher->retries.size -= sizeof(SioRetry);
        if (thread->next >= 0)
            return true;
        matcher->bounds[~thread->next] = thread->position;
    }
    return false;
}

/* Instructions. Each says whether the thread may go on. */

static inline bool sio_regex_take(SioRegexThread *thread, int size)
{
    thread->position += size;
    thread->empties = 0;
    return size > 0;
}

/* It leaves every length as a retry, the longest first, and so never goes on itself. */
static inline bool sio_regex_run(SioRegexMatcher *matcher, SioRegexThread thread, int32_t set, int32_t mark)
{
    int64_t least = thread.position;
    if (!sio_regex_visit(matcher, mark + thread.empties, least))
        return false;
    for (int size; (size = sio_regex_member(matcher, set, thread.position)) > 0 &&
                   sio_regex_visit(matcher, mark, thread.position + size);)
        thread.position += size;
    sio_regex_push(matcher, thread, least);
    return false;
}

static inline bool sio_regex_choose(SioRegexMatcher *matcher, SioRegexThread *thread, uint64_t word)
{
    if (!sio_regex_visit(matcher, sio_regex_mark(word) + thread->empties, thread->position))
        return false;
    SioRegexThread other = *thread;
    if ((word & 0xFF) == SIO_REGEX_JUMP_OR_NEXT)
        thread->next = sio_regex_operand(word);
    else
        other.next = sio_regex_operand(word);
    sio_regex_push(matcher, other, other.position);
    return true;
}

static inline bool sio_regex_step(SioRegexMatcher *matcher, SioRegexThread *thread, uint64_t word)
{
    int32_t operand = sio_regex_operand(word);
    switch (word & 0xFF) {
    case SIO_REGEX_BYTE:
        return sio_regex_take(thread, thread->position < matcher->length && matcher->text[thread->position] == operand);
    case SIO_REGEX_SET:
        return sio_regex_take(thread, sio_regex_member(matcher, operand, thread->position));
    case SIO_REGEX_RUN:
        return sio_regex_run(matcher, *thread, operand, sio_regex_mark(word));
    case SIO_REGEX_JUMP:
        thread->next = operand;
        return true;
    case SIO_REGEX_SAVE:
        sio_regex_push(matcher, (SioRegexThread){~operand, 0, matcher->bounds[operand]}, matcher->bounds[operand]);
        matcher->bounds[operand] = thread->position;
        return true;
    case SIO_REGEX_ANCHOR:
        return sio_regex_is_at(matcher, (SioAnchor)operand, thread->position);
    case SIO_REGEX_ENTER:
        thread->empties++;
        return true;
    case SIO_REGEX_LEAVE:
        thread->next = thread->empties > 0 ? operand : thread->next;
        thread->empties -= thread->empties > 0;
        return true;
    default:
        return sio_regex_choose(matcher, thread, word);
    }
}

/* Searching */

static bool sio_regex_attempt(SioRegexMatcher *matcher, int64_t start)
{
    sio_regex_forget_before(matcher, start);
    SioRegexThread thread = {(int32_t)sio_regex_load(matcher, SIO_REGEX_ENTRY), 0, start};
    for (uint64_t word; ((word = sio_regex_load(matcher, thread.next++)) & 0xFF) != SIO_REGEX_MATCH;)
        if (!sio_regex_step(matcher, &thread, word) && !sio_regex_backtrack(matcher, &thread))
            return false;
    return true;
}

/* The first position from this one at which a match may start, which is the end if there is no other. */
static int64_t sio_regex_skip(const SioRegexMatcher *matcher, int64_t position)
{
    uint64_t only = sio_regex_load(matcher, SIO_REGEX_ONLY_STARTER);
    if (only <= 0xFF) {
        const unsigned char *found = memchr(matcher->text + position, (int)only, (size_t)(matcher->length - position));
        return found ? found - matcher->text : matcher->length;
    }
    while (position < matcher->length && !sio_regex_has_bit(matcher, SIO_REGEX_STARTERS, matcher->text[position]))
        position++;
    return position;
}

SIO_API SIO_NOINLINE bool sio_regex_search(SioInstance *instance, SioSlice program, SioSlice text, SioGroups *groups)
{
    SioRegexMatcher matcher = {program.start,  (const unsigned char *)text.start, text.length,
                               groups->bounds, .retries = {.instance = instance}, .marks = {.instance = instance}};
    matcher.row_size = (size_t)(sio_regex_load(&matcher, SIO_REGEX_MARK_COUNT) + 7) / 8;
    groups->count = (int64_t)sio_regex_load(&matcher, SIO_REGEX_GROUP_COUNT);
    memset(groups->bounds, 0, 2 * (size_t)groups->count * sizeof *groups->bounds);
    bool is_found;
    for (int64_t start = 0; !(is_found = sio_regex_attempt(&matcher, start)) && start < text.length;)
        start = sio_regex_skip(&matcher, start + 1);
    sio_writer_release(&matcher.retries);
    sio_writer_release(&matcher.marks);
    return is_found;
}

SIO_API bool sio_regex_matches(SioInstance *instance, SioSlice program, SioSlice text)
{
    SioGroups groups;
    return sio_regex_search(instance, program, text, &groups);
}

SIO_API bool sio_regex_captures(SioInstance *instance, SioSlice program, SioSlice text, const SioItems *items,
                                SioSlice *result)
{
    SioGroups groups;
    if (!sio_regex_search(instance, program, text, &groups))
        return false;
    *result = sio_slice_reserve(instance, groups.count, items);
    for (int64_t index = 0; index < groups.count; index++) {
        int64_t start = groups.bounds[2 * index], size = groups.bounds[2 * index + 1] - start;
        SioSlice group = sio_slice_part(instance, sio_slice_retain(text), start, size, sio_byte_items());
        *result = sio_slice_extend_back(instance, *result, items);
        memcpy(sio_slice_item(*result, index, sizeof group), &group, sizeof group);
    }
    return true;
}
