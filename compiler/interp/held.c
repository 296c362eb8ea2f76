/* The events that a stage keeps: in a queue for each input, or in its sorter. */
#include "compiler/core/sequence.h"
#include "compiler/interp/stage.h"

#include <string.h>

void hold(Stage *stage, Input *input, Event event)
{
    if (input->first > held_count(input)) {
        input->queue.count = held_count(input);
        memmove(input->queue.items, input->queue.items + input->first, input->queue.count * sizeof(Held));
        input->first = 0;
    }
    if (event.is_timed)
        input->rank = moment_of(event);
    Held held = {
        .event = event, .floor = input->is_monotone ? moment_of(event) : input->watermark, .rank = input->rank};
    vector_push(stage->runner->arena, &input->queue, held);
}

Event take_held(Input *input)
{
    return input->queue.items[input->first++].event;
}

void drop_held(Stage *stage, Input *input, size_t count)
{
    for (size_t i = 0; i < count; i++)
        drop_event(stage, input, take_held(input));
}

bool holds_any(const Stage *stage)
{
    for (size_t i = 0; i < stage->op->inputs.count; i++)
        if (held_count(&stage->inputs[i]) > 0)
            return true;
    return false;
}

void emit_window(Stage *stage, const Input *input, Window window)
{
    Value values = sequence_reserve(stage->heap, ITEMS_PLAIN, window.count);
    for (size_t i = 0; i < window.count; i++) {
        Event event = held_at(input, i)->event;
        if (event.has_value)
            values = sequence_push_back(stage->heap, ITEMS_PLAIN, values, value_retain(event.value));
    }
    const Value by_name[] = {value_int(window.end), value_int(window.start), values};
    bool has_bounds = operator_info(stage->op)->values == VALUES_SPANS;
    emit_value(stage, window.time, has_bounds ? value_construct(stage->heap, 0, by_name, COUNT_OF(by_name)) : values);
}

void emit_alone(Stage *stage, Event event, Window window)
{
    Input alone = {.queue = {&(Held){.event = event}, 1, 1}};
    window.count = 1;
    emit_window(stage, &alone, window);
}

static bool goes_before(const Held *left, const Held *right)
{
    return left->event.time != right->event.time ? left->event.time < right->event.time : left->turn < right->turn;
}

void sorter_add(Stage *stage, Event event)
{
    Sorter *sorter = &stage->sorter;
    Held added = {.event = event, .turn = sorter->turns++};
    vector_push(stage->runner->arena, &sorter->heap, added);
    size_t place = sorter->heap.count - 1;
    for (; place > 0 && goes_before(&added, &sorter->heap.items[(place - 1) / 2]); place = (place - 1) / 2)
        sorter->heap.items[place] = sorter->heap.items[(place - 1) / 2];
    sorter->heap.items[place] = added;
}

static Event take_earliest(Sorter *sorter)
{
    Held *heap = sorter->heap.items, earliest = heap[0], moved = heap[--sorter->heap.count];
    size_t place = 0;
    for (size_t child = 1; child < sorter->heap.count; place = child, child = 2 * child + 1) {
        child += child + 1 < sorter->heap.count && goes_before(&heap[child + 1], &heap[child]);
        if (goes_before(&moved, &heap[child]))
            break;
        heap[place] = heap[child];
    }
    heap[place] = moved;
    return earliest.event;
}

void sorter_release(Stage *stage, Input *input, Moment limit, void (*use)(Stage *stage, Input *input, Event event))
{
    while (stage->sorter.heap.count > 0 && !is_before(limit, moment_of(stage->sorter.heap.items[0].event)))
        use(stage, input, take_earliest(&stage->sorter));
}
