/* The last minute that was read as text. Times mostly differ from the one before only in their seconds, so whatever
 * their spelling, only those digits need reading. Its user owns it, and zeroed it knows nothing. Text is borrowed. */
#pragma once

#include "runtime/core/slice.h"

enum { SIO_MINUTE_TEXT = 48, SIO_MINUTE_WORDS = SIO_MINUTE_TEXT / 8 };

typedef struct {
    /* The text as words, of which the last ends where it does, with 0 for each digit that may change. */
    uint64_t words[SIO_MINUTE_WORDS];
    uint64_t slack[SIO_MINUTE_WORDS]; /* What takes a byte to its top bit if it differs from those by too much. */
    int64_t length;
    int64_t seconds_at, fraction_end;
    uint64_t fraction_mask; /* Of the word that ends with the fraction. */
    uint32_t fraction_unit; /* In nanoseconds. */
    bool has_tenths_apart;  /* They come before that word. */
    int64_t start;
} SioMinute;

/* `seconds` and `fraction` are the digits within the text that gave those parts of the time. If they are unusual, it
 * forgets what it knew instead. */
SIO_API void sio_minute_remember(SioMinute *minute, SioSlice text, SioSlice seconds, SioSlice fraction, int64_t time);

/* False unless the text differs from the one remembered only in those digits. */
SIO_API bool sio_minute_recall(const SioMinute *minute, SioSlice text, int64_t *time);
