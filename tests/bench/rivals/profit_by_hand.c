/* DEBS query 2 as a careful C programmer would write it: a ring of trips, an array of cells and a table of taxis.
 * cc -O2 -D_GNU_SOURCE profit_by_hand.c; ./a.out trips.csv */
#include <stdint.h>

typedef struct {
    double profitability;
    int64_t freshest;
    int key;
} Standing;

#include "taxi.h"

enum { CELLS = 600 * 600, TAXI_BITS = 15, TAXIS = 1 << TAXI_BITS, SPELLINGS = 4096 };

typedef struct {
    Standing standing;
    bool is_ranked;
    int empty, count, room;
    double profit, *amounts; /* Sorted. */
} Cell;

typedef struct {
    char name[NAME_SIZE];
    int64_t latest; /* The number of its last trip; 0 in a free slot. */
} Taxi;

static Cell cells[CELLS];
static Taxi taxis[TAXIS];
static struct Entry {
    int64_t dropoff;
    double amount; /* 0 if it does not count. */
    int from, to;  /* `to` is -1 once the taxi has moved on. */
} window[RING];
static int64_t oldest = 1, oldest_paid = 1, next = 1;

static bool is_better(const Standing *a, const Standing *b)
{
    return a->profitability != b->profitability ? a->profitability > b->profitability : a->freshest > b->freshest;
}

static void offer_all(void)
{
    for (int64_t index = oldest_paid; index < next; index++)
        if (cells[window[index % RING].from].is_ranked)
            offer(&cells[window[index % RING].from].standing);
}

/* printf is slow, and the same few numbers recur. */
static void print_float(double number)
{
    static struct {
        double number;
        char text[32];
    } spellings[SPELLINGS];
    uint64_t bits;
    memcpy(&bits, &number, sizeof bits);
    size_t slot = (bits * 0x9e3779b97f4a7c15ULL >> 52) % SPELLINGS;
    if (spellings[slot].number != number)
        snprintf(spellings[slot].text, sizeof spellings[slot].text, "%.17g", spellings[slot].number = number);
    print_text(spellings[slot].text);
}

static void print_standing(const Standing *standing)
{
    print_text("{\"cell\":");
    print_cell(standing->key, 2);
    print_text(",\"empty\":");
    print_int(cells[standing->key].empty);
    print_text(",\"profit\":");
    print_float(cells[standing->key].profit);
    print_text(",\"profitability\":");
    print_float(standing->profitability);
    putchar_unlocked('}');
}

static void rank_again(Cell *cell, int64_t freshest)
{
    if (cell->is_ranked)
        withdraw(&cell->standing);
    cell->standing.freshest = freshest;
    cell->is_ranked = cell->empty && cell->count;
    if (!cell->is_ranked)
        return;
    cell->standing.key = (int)(cell - cells);
    cell->standing.profitability = cell->profit / cell->empty;
    offer(&cell->standing);
}

static void add_empty(int key, int change)
{
    cells[key].empty += change;
    rank_again(&cells[key], cells[key].standing.freshest);
}

static double *place_of_amount(const Cell *cell, double amount)
{
    double *low = cell->amounts;
    for (int count = cell->count; count > 0; count /= 2)
        low += low[count / 2] < amount ? (count + 1) / 2 : 0;
    return low;
}

static void take_median(Cell *cell, int64_t freshest)
{
    if (cell->count)
        cell->profit = (cell->amounts[(cell->count - 1) / 2] + cell->amounts[cell->count / 2]) / 2;
    rank_again(cell, freshest);
}

static void earn(Cell *cell, double amount)
{
    if (cell->count == cell->room) {
        cell->room = 2 * cell->room + 4;
        if (!(cell->amounts = realloc(cell->amounts, (size_t)cell->room * sizeof amount)))
            fail("out of memory");
    }
    double *place = place_of_amount(cell, amount);
    memmove(place + 1, place, (size_t)(cell->amounts + cell->count++ - place) * sizeof amount);
    *place = amount;
    take_median(cell, next);
}

static void forget(Cell *cell, double amount)
{
    double *place = place_of_amount(cell, amount);
    memmove(place, place + 1, (size_t)(cell->amounts + --cell->count - place) * sizeof amount);
    take_median(cell, cell->standing.freshest);
}

static void depart(struct Entry *entry)
{
    if (entry->to >= 0)
        add_empty(entry->to, -1);
    entry->to = -1;
}

static Taxi *taxi_named(const char *name)
{
    static int count;
    uint64_t words[NAME_SIZE / 8], hash = 0;
    memcpy(words, name, NAME_SIZE);
    for (int index = 0; index < NAME_SIZE / 8; index++)
        hash = (hash ^ words[index]) * 0x9e3779b97f4a7c15ULL;
    size_t slot = hash >> (64 - TAXI_BITS);
    for (; taxis[slot].latest; slot = (slot + 1) % TAXIS)
        if (memcmp(taxis[slot].name, name, NAME_SIZE) == 0)
            return &taxis[slot];
    if (++count == TAXIS)
        fail("too many taxis");
    memcpy(taxis[slot].name, name, NAME_SIZE);
    return &taxis[slot];
}

static void expire(int64_t now)
{
    for (; oldest_paid < next && window[oldest_paid % RING].dropoff + 900 <= now; oldest_paid++)
        if (window[oldest_paid % RING].amount > 0)
            forget(&cells[window[oldest_paid % RING].from], window[oldest_paid % RING].amount);
    for (; oldest < next && window[oldest % RING].dropoff + 1800 <= now; oldest++)
        depart(&window[oldest % RING]);
}

static void take_trip(const Trip *trip)
{
    int from = cell_at(trip->from, 2), to = cell_at(trip->to, 2);
    if (from < 0 || to < 0)
        return;
    expire(trip->dropoff);
    if (next - oldest == RING)
        fail("too many trips in half an hour");
    Taxi *taxi = taxi_named(trip->taxi);
    if (taxi->latest >= oldest)
        depart(&window[taxi->latest % RING]);
    double amount = trip->fare > 0 && trip->tip >= 0 ? trip->fare + trip->tip : 0;
    if (amount > 0)
        earn(&cells[from], amount);
    add_empty(to, 1);
    window[next % RING] = (struct Entry){trip->dropoff, amount, from, to};
    taxi->latest = next++;
    report(trip);
}

int main(int argc, char **argv)
{
    return read_trips(argc, argv);
}
