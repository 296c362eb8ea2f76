#include "runtime/flat_json.h"

#include "runtime/digits.h"

/* Each of these gives the end of the value, or NULL. The next key, or the closing brace, shows that it was all. */

static inline bool sio_has_leading_zero(const char *next)
{
    next += *next == '-';
    return *next == '0' && sio_is_digit(next[1]);
}

static inline const char *sio_flat_text(const char *next, SioFlatValue *value)
{
    if (*next++ != '"')
        return NULL;
    value->start = next;
    uint64_t flags;
    while (!(flags = sio_json_flag_text_ends(sio_load_word(next))))
        next += sizeof flags;
    next += sio_first_flag(flags);
    value->length = next - value->start;
    return *next == '"' ? next + 1 : NULL;
}

/* What the quick scanners have left, by the usual readers. A string would have to outlive the next one, so none is. */
static SIO_NOINLINE const char *sio_flat_other(SioJson *json, SioJsonOrder *order, const SioUsualKey *key,
                                               const char *next)
{
    SioFlatValue *value = &order->values[key->field];
    json->next = next;
    if (key->kind == SIO_UNKNOWN_FIELD)
        sio_json_skip(json);
    else if (sio_json_null(json))
        order->nulls |= UINT64_C(1) << key->field;
    else if (key->kind == 'f')
        value->real = sio_json_float(json);
    else if (key->kind == 's')
        return NULL;
    else
        value->integer = (key->kind == 't' ? sio_json_time : sio_json_int)(json);
    return json->problem ? NULL : json->next;
}

SIO_FUSED const char *sio_flat_value(SioJson *json, SioJsonOrder *order, const SioUsualKey *key, const char *next)
{
    SioFlatValue *value = &order->values[key->field];
    const char *stop = NULL;
    int64_t unit = key->kind == 't' ? json->spelling->time_unit : key->kind == 'i', count;
    if (key->kind == 's')
        stop = sio_flat_text(next, value);
    else if (SIO_UNLIKELY(sio_has_leading_zero(next)))
        return NULL;
    else if (key->kind == 'f')
        stop = sio_scan_short_float(next, '.', &value->real);
    else if (unit && (stop = sio_scan_int(next, &count)) && __builtin_mul_overflow(count, unit, &value->integer))
        return NULL;
    return SIO_LIKELY(stop && (*stop == ',' || *stop == '}')) ? stop : sio_flat_other(json, order, key, next);
}

SIO_API SIO_NOINLINE bool sio_json_read_flat(SioJson *json, SioJsonOrder *order, int64_t required)
{
    const char *start = json->next, *end = json->end, *next = start + 1;
    if (!order || !json->is_padded || start == end || *start != '{' || json->spelling->null_text ||
        json->spelling->time_format)
        return false;
    uint64_t seen = order->nulls = 0;
    json->depth = 1;
    for (const SioUsualKey *key = order->keys; next && next < end && *next != '}'; key++) {
        if (SIO_UNLIKELY(key == order->keys + SIO_USUAL_KEYS || !sio_is_usual_key(key, next, end) ||
                         seen >> key->field & 1)) {
            next = NULL;
            break;
        }
        seen |= (uint64_t)(key->kind != SIO_UNKNOWN_FIELD) << key->field;
        next = sio_flat_value(json, order, key, next + key->size);
    }
    order->seen = seen & ~order->nulls;
    bool is_read = next && next < end && !((uint64_t)required & ~order->seen);
    json->depth = 0;
    json->next = is_read ? next + 1 : start;
    json->problem = NULL;
    return is_read;
}
