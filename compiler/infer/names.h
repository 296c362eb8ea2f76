/* Names for sources, types and fields, and what the words of a name say of its values. The arena owns the results. */
#pragma once

#include <stdbool.h>

#include "compiler/base/arena.h"

/* Whether any word of a name such as `roomTemp_2`, or its last, is among words that are each followed by a space.
 * Numbers in the name do not count. */
bool name_has_word(const char *name, const char *words);
bool name_ends_with_word(const char *name, const char *words);

/* Whether it can be written without quotes, and starts in lower case. */
bool name_is_plain(const char *name);

/* `Room Temp` as `roomTemp`, if the CSV reader takes one for the other; else the name as it is. */
const char *name_for_column(Arena *arena, const char *name);

/* From its table, topic or file; or else `input`. */
const char *name_for_source(Arena *arena, const char *uri);

/* `sensor_readings` as `SensorReading`. It is empty if the name has no words. */
const char *name_for_type(Arena *arena, const char *name);
