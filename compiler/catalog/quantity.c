#include "compiler/catalog/quantity.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "compiler/base/text.h"

typedef struct {
    const char *name;
    double factor;
    Quantity quantity;
    bool is_shown; /* Those that are come in rising order. */
} Unit;

static const Unit units[] = {
    {"", 1, QUANTITY_NUMBER, true},
    {"%", 0.01, QUANTITY_SHARE, true},
    {"", 1, QUANTITY_SHARE, false},
    {"ns", 1e-9, QUANTITY_TIME, true},
    {"us", 1e-6, QUANTITY_TIME, true},
    {"µs", 1e-6, QUANTITY_TIME, false},
    {"ms", 1e-3, QUANTITY_TIME, true},
    {"s", 1, QUANTITY_TIME, true},
    {"min", 60, QUANTITY_TIME, false},
    {"h", 3600, QUANTITY_TIME, false},
    {"d", 86400, QUANTITY_TIME, false},
    {"B", 1, QUANTITY_SIZE, true},
    {"kB", 1e3, QUANTITY_SIZE, true},
    {"MB", 1e6, QUANTITY_SIZE, true},
    {"GB", 1e9, QUANTITY_SIZE, true},
    {"TB", 1e12, QUANTITY_SIZE, true},
    {"KiB", 0x1p10, QUANTITY_SIZE, false},
    {"MiB", 0x1p20, QUANTITY_SIZE, false},
    {"GiB", 0x1p30, QUANTITY_SIZE, false},
    {"/d", 1 / 86400.0, QUANTITY_RATE, true},
    {"/h", 1 / 3600.0, QUANTITY_RATE, true},
    {"/min", 1 / 60.0, QUANTITY_RATE, true},
    {"/s", 1, QUANTITY_RATE, true},
    {"/ms", 1e3, QUANTITY_RATE, false},
    {"Hz", 1, QUANTITY_RATE, false},
    {"kHz", 1e3, QUANTITY_RATE, false},
    {"MHz", 1e6, QUANTITY_RATE, false},
    {"B/s", 1, QUANTITY_BANDWIDTH, true},
    {"kB/s", 1e3, QUANTITY_BANDWIDTH, true},
    {"MB/s", 1e6, QUANTITY_BANDWIDTH, true},
    {"GB/s", 1e9, QUANTITY_BANDWIDTH, true},
    {"KiB/s", 0x1p10, QUANTITY_BANDWIDTH, false},
    {"MiB/s", 0x1p20, QUANTITY_BANDWIDTH, false},
    {"bit/s", 1 / 8.0, QUANTITY_BANDWIDTH, false},
    {"kbit/s", 1e3 / 8, QUANTITY_BANDWIDTH, false},
    {"Mbit/s", 1e6 / 8, QUANTITY_BANDWIDTH, false},
    {"Gbit/s", 1e9 / 8, QUANTITY_BANDWIDTH, false},
    {"kbps", 1e3 / 8, QUANTITY_BANDWIDTH, false},
    {"Mbps", 1e6 / 8, QUANTITY_BANDWIDTH, false},
    {"uW", 1e-6, QUANTITY_POWER, true},
    {"mW", 1e-3, QUANTITY_POWER, true},
    {"W", 1, QUANTITY_POWER, true},
    {"nJ", 1e-9, QUANTITY_ENERGY, true},
    {"uJ", 1e-6, QUANTITY_ENERGY, true},
    {"mJ", 1e-3, QUANTITY_ENERGY, true},
    {"J", 1, QUANTITY_ENERGY, true},
};

/* Beyond this, products of a few quantities would overflow. */
static const double LARGEST = 1e18;

bool quantity_parse(Quantity quantity, const char *text, double *value)
{
    char *end = NULL;
    double number = strtod(text, &end);
    bool is_decimal = end > text && (size_t)(end - text) <= strspn(text, "0123456789.eE+-");
    if (!is_decimal || !(number >= 0 && number <= LARGEST))
        return false;
    const char *name = end + strspn(end, " ");
    for (const Unit *unit = units; unit < units + COUNT_OF(units); unit++) {
        if (unit->quantity == quantity && strcmp(unit->name, name) == 0) {
            *value = number * unit->factor;
            return true;
        }
    }
    double period = 0;
    if (quantity == QUANTITY_RATE && *name == '/' && quantity_parse(QUANTITY_TIME, name + 1, &period) &&
        period >= 1e-9) {
        *value = number / period;
        return true;
    }
    *value = 0;
    return number == 0 && !*name;
}

const char *quantity_description(Quantity quantity)
{
    static const char *const descriptions[] = {
        [QUANTITY_NUMBER] = "a number that is not negative",
        [QUANTITY_SHARE] = "a share from 0 to 1, such as 0.9 or 90%",
        [QUANTITY_TIME] = "a time, such as 20ms",
        [QUANTITY_SIZE] = "a size, such as 60 B",
        [QUANTITY_RATE] = "a rate, such as 25/s or 1/5min",
        [QUANTITY_BANDWIDTH] = "a bandwidth, such as 30 kB/s",
        [QUANTITY_POWER] = "a power, such as 2 W",
        [QUANTITY_ENERGY] = "an energy, such as 5 uJ",
    };
    return descriptions[quantity];
}

const char *quantity_units(Arena *arena, Quantity quantity)
{
    Text text = {.arena = arena};
    for (const Unit *unit = units; unit < units + COUNT_OF(units); unit++)
        if (unit->quantity == quantity && *unit->name)
            text_format(&text, "%s%s", text.size ? ", " : "", unit->name);
    return text_string(&text);
}

const char *quantity_show(Arena *arena, Quantity quantity, double value)
{
    if (isinf(value))
        return "unbounded";
    if (quantity == QUANTITY_RATE && value == 0)
        return "0/s";
    const Unit *best = NULL;
    for (const Unit *unit = units; unit < units + COUNT_OF(units); unit++)
        if (unit->quantity == quantity && unit->is_shown && (!best || value >= 0.9995 * unit->factor))
            best = unit;
    double number = value / best->factor;
    bool is_spaced = quantity == QUANTITY_SIZE || quantity >= QUANTITY_BANDWIDTH;
    const char *space = is_spaced ? " " : "";
    if (number >= 999.5 && number < 1e12)
        return arena_format(arena, "%.0f%s%s", number, space, best->name);
    return arena_format(arena, "%.3g%s%s", number, space, best->name);
}

double quantity_round_up(double value)
{
    if (value <= 0 || isinf(value))
        return value;
    double step = pow(10, floor(log10(value)) - 2);
    return ceil(value / step - 1e-9) * step;
}
