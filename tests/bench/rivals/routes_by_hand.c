/* DEBS query 1 as a careful C programmer would write it: a ring of trips and a hash table of routes, of fixed sizes.
 * cc -O2 -D_GNU_SOURCE routes_by_hand.c; ./a.out trips.csv */
#include <stdint.h>

typedef struct {
    int64_t key, freshest;
    int count;
} Standing;

#include "taxi.h"

enum { CELLS = 300 * 300, SLOT_BITS = 17, SLOTS = 1 << SLOT_BITS };

static Standing routes[SLOTS]; /* Probed linearly. A slot is free if its count is 0. */
static struct {
    int64_t expiry, route;
} window[RING];
static int64_t oldest, next;

static bool is_better(const Standing *a, const Standing *b)
{
    return a->count != b->count ? a->count > b->count : a->freshest > b->freshest;
}

static size_t home_of(int64_t route)
{
    return (uint64_t)route * 0x9e3779b97f4a7c15ULL >> (64 - SLOT_BITS);
}

static Standing *slot_of(int64_t route)
{
    size_t slot = home_of(route);
    while (routes[slot].count && routes[slot].key != route)
        slot = (slot + 1) % SLOTS;
    return &routes[slot];
}

static void close_gap(size_t gap)
{
    for (size_t slot = (gap + 1) % SLOTS; routes[slot].count; slot = (slot + 1) % SLOTS)
        if ((slot - home_of(routes[slot].key)) % SLOTS >= (slot - gap) % SLOTS) {
            routes[gap] = routes[slot];
            routes[gap = slot].count = 0;
        }
}

static void offer_all(void)
{
    for (int64_t index = oldest; index < next; index++)
        offer(slot_of(window[index % RING].route));
}

static void print_standing(const Standing *standing)
{
    putchar_unlocked('[');
    print_cell((int)(standing->key / CELLS), 1);
    putchar_unlocked(',');
    print_cell((int)(standing->key % CELLS), 1);
    putchar_unlocked(']');
}

static void expire(int64_t now)
{
    for (; oldest < next && window[oldest % RING].expiry <= now; oldest++) {
        Standing *route = slot_of(window[oldest % RING].route);
        withdraw(route);
        if (--route->count)
            offer(route);
        else
            close_gap((size_t)(route - routes));
    }
}

static void take_trip(const Trip *trip)
{
    int from = cell_at(trip->from, 1), to = cell_at(trip->to, 1);
    if (from < 0 || to < 0)
        return;
    expire(trip->dropoff);
    if (next - oldest == RING)
        fail("too many trips in half an hour");
    int64_t key = (int64_t)from * CELLS + to;
    window[next % RING].expiry = trip->dropoff + 1800;
    window[next % RING].route = key;
    Standing *route = slot_of(key);
    if (route->count)
        withdraw(route);
    *route = (Standing){key, next++, route->count + 1};
    offer(route);
    report(trip);
}

int main(int argc, char **argv)
{
    return read_trips(argc, argv);
}
