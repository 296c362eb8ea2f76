/* Each device has an ordinary receiver, which is not among the node's components: the fleet runs its steps. The loop
 * sees the fleet as one epoll set, so the cost of a turn depends only on the devices that have sent something.
 *
 * Deadlines are handled in rounds over all the devices, at most once in SIO_ROUND_INTERVAL. A device is never removed,
 * and `open_count` is always the number whose streams have not ended. */
#include "runtime/link/fleet.h"

#include "runtime/core/text.h"
#include "runtime/node/device_id.h"
#include "runtime/node/log.h"
#include "runtime/posix/host.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/resource.h>

enum { SIO_DEVICES_AT_ONCE = 32, SIO_SPARE_FILES = 64 };

#define SIO_ROUND_INTERVAL (50 * SIO_MILLISECOND) /* The least time between two rounds of all the devices. */

typedef struct {
    SioFleet *fleet;
    SioInlet *receiver;
    int64_t run;
    char id[SIO_LONGEST_DEVICE_ID + 1];
} SioDevice;

struct SioFleet {
    SioInlet inlet;
    SioOnValue *on_value;
    SioDevice **devices; /* In the order of their names. None is ever forgotten. */
    size_t count, capacity;
    size_t size, open_count; /* How many it should have; and how many have not ended their streams. */
    SioSlice tag;
    const SioInput *speaker; /* The receiver of the current value, or NULL. */
    int64_t round_at, end_at;
    int64_t former[SIO_METRIC_COUNT]; /* The metrics of runs that have been replaced. */
};

SIO_API SioInput *sio_fleet_input(SioFleet *fleet)
{
    return &fleet->inlet.input;
}

SIO_API SioSlice sio_fleet_tag(const SioFleet *fleet)
{
    return fleet->tag;
}

/* One device */

static SioComponent *sio_device_component(const SioDevice *device)
{
    return &device->receiver->input.component;
}

static void sio_device_step(const SioDevice *device, SioStep step)
{
    sio_device_component(device)->kind->steps[step](sio_device_component(device));
}

static void sio_device_on_end(void *context, bool has_clock, int64_t clock)
{
    (void)has_clock, (void)clock;
    ((SioDevice *)context)->fleet->open_count--;
}

static void sio_device_on_value(void *context, SioReader *reader, bool is_timed, int64_t time)
{
    const SioFleet *fleet = ((SioDevice *)context)->fleet;
    fleet->on_value(fleet->inlet.input.context, reader, is_timed, time);
}

static void sio_device_start_run(SioDevice *device)
{
    SioFleet *fleet = device->fleet;
    device->receiver =
        sio_receiver_create_apart(fleet->inlet.input.component.node, device->id, sio_device_on_value, device);
    device->receiver->input.on_end = sio_device_on_end;
    fleet->open_count++;
}

static void sio_device_add_counts(const SioDevice *device, int64_t *totals)
{
    const SioComponent *component = sio_device_component(device);
    int64_t values[SIO_METRIC_COUNT] = {
        [SIO_METRIC_BYTES] = component->bytes, [SIO_METRIC_REJECTED] = component->input->rejected};
    if (component->kind->measure)
        component->kind->measure(component, values);
    values[SIO_METRIC_UP] = component->descriptor >= 0;
    for (int metric = 0; metric < SIO_METRIC_COUNT; metric++)
        totals[metric] += values[metric];
}

static void sio_device_end_run(SioDevice *device)
{
    sio_device_step(device, SIO_STEP_CLOSE);
    sio_device_add_counts(device, device->fleet->former);
    device->fleet->open_count -= !device->receiver->input.has_ended;
    free(device->receiver);
}

/* Runs the device's SIO_STEP_PREPARE, and schedules a round in time for its deadline. */
static void sio_device_tend(const SioDevice *device)
{
    SioFleet *fleet = device->fleet;
    SioComponent *component = &fleet->inlet.input.component;
    sio_device_step(device, SIO_STEP_PREPARE);
    int64_t due = sio_device_component(device)->deadline, soonest = fleet->round_at + SIO_ROUND_INTERVAL;
    due = due < soonest || device->receiver->input.has_ended ? soonest : due;
    component->deadline = due < component->deadline ? due : component->deadline;
}

/* Finding devices */

/* Where the device of that name is, or would go. */
static size_t sio_fleet_place(const SioFleet *fleet, SioSlice id)
{
    size_t low = 0;
    for (size_t high = fleet->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (sio_text_compare(sio_text_of(fleet->devices[middle]->id), id) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static SioDevice *sio_fleet_find(const SioFleet *fleet, SioSlice id)
{
    size_t place = sio_fleet_place(fleet, id);
    bool is_there = place < fleet->count && sio_text_equal(sio_text_of(fleet->devices[place]->id), id);
    return is_there ? fleet->devices[place] : NULL;
}

static SioDevice *sio_fleet_add(SioFleet *fleet, SioSlice id)
{
    if (fleet->count == fleet->capacity) {
        fleet->capacity = 2 * fleet->capacity + SIO_DEVICES_AT_ONCE;
        if (!(fleet->devices = reallocarray(fleet->devices, fleet->capacity, sizeof(void *))))
            sio_out_of_memory();
    }
    size_t place = sio_fleet_place(fleet, id);
    memmove(fleet->devices + place + 1, fleet->devices + place, (fleet->count++ - place) * sizeof(void *));
    SioDevice *device = fleet->devices[place] = sio_allocate_zeroed(sizeof *device);
    memcpy(device->id, id.start, (size_t)id.length);
    device->fleet = fleet;
    sio_device_start_run(device);
    return device;
}

/* Devices start and stop one by one, so a new start of the node never gets all of a live fleet's rows again. */
static void sio_fleet_take_origin(SioFleet *fleet, const SioDevice *device)
{
    SioOrigin *origin = &fleet->inlet.input.origin, own = device->receiver->input.origin;
    *origin = origin->is_unknown ? own : own.is_unknown ? *origin : sio_origin_join(*origin, own);
    origin->cannot_replay |= origin->cannot_end;
    origin->is_cut_off = false;
}

/* Joining */

/* A device whose stream had ended may start another, while the fleet's goes on. */
static SioVerdict sio_fleet_welcome(SioInlet *inlet, const SioCall *call)
{
    SioFleet *fleet = (SioFleet *)inlet;
    const SioHello *hello = &call->hello;
    const char *dot = strrchr(hello->device, '.');
    if (!dot || strcmp(dot + 1, inlet->input.component.name) != 0 ||
        !sio_is_device_id(hello->device, (size_t)(dot - hello->device)))
        return SIO_NOT_TRUSTED;
    SioSlice id = sio_text_between(hello->device, dot);
    SioDevice *device = sio_fleet_find(fleet, id);
    bool goes_on = device && device->run == hello->run;
    if (inlet->input.has_ended && !(goes_on && device->receiver->input.has_ended))
        return inlet->input.component.node->is_stopping && inlet->input.origin.cannot_end ? SIO_STOPPING
                                                                                          : SIO_FLEET_HAS_ENDED;
    if (!device) {
        device = sio_fleet_add(fleet, id);
    } else if (!goes_on && device->receiver->input.has_ended) {
        SioDevice before = *device;
        sio_device_start_run(device);
        sio_receiver_succeed(device->receiver, before.receiver);
        sio_device_end_run(&before);
    }
    SioVerdict verdict = device->receiver->welcome(device->receiver, call);
    if (verdict != SIO_WELCOME)
        return verdict;
    device->run = hello->run;
    struct epoll_event event = {.events = EPOLLIN, .data.ptr = device};
    int descriptor = sio_device_component(device)->descriptor;
    if (descriptor >= 0 && epoll_ctl(inlet->input.component.descriptor, EPOLL_CTL_ADD, descriptor, &event) != 0)
        sio_node_fail(inlet->input.component.node, SIO_STATUS_ERROR, "cannot take the link from `%s`: %m", device->id);
    sio_fleet_take_origin(fleet, device);
    sio_device_tend(device);
    return verdict;
}

/* Serving */

static void sio_fleet_read(SioFleet *fleet)
{
    SioInput *input = &fleet->inlet.input;
    struct epoll_event events[SIO_DEVICES_AT_ONCE];
    int count = epoll_wait(input->component.descriptor, events, SIO_DEVICES_AT_ONCE, 0);
    input->has_more = count == SIO_DEVICES_AT_ONCE;
    for (int index = 0; index < count && !input->component.node->failure; index++) {
        const SioDevice *device = events[index].data.ptr;
        SioComponent *component = sio_device_component(device);
        fleet->tag = sio_text_of(device->id);
        input->component.node->reading = input;
        fleet->speaker = component->input;
        component->kind->act(component, true);
        fleet->speaker = NULL;
        input->has_more |= component->input->has_more;
        sio_device_tend(device);
    }
}

/* Ends the fleet's stream, and disconnects the devices whose streams have not ended. */
static void sio_fleet_end(SioFleet *fleet)
{
    sio_input_end(&fleet->inlet.input, false, 0);
    for (size_t index = 0; index < fleet->count; index++)
        if (!fleet->devices[index]->receiver->input.has_ended)
            sio_receiver_dismiss(fleet->devices[index]->receiver);
}

static void sio_fleet_go_round(SioFleet *fleet)
{
    SioInput *input = &fleet->inlet.input;
    int64_t now = fleet->round_at = input->component.node->now;
    bool is_awaited = false, lingers = false;
    input->component.deadline = input->has_ended ? SIO_NEVER : fleet->end_at;
    for (size_t index = 0; index < fleet->count; index++) {
        const SioComponent *component = sio_device_component(fleet->devices[index]);
        sio_device_step(fleet->devices[index], SIO_STEP_PREPARE);
        input->component.deadline =
            component->deadline < input->component.deadline ? component->deadline : input->component.deadline;
        is_awaited |= !sio_receiver_is_at_rest(fleet->devices[index]->receiver) && component->descriptor >= 0;
        lingers |= component->input->has_ended && component->is_needed;
    }
    bool is_complete = fleet->open_count == 0 && fleet->count >= fleet->size;
    if (!input->has_ended && (is_complete || now >= fleet->end_at || (fleet->end_at != SIO_NEVER && !is_awaited))) {
        sio_fleet_end(fleet);
        input->component.deadline = now;
    }
    if (input->component.deadline < now + SIO_ROUND_INTERVAL)
        input->component.deadline = now + SIO_ROUND_INTERVAL;
    input->component.is_needed = !input->has_ended || lingers;
}

static void sio_fleet_act(SioComponent *component, bool is_ready)
{
    if (is_ready)
        sio_fleet_read((SioFleet *)component);
    if (component->deadline <= component->node->now && !component->node->failure)
        sio_fleet_go_round((SioFleet *)component);
}

/* A disconnected device counts as silent, so the fleet is in contact whenever it keeps up with the connected ones. */
static void sio_fleet_prepare(SioComponent *component)
{
    sio_input_note_contact(component->input, true, component->node->now);
}

static SioInputRow sio_fleet_row_in_hand(const SioInput *input)
{
    const SioInput *speaker = ((const SioFleet *)input)->speaker;
    return speaker ? speaker->row_in_hand(speaker) : (SioInputRow){0};
}

/* Checkpoints, and the rest */

static void sio_fleet_step(SioComponent *component, SioStep step)
{
    const SioFleet *fleet = (SioFleet *)component;
    for (size_t index = 0; index < fleet->count; index++)
        sio_device_step(fleet->devices[index], step);
    component->deadline = 0;
}

static void sio_fleet_is_safe(SioComponent *component)
{
    sio_fleet_step(component, SIO_STEP_SAFE);
}

static void sio_fleet_interrupt(SioComponent *component)
{
    sio_fleet_step(component, SIO_STEP_INTERRUPT);
    ((SioFleet *)component)->end_at = component->node->now + SIO_LAST_CALL;
}

/* Saves the name of a device, or reads one and adds that device. NULL if the checkpoint is damaged. */
static SioDevice *sio_fleet_keep_name(SioFleet *fleet, SioSnapshot *snapshot, size_t index)
{
    if (!snapshot->is_restoring) {
        sio_put_text(&snapshot->writer, sio_text_of(fleet->devices[index]->id));
        return fleet->devices[index];
    }
    SioSlice id = sio_get_view(&snapshot->reader);
    if (sio_is_device_id(id.start, (size_t)id.length))
        return sio_fleet_add(fleet, id);
    sio_get_fail(&snapshot->reader);
    return NULL;
}

static void sio_fleet_keep(SioComponent *component, SioSnapshot *snapshot)
{
    SioFleet *fleet = (SioFleet *)component;
    sio_keep_input(snapshot, component->input);
    size_t count = (size_t)sio_keep(snapshot, (int64_t)fleet->count);
    SioDevice *device;
    for (size_t index = 0; index < count && (device = sio_fleet_keep_name(fleet, snapshot, index)); index++) {
        SIO_KEEP(snapshot, device->run);
        sio_device_component(device)->kind->keep(sio_device_component(device), snapshot);
        if (snapshot->is_restoring) {
            sio_fleet_take_origin(fleet, device);
            fleet->open_count -= device->receiver->input.has_ended;
            component->is_needed |= device->receiver->input.has_ended && sio_device_component(device)->is_needed;
            component->deadline = 0;
        }
    }
}

static void sio_fleet_measure(const SioComponent *component, int64_t *values)
{
    static const SioMetric summed[] = {SIO_METRIC_EVENTS, SIO_METRIC_BYTES, SIO_METRIC_REJECTED, SIO_METRIC_DROPPED,
                                       SIO_METRIC_UP};
    const SioFleet *fleet = (const SioFleet *)component;
    int64_t totals[SIO_METRIC_COUNT] = {0};
    for (size_t index = 0; index < fleet->count; index++)
        sio_device_add_counts(fleet->devices[index], totals);
    for (size_t index = 0; index < SIO_COUNT(summed); index++)
        values[summed[index]] = fleet->former[summed[index]] + totals[summed[index]];
}

/* The usual soft limit of 1,024 open files is there only for programs that call select(). */
static void sio_fleet_open(SioComponent *component)
{
    struct rlimit files = {0};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    if (files.rlim_max < ((SioFleet *)component)->size + SIO_SPARE_FILES)
        sio_node_warn(component->node,
                      "it may open only %llu files, too few for all the devices of `%s`; raise `ulimit -n`",
                      (unsigned long long)files.rlim_max, component->name);
    if ((component->descriptor = epoll_create1(EPOLL_CLOEXEC)) < 0)
        sio_node_fail(component->node, SIO_STATUS_ERROR, "cannot wait for the devices of `%s`: %m", component->name);
}

static void sio_fleet_close(SioComponent *component)
{
    SioFleet *fleet = (SioFleet *)component;
    for (size_t index = 0; index < fleet->count; index++) {
        sio_device_end_run(fleet->devices[index]);
        free(fleet->devices[index]);
    }
    free(fleet->devices);
}

SIO_API SioFleet *sio_fleet_create(SioListener *listener, const char *peer, int64_t type_hash, SioOnValue *on_value,
                                   int64_t size)
{
    static const SioComponentKind kind = {.role = "fleet",
                                          .steps = {[SIO_STEP_OPEN_INPUT] = sio_fleet_open,
                                                    [SIO_STEP_PREPARE] = sio_fleet_prepare,
                                                    [SIO_STEP_SAFE] = SIO_IF(STATE, sio_fleet_is_safe),
                                                    [SIO_STEP_INTERRUPT] = sio_fleet_interrupt,
                                                    [SIO_STEP_CLOSE] = sio_fleet_close},
                                          .act = sio_fleet_act,
                                          .keep = SIO_IF(STATE, sio_fleet_keep),
                                          .measure = SIO_IF_MEASURED(sio_fleet_measure)};
    SioFleet *fleet = sio_node_add_input(((SioComponent *)listener)->node, sizeof *fleet, &kind, peer, NULL, NULL);
    fleet->inlet.input.component.events = POLLIN;
    fleet->inlet.input.component.shape = type_hash;
    fleet->inlet.input.origin.is_unknown = true;
    fleet->inlet.input.row_in_hand = sio_fleet_row_in_hand;
    fleet->inlet.is_fleet = true;
    fleet->inlet.welcome = sio_fleet_welcome;
    fleet->on_value = on_value;
    fleet->inlet.input.context = fleet->inlet.input.component.node->instance->state;
    fleet->size = (size_t)size;
    fleet->end_at = SIO_NEVER;
    sio_listener_add(listener, &fleet->inlet);
    return fleet;
}

SIO_API void sio_fleet_describe(SioFleet *fleet, const char *stream, SioSecurity *security, bool is_exposed)
{
    fleet->inlet.input.component.stream = stream;
    fleet->inlet.channel = (SioChannel){security, is_exposed, NULL};
}
