#include "runtime/format/json/usual_keys.h"

static size_t sio_usual_key_room(bool is_first)
{
    return is_first ? SIO_FIRST_KEYS : SIO_USUAL_KEYS - SIO_FIRST_KEYS;
}

/* `place` counts among the first keys, or among the later ones. */
static SioUsualKey *sio_usual_key_follow(SioJsonOrder *order, bool is_first, size_t place)
{
    SioUsualKey *key = &order->keys[is_first ? place : SIO_FIRST_KEYS + place];
    if (is_first || order->last)
        *(is_first ? &order->first : &order->last->successor) = key;
    return order->last = key;
}

SIO_API const SioUsualKey *sio_usual_key_find(SioJsonOrder *order, bool is_first, const char *next, const char *end)
{
    const SioUsualKey *keys = order->keys + (is_first ? 0 : SIO_FIRST_KEYS);
    for (size_t place = 0; place < order->added[is_first] && place < sio_usual_key_room(is_first); place++)
        if (sio_is_usual_key(&keys[place], next, end))
            return sio_usual_key_follow(order, is_first, place);
    return NULL;
}

SIO_API void sio_usual_key_add(SioJsonOrder *order, bool is_first, SioSlice text, SioSlice name, int64_t field)
{
    if ((size_t)text.length > sizeof order->keys->text)
        return;
    SioUsualKey *key = sio_usual_key_follow(order, is_first, order->added[is_first]++ % sio_usual_key_room(is_first));
    *key = (SioUsualKey){.size = (uint8_t)text.length,
                         .field = (int32_t)field,
                         .name_start = (uint8_t)(name.start - text.start),
                         .name_size = (uint8_t)name.length};
    memcpy(key->text, text.start, key->size);
    memset(key->mask, 0xFF, key->size);
}
