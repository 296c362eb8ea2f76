/* The wearable's step counter by hand, behind the header that sio generates for it, and with the same arithmetic:
 * 64-bit integers and a square root of a double. With SQUARED it compares squares instead. */
#include <math.h>

#include "main.h"

struct StepsNode {
    StepsOptions options;
    int64_t latest, window_end, previous, steps;
};

static const int64_t window_length = 10000000000;

StepsStatus steps_create(StepsNode **node, void *memory, size_t size, const StepsOptions *options)
{
    static StepsNode only;
    (void)memory;
    (void)size;
    only = (StepsNode){*options, INT64_MIN, INT64_MIN, 0, 0};
    *node = &only;
    return STEPS_OK;
}

StepsStatus steps_push_wrist(StepsNode *node, const StepsSample *value)
{
    if (value->ts < node->latest)
        return STEPS_LATE;
    node->latest = value->ts;
    if (node->steps > 0 && value->ts >= node->window_end) {
        node->options.on_main(node->options.context, node->steps);
        node->steps = 0;
    }
    if (value->vibe != 0)
        return STEPS_OK;
    int64_t size = value->x * value->x + value->y * value->y + value->z * value->z, threshold = 1250;
#ifdef SQUARED
    threshold *= threshold;
#else
    /* NOLINTNEXTLINE(bugprone-incorrect-roundings): it is never negative. */
    size = (int64_t)(sqrt((double)size) + 0.5);
#endif
    if (node->previous > threshold && size <= threshold && node->steps++ == 0)
        node->window_end = value->ts - value->ts % window_length + window_length;
    node->previous = size;
    return STEPS_OK;
}
