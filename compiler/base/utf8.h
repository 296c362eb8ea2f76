/* Reads UTF-8 that may be broken. It allocates nothing. */
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct {
    uint32_t code;
    size_t size; /* In bytes; 0 if they are not UTF-8. */
} Character;

/* The text must end with a NUL, which stops a sequence that was cut short. */
Character utf8_decode(const char *text);
