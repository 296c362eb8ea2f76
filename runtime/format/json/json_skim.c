/* Each pass gives the end of what it has passed, or NULL. A line end or the padding stops any of them. */
#include "runtime/format/json/json_skim.h"

#include "runtime/format/digits.h"

SIO_FUSED const char *sio_skim_spaces(const char *next)
{
    while (SIO_UNLIKELY(*next == ' '))
        next++;
    return next;
}

/* An escape, or a character that is not ASCII. */
static SIO_NOINLINE const char *sio_skim_character(const char *next)
{
    enum { LONGEST_CHARACTER = 4, ESCAPED_CODE = sizeof "\\u0000" - 1 };
    if (*next != '\\') {
        size_t length = *next & 0x80 ? sio_utf8_length(next, next + LONGEST_CHARACTER) : 0;
        return length > 0 ? next + length : NULL;
    }
    if (next[1] != 'u')
        return next[1] && strchr("\"\\/bfnrt", next[1]) ? next + 2 : NULL;
    for (int index = 2; index < ESCAPED_CODE; index++)
        if (sio_hex_digit(next[index]) < 0)
            return NULL;
    return next + ESCAPED_CODE;
}

SIO_FUSED const char *sio_skim_string(const char *quote)
{
    const char *next = sio_json_find_text_end(quote + 1);
    while (SIO_UNLIKELY(*next != '"')) {
        if (!(next = sio_skim_character(next)))
            return NULL;
        next = sio_json_find_text_end(next);
    }
    return next + 1;
}

/* There must be at least one. */
SIO_FUSED const char *sio_skim_digits(const char *first)
{
    const char *next = first;
    uint64_t flags;
    while (SIO_UNLIKELY(!(flags = sio_flag_non_digits(sio_load_word(next) ^ SIO_EACH_BYTE('0')))))
        next += sizeof flags;
    next += sio_first_flag(flags);
    return SIO_LIKELY(next > first) ? next : NULL;
}

SIO_FUSED const char *sio_skim_number(const char *start)
{
    const char *first = start + (*start == '-'), *next = sio_skim_digits(first);
    if (SIO_UNLIKELY(!next || (*first == '0') & (next > first + 1)))
        return NULL;
    if (*next == '.' && !(next = sio_skim_digits(next + 1)))
        return NULL;
    if (SIO_UNLIKELY((*next | 0x20) == 'e'))
        return sio_skim_digits(next + 1 + (next[1] == '-' || next[1] == '+'));
    return next;
}

SIO_FUSED const char *sio_skim_scalar(const char *next)
{
    if (*next == '"')
        return sio_skim_string(next);
    if (*next <= '9')
        return sio_skim_number(next);
    if (memcmp(next, "true", 4) == 0 || memcmp(next, "null", 4) == 0)
        return next + 4;
    return memcmp(next, "false", 5) == 0 ? next + 5 : NULL;
}

/* With its colon. */
SIO_FUSED const char *sio_skim_key(const char *next)
{
    if (SIO_UNLIKELY(*next != '"' || !(next = sio_skim_string(next))))
        return NULL;
    next = sio_skim_spaces(next);
    return SIO_LIKELY(*next == ':') ? sio_skim_spaces(next + 1) : NULL;
}

/* After its top bit, `open` has a bit for each bracket that is open: 1 for an object, and 0 for an array. Each turn of
 * the loop starts at a value. A closing bracket is two bytes past its opening one in ASCII. */
static SIO_NOINLINE const char *sio_skim_brackets(const char *next)
{
    for (uint64_t open = 1; next; next = open & 1 ? sio_skim_key(next) : next) {
        char first = *next;
        if (first == '{' || first == '[') {
            if (SIO_UNLIKELY(open >> SIO_SKIM_DEPTH))
                return NULL;
            open = open << 1 | (first == '{');
            if (SIO_LIKELY(*(next = sio_skim_spaces(next + 1)) != first + 2))
                continue;
        } else if (!(next = sio_skim_scalar(next))) {
            return NULL;
        }
        for (; *(next = sio_skim_spaces(next)) != ','; next++) {
            if (SIO_UNLIKELY(*next != (open & 1 ? '}' : ']')))
                return NULL;
            if ((open >>= 1) == 1)
                return next + 1;
        }
        next = sio_skim_spaces(next + 1);
    }
    return NULL;
}

SIO_API const char *sio_json_skim(const char *next)
{
    return *next == '{' || *next == '[' ? sio_skim_brackets(next) : sio_skim_scalar(next);
}
