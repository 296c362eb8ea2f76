#include "runtime/connectors/modbus/register_map.h"

#include "runtime/core/json_text.h"
#include "runtime/core/text.h"
#include "runtime/node/log.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define SIO_REGISTERS "registers."

enum { SIO_ADDRESSES = 65536, SIO_FLOAT32_DIGITS = 9, SIO_EXACT_POWER_OF_TEN = 22 };

/* Options */

/* The name of one of a register's options, in `buffer`. */
static const char *sio_register_option(char buffer[SIO_QUOTE_SIZE], const SioRegister *entry, const char *ending)
{
    snprintf(buffer, SIO_QUOTE_SIZE, SIO_REGISTERS "%.*s%s", (int)entry->name.length, entry->name.start, ending);
    return buffer;
}

static int sio_register_choice(const SioEndpoint *endpoint, const SioRegister *entry, const char *ending, int usual)
{
    char option[SIO_QUOTE_SIZE];
    int choice = sio_option_choice(endpoint, sio_register_option(option, entry, ending));
    return choice < 0 ? usual : choice;
}

static void sio_register_read_address(const SioEndpoint *endpoint, SioRegister *entry)
{
    char option[SIO_QUOTE_SIZE], *end = NULL;
    const char *text = sio_option(endpoint, sio_register_option(option, entry, ""));
    text = text ? text : sio_option(endpoint, sio_register_option(option, entry, ".address"));
    long address = text && sio_is_digit(*text) ? strtol(text, &end, strncasecmp(text, "0x", 2) == 0 ? 16 : 10) : -1;
    if (address < 0 || *end || address > SIO_ADDRESSES - entry->width)
        sio_option_refuse(endpoint, option, "give the address as the protocol has it, from 0 to 65535");
    else
        entry->address = (int)address;
}

static double sio_register_number(const SioEndpoint *endpoint, SioRegister *entry, const char *ending, double usual)
{
    char option[SIO_QUOTE_SIZE];
    const char *text = sio_option(endpoint, sio_register_option(option, entry, ending));
    if (text && !sio_text_to_float(sio_text_of(text), &usual))
        sio_option_refuse(endpoint, option, "give a number, such as 0.1");
    entry->is_scaled |= text != NULL;
    return usual;
}

/* Finds the least power of ten that makes both numbers whole. */
static void sio_register_read_scale(const SioEndpoint *endpoint, SioRegister *entry)
{
    double scale = entry->multiplier = sio_register_number(endpoint, entry, ".scale", 1);
    double offset = entry->offset = sio_register_number(endpoint, entry, ".offset", 0), power = entry->divisor = 1;
    for (int digits = 0; digits <= SIO_EXACT_POWER_OF_TEN; digits++) {
        if (round(scale * power) / power == scale && round(offset * power) / power == offset) {
            entry->multiplier = round(scale * power);
            entry->offset = round(offset * power);
            entry->divisor = power;
            return;
        }
        power *= 10;
    }
}

static SioRegister sio_register_read(const SioEndpoint *endpoint, SioSlice name)
{
    static const int widths[] = {1, 1, 2, 2, 4, 4, 2, 4};
    char option[SIO_QUOTE_SIZE];
    SioRegister entry = {name, .has_low_byte_first = sio_option_choice(endpoint, "byte_order") > 0};
    entry.table = (SioModbusTable)sio_register_choice(endpoint, &entry, ".table", SIO_HOLDING_REGISTERS);
    entry.type = (SioModbusType)sio_register_choice(endpoint, &entry, ".type", SIO_UINT16);
    entry.has_low_word_first =
        sio_register_choice(endpoint, &entry, ".word_order", sio_option_choice(endpoint, "word_order")) > 0;
    entry.width = widths[entry.type];
    entry.bit = (int)sio_option_integer(endpoint, sio_register_option(option, &entry, ".bit"), 0, 16 * entry.width - 1);
    sio_register_read_address(endpoint, &entry);
    sio_register_read_scale(endpoint, &entry);
    bool is_bit = entry.table >= SIO_COILS;
    if ((is_bit && (entry.type != SIO_UINT16 || entry.bit >= 0)) || ((is_bit || entry.bit >= 0) && entry.is_scaled))
        sio_option_refuse(endpoint, sio_register_option(option, &entry, ""),
                          "one bit is a Bool, with no type or scale");
    return entry;
}

static int sio_register_compare(const void *left, const void *right)
{
    const SioRegister *first = left, *second = right;
    return first->table != second->table ? (int)first->table - (int)second->table : first->address - second->address;
}

static bool sio_register_map_has(const SioRegisterMap *map, SioSlice name)
{
    for (size_t index = 0; index < map->count; index++)
        if (sio_text_equal(map->items[index].name, name))
            return true;
    return false;
}

SIO_API SioRegisterMap sio_register_map_read(const SioEndpoint *endpoint)
{
    SioRegisterMap map = {0};
    for (const char *option = NULL; (option = sio_option_after(endpoint, option)) && !endpoint->node->failure;) {
        if (strncasecmp(option, SIO_REGISTERS, strlen(SIO_REGISTERS)) != 0)
            continue;
        const char *start = option + strlen(SIO_REGISTERS);
        SioSlice name = sio_slice_literal(start, (int64_t)strcspn(start, "."));
        if (sio_register_map_has(&map, name))
            continue;
        map.items = sio_platform_resize(map.items, map.count * sizeof *map.items, (map.count + 1) * sizeof *map.items);
        map.items[map.count++] = sio_register_read(endpoint, name);
    }
    if (map.count == 0)
        sio_node_fail(endpoint->node, SIO_STATUS_USAGE,
                      "%s: give it `registers` in the catalog, as in registers: { temp: 0 }", endpoint->label);
    else
        qsort(map.items, map.count, sizeof *map.items, sio_register_compare);
    return map;
}

SIO_API size_t sio_register_map_span(const SioRegisterMap *map, size_t first, int *width)
{
    const SioRegister *start = &map->items[first], *next = start;
    for (*width = 0; next < map->items + map->count && next->table == start->table; next++) {
        int end = next->address + next->width - start->address;
        if (next->address > start->address + *width || end > SIO_MOST_REGISTERS_READ)
            break;
        *width = end > *width ? end : *width;
    }
    return (size_t)(next - start);
}

/* Values */

static uint64_t sio_register_bits(const SioRegister *entry, const uint16_t *words)
{
    uint64_t bits = 0;
    for (int index = 0; index < entry->width; index++) {
        uint16_t word = words[entry->has_low_word_first ? entry->width - 1 - index : index];
        bits = bits << 16 | (entry->has_low_byte_first ? __builtin_bswap16(word) : word);
    }
    return bits;
}

/* The Float with the fewest digits that is this float32, so 21.3 and not 21.299999237060547. */
static double sio_widen_float32(uint32_t bits)
{
    float value;
    char text[SIO_NUMBER_SIZE];
    memcpy(&value, &bits, sizeof value);
    for (int digits = 1; digits <= SIO_FLOAT32_DIGITS && isfinite(value); digits++) {
        snprintf(text, sizeof text, "%.*g", digits, (double)value);
        if (strtof(text, NULL) == value)
            return strtod(text, NULL);
    }
    return value;
}

SIO_API void sio_register_write(SioWriter *json, const SioRegister *entry, const uint16_t *words)
{
    uint64_t bits = sio_register_bits(entry, words);
    int64_t whole = entry->type == SIO_INT16 ? (int16_t)bits : entry->type == SIO_INT32 ? (int32_t)bits : (int64_t)bits;
    double real = entry->type == SIO_FLOAT32  ? sio_widen_float32((uint32_t)bits)
                  : entry->type == SIO_UINT64 ? (double)bits
                                              : (double)whole;
    if (entry->type == SIO_FLOAT64)
        memcpy(&real, &bits, sizeof real);
    sio_write_byte(json, ',');
    sio_write_string(json, entry->name);
    sio_write_colon(json);
    if (entry->table >= SIO_COILS || entry->bit >= 0)
        sio_write_bool(json, entry->bit >= 0 ? bits >> entry->bit & 1 : bits != 0);
    else if (entry->is_scaled)
        sio_write_float(json, (real * entry->multiplier + entry->offset) / entry->divisor);
    else if (entry->type >= SIO_FLOAT32 || (entry->type == SIO_UINT64 && whole < 0))
        sio_write_float(json, real);
    else
        sio_write_int(json, whole);
}
