#include "runtime/core/slice.h"
#include "runtime/posix/host.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* An item is a number, and counts how many copies of it are owned. */
static int64_t owned, retains;

static void retain_item(void *context, void *item)
{
    (void)context;
    (void)item;
    owned++;
    retains++;
}

static void release_item(void *context, void *item)
{
    (void)context;
    ck_assert_int_ge(*(int64_t *)item, 0);
    owned--;
}

static const SioItems counted = {sizeof(int64_t), retain_item, release_item, false};
static const SioItems nesting = {sizeof(int64_t), retain_item, release_item, true};

static int64_t *item_at(SioSlice slice, int64_t index)
{
    return sio_slice_item(slice, index, sizeof(int64_t));
}

static SioSlice push(SioSlice slice, int64_t value, bool at_front, const SioItems *items)
{
    slice = at_front ? sio_slice_extend_front(sio_process_instance(), slice, items)
                     : sio_slice_extend_back(sio_process_instance(), slice, items);
    *item_at(slice, at_front ? 0 : slice.length - 1) = value;
    owned++;
    return slice;
}

static SioSlice count_up(int64_t count)
{
    SioSlice slice = {0};
    for (int64_t value = 0; value < count; value++)
        slice = push(slice, value, false, &counted);
    return slice;
}

static int64_t room_of(SioSlice slice)
{
    return (slice.buffer->limit - (char *)(slice.buffer + 1)) / (int64_t)sizeof(int64_t);
}

enum { MODELS = 4, LONGEST = 600 };

typedef struct {
    SioSlice slice;
    int64_t values[2 * LONGEST + 1];
} Model;

static void change_at_random(Model *model, const Model *other, const SioItems *items)
{
    int64_t length = model->slice.length, value = random() % 1000, start = random() % (length + 1);
    switch (length >= LONGEST ? 0 : random() % 8) {
    case 0:
        length = random() % ((length - start) / 2 + 1);
        model->slice = sio_slice_part(sio_process_instance(), model->slice, start, length, items);
        memmove(model->values, model->values + start, (size_t)length * sizeof value);
        break;
    case 1:
        if (other->slice.length > LONGEST)
            break;
        memmove(model->values + length, other->values, (size_t)other->slice.length * sizeof value);
        model->slice = sio_slice_append(sio_process_instance(), model->slice, sio_slice_retain(other->slice), items);
        break;
    case 2:
        sio_slice_retain(other->slice);
        sio_slice_release(sio_process_instance(), model->slice);
        memmove(model, other, sizeof *model);
        break;
    case 3:
        model->slice = sio_slice_unshare(sio_process_instance(), model->slice, items);
        if (start < length)
            model->values[start] = *item_at(model->slice, start) = value;
        break;
    case 4:
    case 5:
        memmove(model->values + 1, model->values, (size_t)length * sizeof value);
        model->slice = push(model->slice, model->values[0] = value, true, items);
        break;
    default:
        model->slice = push(model->slice, model->values[length] = value, false, items);
    }
}

START_TEST(sharing_never_shows)
{
    static Model models[MODELS];
    for (int step = 0; step < 20000; step++) {
        Model *model = &models[random() % MODELS];
        change_at_random(model, &models[random() % MODELS], _i ? &nesting : &counted);
        for (model = models; model < models + MODELS; model++)
            if (model->slice.length > 0 &&
                memcmp(model->slice.start, model->values, (size_t)model->slice.length * sizeof(int64_t)) != 0)
                ck_abort_msg("a slice changed at step %d", step);
    }
    for (size_t index = 0; index < MODELS; index++)
        sio_slice_release(sio_process_instance(), models[index].slice);
    ck_assert_int_eq(owned, 0);
}
END_TEST

START_TEST(growing_at_both_ends_moves_rarely)
{
    SioSlice slice = {0};
    int moves = 0;
    for (int64_t value = 0; value < 100000; value++) {
        const char *limit = slice.buffer ? slice.buffer->limit : NULL;
        slice = push(slice, value, value % 2, &counted);
        moves += slice.buffer->limit != limit;
    }
    ck_assert_int_lt(moves, 50);
    ck_assert_int_eq(retains, 0);
    sio_slice_release(sio_process_instance(), slice);
}
END_TEST

START_TEST(a_queue_stays_flat)
{
    SioSlice queue = count_up(100);
    const SioBuffer *settled = NULL;
    for (int64_t value = 100; value < 50000; value++) {
        queue = sio_slice_part(sio_process_instance(), push(queue, value, false, &counted), 1, 100, &counted);
        settled = value > 1000 ? settled : queue.buffer;
        ck_assert_ptr_eq(queue.buffer, settled);
    }
    ck_assert_int_eq(*item_at(queue, 0), 49900);
    ck_assert_int_eq(owned, 100);
    ck_assert_int_le(room_of(queue), 300);
    sio_slice_release(sio_process_instance(), queue);
}
END_TEST

START_TEST(a_small_part_lets_go_of_its_buffer)
{
    SioSlice part = sio_slice_part(sio_process_instance(), count_up(10000), 5000, 20, &counted);
    ck_assert_int_eq(room_of(part), 20);
    ck_assert_int_eq(*item_at(part, 19), 5019);
    ck_assert_int_eq(owned, 20);
    sio_slice_release(sio_process_instance(), part);
}
END_TEST

START_TEST(parts_of_a_shared_buffer_copy_only_while_credit_lasts)
{
    SioSlice whole = count_up(10000);
    for (int64_t start = 0; start < 5000; start++)
        sio_slice_release(sio_process_instance(),
                          sio_slice_part(sio_process_instance(), sio_slice_retain(whole), start, 500, &counted));
    ck_assert_int_gt(retains, 0);
    ck_assert_int_le(retains, room_of(whole));
    sio_slice_release(sio_process_instance(), whole);
}
END_TEST

START_TEST(appending_copies_the_shorter_side)
{
    SioSlice slice = count_up(1);
    for (int round = 0; round < 5000; round++) {
        SioSlice kept = count_up(2);
        slice = round % 2 ? sio_slice_append(sio_process_instance(), slice, sio_slice_retain(kept), &counted)
                          : sio_slice_append(sio_process_instance(), sio_slice_retain(kept), slice, &counted);
        sio_slice_release(sio_process_instance(), kept);
    }
    ck_assert_int_eq(slice.length, 10001);
    ck_assert_int_le(retains, 10010);
    sio_slice_release(sio_process_instance(), slice);
}
END_TEST

START_TEST(items_may_have_no_size)
{
    static const SioItems units = {0};
    SioSlice slice = sio_slice_extend_front(
        sio_process_instance(), sio_slice_extend_back(sio_process_instance(), (SioSlice){0}, &units), &units);
    slice =
        sio_slice_part(sio_process_instance(),
                       sio_slice_append(sio_process_instance(), slice, sio_slice_retain(slice), &units), 1, 3, &units);
    ck_assert_int_eq(slice.length, 3);
    sio_slice_release(sio_process_instance(), slice);
}
END_TEST

static void destroy_link(void *context, void *cell)
{
    (void)context;
    void *next = *(void **)cell;
    sio_free(sio_process_instance(), cell, sizeof(void *));
    owned--;
    if (next)
        sio_dispose(sio_process_instance(), next, destroy_link);
}

START_TEST(a_deep_value_is_freed_without_a_deep_stack)
{
    void *chain = NULL;
    for (; owned < 1000000; owned++) {
        void **cell = sio_allocate(sio_process_instance(), sizeof(void *));
        *cell = chain;
        chain = cell;
    }
    sio_dispose(sio_process_instance(), chain, destroy_link);
    ck_assert_int_eq(owned, 0);
}
END_TEST

START_TEST(an_impossible_size_ends_with_status_1)
{
    ck_assert_ptr_nonnull(freopen("/dev/null", "w", stderr));
    sio_slice_reserve(sio_process_instance(), INT64_MAX, &counted);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, sharing_never_shows, 0, 2);
    tcase_add_test(tests, growing_at_both_ends_moves_rarely);
    tcase_add_test(tests, a_queue_stays_flat);
    tcase_add_test(tests, a_small_part_lets_go_of_its_buffer);
    tcase_add_test(tests, parts_of_a_shared_buffer_copy_only_while_credit_lasts);
    tcase_add_test(tests, appending_copies_the_shorter_side);
    tcase_add_test(tests, items_may_have_no_size);
    tcase_add_test(tests, a_deep_value_is_freed_without_a_deep_stack);
    tcase_add_exit_test(tests, an_impossible_size_ends_with_status_1, 1);
}
