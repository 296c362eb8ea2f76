/* Stop-and-wait: one packet is in flight, and the other end (runtime/link/gateway.c) speaks only to answer it. Each
 * answer says how far it has the stream and how many events are safe, so losing one costs only time. A packet is twice
 * as large after an answer and half as large after a loss, which suits both clean and noisy lines.
 *
 * A board has no source of random numbers that can be relied on, and must not reuse a run after a reset. So each
 * connection starts by asking the other end for a random number. */
#include "runtime/library/outlet_pipe.h"

#include "runtime/core/arithmetic.h"
#include "runtime/core/text.h"

enum { SIO_LEAST_DATA = 14, SIO_MISSES_TO_GIVE_UP = 8, SIO_LONGEST_INSTANCE = 63 };

/* In milliseconds. */
enum {
    SIO_LEAST_TIMEOUT = 20,
    SIO_FIRST_TIMEOUT = 200,
    SIO_LONGEST_TIMEOUT = 4000,
    SIO_URGENT_PAUSE = 40, /* Between two questions whether events are safe yet. */
    SIO_USUAL_PAUSE = 500,
    SIO_NEWS_INTERVAL = 50,
    SIO_CONTACT_PAUSE = 1000,
};

static bool sio_is_instance_name(const char *name)
{
    size_t size = 0;
    while (name && (sio_is_letter(name[size]) || sio_is_digit(name[size]) || name[size] == '_' || name[size] == '-'))
        size++;
    return size > 0 && size <= SIO_LONGEST_INSTANCE && !name[size];
}

SIO_API void sio_outlet_connect(SioOutlet *outlet, const char *name, const char *instance, const char *description,
                                bool is_replay, SioSendBytes *send, void *context)
{
    bool is_device = outlet->traits & SIO_OUTLET_IS_DEVICE;
    if (!send || (is_device && !sio_is_instance_name(instance)))
        sio_library_refuse(outlet->frames.instance, SIO_LIBRARY_INVALID);
    outlet->name = name;
    outlet->instance = is_device ? instance : NULL;
    outlet->description = description;
    outlet->hello_size = SIO_HELLO_SIZE + (is_device ? SIO_DEVICE_SIZE : 0) + strlen(description);
    outlet->is_replay = is_replay;
    outlet->send = send;
    outlet->context = context;
}

static uint32_t sio_remaining(uint32_t since, uint32_t interval, uint32_t now)
{
    return now - since < interval ? interval - (now - since) : 0;
}

/* Sending */

static void sio_copy_padded(uint8_t *field, size_t size, const char *text)
{
    for (size_t index = 0; index < size && text[index]; index++)
        field[index] = (uint8_t)text[index];
}

/* The hello up to its description. */
static void sio_outlet_make_hello(const SioOutlet *outlet, uint8_t *hello)
{
    uint64_t flags = (SIO_GOES_ON | SIO_CLOCK_MAY_RESTART) * !outlet->is_replay |
                     (outlet->instance ? SIO_NAMES_DEVICE : 0) | (outlet->asked ? SIO_ONLY_ASKS : 0) |
                     (outlet->traits & SIO_OUTLET_DROPS_OLDEST || outlet->dropped ? SIO_MAY_DROP : 0);
    const uint64_t head[] = {SIO_HELLO_MAGIC | (uint64_t)SIO_LINK_VERSION << 32 | flags << 48,
                             strlen(outlet->description), outlet->first, outlet->end,
                             outlet->asked ? outlet->asked : outlet->run};
    const uint64_t tail[] = {outlet->delivered,
                             outlet->is_replay ? 0 : SIO_ORIGIN_CANNOT_REPLAY | SIO_ORIGIN_CANNOT_END};
    memset(hello, 0, SIO_HELLO_SIZE + SIO_DEVICE_SIZE);
    memcpy(hello, head, sizeof head);
    sio_copy_padded(hello + sizeof head, SIO_NAME_SIZE, outlet->name);
    memcpy(hello + SIO_SHORT_HELLO_SIZE, tail, sizeof tail);
    if (!outlet->instance)
        return;
    uint8_t *dot = hello + SIO_HELLO_SIZE + strlen(outlet->instance);
    sio_copy_padded(hello + SIO_HELLO_SIZE, SIO_DEVICE_SIZE, outlet->instance);
    *dot = '.';
    sio_copy_padded(dot + 1, SIO_DEVICE_SIZE / 2, outlet->name);
}

static size_t sio_outlet_unsent(const SioOutlet *outlet)
{
    return outlet->hello_size + (outlet->asked ? 0 : sio_outlet_era_size(outlet)) - outlet->connection.taken;
}

/* Puts the next bytes of the stream at `data`, where there is room for a hello, and gives how many. */
static size_t sio_outlet_next_bytes(const SioOutlet *outlet, uint8_t *data)
{
    size_t taken = outlet->connection.taken, size = sio_outlet_unsent(outlet);
    size_t fixed = SIO_HELLO_SIZE + (outlet->instance ? SIO_DEVICE_SIZE : 0);
    if (taken < fixed)
        sio_outlet_make_hello(outlet, data);
    size = size < outlet->piece ? size : outlet->piece;
    for (size_t index = 0, at = taken; index < size; index++, at++)
        data[index] = at < fixed                ? data[at]
                      : at < outlet->hello_size ? (uint8_t)outlet->description[at - fixed]
                                                : (uint8_t)outlet->frames.start[at - outlet->hello_size];
    return size;
}

_Static_assert(SIO_DATA_START + SIO_HELLO_SIZE + SIO_DEVICE_SIZE <= SIO_PACKET_ROOM, "a hello must fit");

static bool sio_outlet_is_pressed(const SioOutlet *outlet)
{
    return outlet->frames.size >= outlet->limit / 2 || outlet->has_ended || outlet->end != UINT64_MAX;
}

/* Until it has a connection, its id tells it from the other callers on the same pipe. */
static void sio_outlet_transmit(SioOutlet *outlet)
{
    SioPipeConnection *connection = &outlet->connection;
    uint8_t packet[SIO_PACKET_ROOM];
    size_t size = SIO_CALL_SIZE;
    if (connection->state == SIO_OUTLET_CALLING) {
        const char *instance = outlet->instance ? outlet->instance : "";
        connection->id = sio_small_crc32c((uint32_t)(uintptr_t)outlet, outlet->name, strlen(outlet->name));
        connection->id = sio_small_crc32c(connection->id, instance, strlen(instance));
        packet[0] = SIO_PACKET_CALL;
    } else {
        size = sio_outlet_next_bytes(outlet, packet + SIO_DATA_START);
        if (connection->offered < connection->taken + size)
            connection->offered = connection->taken + size;
        outlet->serial += SIO_PACKET_SERIAL;
        packet[0] = (uint8_t)(SIO_PACKET_DATA | outlet->serial | (connection->taken == 0 ? SIO_PACKET_IS_FIRST : 0) |
                              (sio_outlet_is_pressed(outlet) ? SIO_PACKET_IS_PRESSED : 0));
        memcpy(packet + SIO_PACKET_OFFSET, &connection->offset, sizeof connection->offset);
        size += SIO_DATA_START;
    }
    memcpy(packet + SIO_PACKET_ID, &connection->id, sizeof connection->id);
    const uint8_t *start = sio_packet_frame(packet, size);
    outlet->is_waiting = true;
    outlet->has_answer = outlet->has_progress = false;
    outlet->send(outlet->context, start, (size_t)(packet + sizeof packet - start));
}

/* Deciding what is due */

static bool sio_outlet_has_news(const SioOutlet *outlet)
{
    int64_t time = outlet->watermark, sent = outlet->sent_watermark;
    return outlet->silence != INT64_MIN ||
           (outlet->grain > 0 && time != sent &&
            (sent == INT64_MIN || sio_div(time, outlet->grain) != sio_div(sent, outlet->grain)));
}

/* A frame stays open while earlier ones are on their way, so that a slow pipe gets larger frames. */
static uint32_t sio_outlet_seal_if_due(SioOutlet *outlet, uint32_t now)
{
    bool is_open = outlet->frames.size > outlet->sealed;
    bool tells = outlet->traits & SIO_OUTLET_TELLS_OF_CONTACT && !outlet->is_replay;
    if (outlet->connection.state != SIO_OUTLET_WELCOME)
        outlet->contact_at = now;
    if (is_open && !outlet->is_batching)
        outlet->opened_at = now;
    outlet->is_batching = is_open;
    if (outlet->connection.state != SIO_OUTLET_WELCOME || outlet->has_ended || sio_outlet_unsent(outlet) > 0 ||
        (!is_open && (outlet->frames.size >= outlet->limit || outlet->end != UINT64_MAX)))
        return UINT32_MAX;
    uint32_t least = is_open ? 0 : sio_outlet_has_news(outlet) ? SIO_NEWS_INTERVAL : SIO_CONTACT_PAUSE;
    if (least == SIO_CONTACT_PAUSE && !tells)
        return UINT32_MAX;
    uint32_t wait = sio_remaining(outlet->opened_at, least > outlet->batch ? least : outlet->batch, now);
    if (wait > 0 || (least == SIO_CONTACT_PAUSE && now == outlet->contact_at))
        return wait > 0 ? wait : 1;
    sio_outlet_seal(outlet, tells ? now - outlet->contact_at : 0);
    outlet->opened_at = outlet->contact_at = now;
    return UINT32_MAX;
}

static void sio_outlet_adapt(SioOutlet *outlet, uint32_t now)
{
    uint32_t timeout = outlet->has_answer ? 2 * (now - outlet->sent_at) + SIO_LEAST_TIMEOUT : outlet->timeout * 3 / 2;
    unsigned piece = outlet->has_answer ? 2U * outlet->piece : outlet->piece / 2U;
    outlet->timeout = timeout < SIO_LONGEST_TIMEOUT ? timeout : SIO_LONGEST_TIMEOUT;
    outlet->piece = (uint8_t)(piece < SIO_LEAST_DATA ? SIO_LEAST_DATA : piece < SIO_MOST_DATA ? piece : SIO_MOST_DATA);
    outlet->misses = outlet->has_answer ? 0 : outlet->misses + (outlet->misses < SIO_MISSES_TO_GIVE_UP);
    outlet->has_progress |= !outlet->has_answer;
    outlet->is_waiting = false;
    if (outlet->says_goodbye && outlet->misses == SIO_MISSES_TO_GIVE_UP)
        sio_outlet_hang_up(outlet);
}

static uint32_t sio_outlet_poll(SioOutlet *outlet, uint32_t now)
{
    uint32_t wait = sio_remaining(outlet->sent_at, outlet->timeout, now);
    if (outlet->is_waiting && (outlet->has_answer || wait == 0))
        sio_outlet_adapt(outlet, now);
    sio_outlet_forget(outlet);
    uint32_t sealing = sio_outlet_seal_if_due(outlet, now);
    SioOutletState state = outlet->connection.state;
    if (outlet->is_waiting)
        return wait;
    if (state == SIO_OUTLET_DONE || (state == SIO_OUTLET_WELCOME && outlet->sealed == 0))
        return sealing;
    bool is_urgent = sio_outlet_is_pressed(outlet) || state == SIO_OUTLET_GREETING;
    uint32_t pause = state == SIO_OUTLET_CALLING ? (outlet->refusal && outlet->has_answer ? SIO_LONGEST_TIMEOUT : 0)
                     : sio_outlet_unsent(outlet) > 0 && outlet->has_progress ? 0
                     : is_urgent                                             ? SIO_URGENT_PAUSE
                                                                             : SIO_USUAL_PAUSE;
    if ((wait = sio_remaining(outlet->sent_at, pause, now)) > 0)
        return wait < sealing ? wait : sealing;
    outlet->timeout = outlet->timeout ? outlet->timeout : SIO_FIRST_TIMEOUT;
    outlet->sent_at = now;
    sio_outlet_transmit(outlet);
    return outlet->timeout;
}

SIO_API uint32_t sio_outlets_poll(SioLibrary *library, uint32_t now)
{
    uint32_t least = UINT32_MAX;
    for (SioOutlet *outlet = library->outlets; outlet; outlet = outlet->next) {
        uint32_t wait = sio_outlet_poll(outlet, now);
        least = wait < least ? wait : least;
    }
    return least;
}

/* Receiving */

static void sio_outlet_take_offer(SioOutlet *outlet)
{
    memcpy(&outlet->connection.id, outlet->packet + SIO_OFFER_NONCE, sizeof outlet->connection.id);
    if (!outlet->is_named)
        memcpy(&outlet->run, outlet->packet + SIO_OFFER_NONCE, sizeof outlet->run);
    outlet->is_named = true;
    outlet->connection.state = SIO_OUTLET_GREETING;
    outlet->has_answer = outlet->has_progress = true;
}

/* A packet has only the low bits of each count. */
static void sio_outlet_take_status(SioOutlet *outlet)
{
    SioPipeConnection *connection = &outlet->connection;
    uint8_t verdict = outlet->packet[SIO_STATUS_VERDICT];
    uint16_t advance;
    uint32_t more;
    memcpy(&advance, outlet->packet + SIO_PACKET_OFFSET, sizeof advance);
    memcpy(&more, outlet->packet + SIO_STATUS_COUNT, sizeof more);
    advance -= connection->offset;
    more -= (uint32_t)outlet->delivered;
    outlet->has_answer |= (outlet->packet[0] ^ outlet->serial) < SIO_PACKET_SERIAL;
    if (verdict != SIO_WELCOME && verdict != SIO_VERDICT_PENDING) {
        bool is_of_era = verdict == SIO_HAS_ERA || verdict == SIO_LACKS_ERA;
        if (is_of_era && outlet->asked)
            sio_outlet_take_answer(outlet, verdict == SIO_HAS_ERA);
        else if (verdict == SIO_HAS_ERA && outlet->end != UINT64_MAX)
            outlet->delivered = outlet->end;
        outlet->refusal = is_of_era || verdict == SIO_VERDICT_CLOSED ? SIO_WELCOME : verdict;
        sio_outlet_hang_up(outlet);
        return;
    }
    if (advance > connection->offered - connection->taken)
        return;
    outlet->has_progress |= advance > 0 || connection->offered == connection->taken;
    connection->taken += advance;
    connection->offset += advance;
    if (verdict != SIO_WELCOME || connection->taken < outlet->hello_size)
        return;
    connection->state = SIO_OUTLET_WELCOME;
    outlet->refusal = SIO_WELCOME;
    outlet->delivered += more <= INT32_MAX ? more : 0;
}

SIO_API void sio_outlets_receive(SioLibrary *library, size_t peer, const uint8_t *bytes, size_t size)
{
    for (SioOutlet *outlet = library->outlets; outlet; outlet = outlet->next)
        for (size_t index = 0; outlet->peer == peer && index < size; index++) {
            size_t whole = sio_packet_unframe(&outlet->unframer, outlet->packet, sizeof outlet->packet, bytes[index]);
            SioPipeConnection *connection = &outlet->connection;
            if (whole == 0 || connection->state == SIO_OUTLET_DONE ||
                memcmp(outlet->packet + SIO_PACKET_ID, &connection->id, sizeof connection->id) != 0)
                continue;
            int kind = outlet->packet[0] & SIO_PACKET_KINDS;
            if (connection->state == SIO_OUTLET_CALLING && kind == SIO_PACKET_OFFER && whole == SIO_OFFER_SIZE)
                sio_outlet_take_offer(outlet);
            else if (connection->state != SIO_OUTLET_CALLING && kind == SIO_PACKET_STATUS && whole == SIO_STATUS_SIZE)
                sio_outlet_take_status(outlet);
        }
}

SIO_API SioOutletsReport sio_outlets_report(const SioLibrary *library)
{
    SioOutletsReport report = {.is_connected = true};
    for (const SioOutlet *outlet = library->outlets; outlet; outlet = outlet->next) {
        report.waiting += outlet->frames.size;
        report.dropped += outlet->dropped;
        report.refusal = outlet->refusal ? outlet->refusal : report.refusal;
        report.is_connected &= outlet->connection.state == SIO_OUTLET_WELCOME && outlet->misses < SIO_MISSES_TO_GIVE_UP;
    }
    return report;
}
