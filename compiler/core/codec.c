#include "compiler/core/codec.h"

#include "compiler/core/compare.h"

/* Adapters from AnyCursor to each decoder's own type. */
#define ADAPT_STEP(result, adapter, function)                                                                          \
    static void adapter(void *cursor)                                                                                  \
    {                                                                                                                  \
        function(cursor);                                                                                              \
    }
#define ADAPT_ASK(result, adapter, function)                                                                           \
    static result adapter(void *cursor)                                                                                \
    {                                                                                                                  \
        return function(cursor);                                                                                       \
    }
#define ADAPT_LOOK(result, adapter, function)                                                                          \
    static result adapter(const void *cursor)                                                                          \
    {                                                                                                                  \
        return function(cursor);                                                                                       \
    }
#define ADAPT_TAKE(result, adapter, function)                                                                          \
    static result adapter(SioInstance *instance, void *cursor)                                                         \
    {                                                                                                                  \
        return function(instance, cursor);                                                                             \
    }
#define ADAPT_MATCH(result, adapter, function)                                                                         \
    static result adapter(const void *cursor, const char *name, size_t size)                                           \
    {                                                                                                                  \
        return function(cursor, name, size);                                                                           \
    }
#define ADAPT_RECALL(result, adapter, function)                                                                        \
    static result adapter(SioInstance *instance, void *cursor, void **memory, size_t place, const char *names)         \
    {                                                                                                                  \
        return function(instance, cursor, (void *)memory, place, names);                                               \
    }
#define ADAPT_FIND(result, adapter, function)                                                                          \
    static result adapter(void *cursor, const char *names)                                                             \
    {                                                                                                                  \
        return function(cursor, names);                                                                                \
    }
#define ADAPT_REPORT(result, adapter, function)                                                                        \
    static void adapter(void *cursor, const char *names)                                                               \
    {                                                                                                                  \
        function(cursor, names);                                                                                       \
    }

#define ADAPT(codec, Cursor, shape, result, operation)                                                                 \
    result codec##_##operation(SIO_PARAMETERS_##shape(Cursor));                                                        \
    ADAPT_##shape(result, any_##codec##_##operation, codec##_##operation)
#define DECLARE(codec, operation, ...) void codec##_##operation(__VA_ARGS__);
#define CODEC_FORMAT(id, name, extensions, traits, header, add, decoder_header, decoder, Cursor, encoder_header,       \
                     encoder)                                                                                          \
    typedef struct Cursor Cursor;                                                                                      \
    typedef struct Cursor##Order Cursor##Order;                                                                        \
    SIO_DECODER(ADAPT, decoder, Cursor) SIO_ENCODER(DECLARE, encoder)
#include "runtime/io/formats.def"

const Codec codecs[] = {
#define DECODES(codec, Cursor, shape, result, operation) .read_##operation = any_##codec##_##operation,
#define ENCODES(codec, operation, ...) .write_##operation = codec##_##operation,
#define CODEC_FORMAT(id, name, extensions, traits, header, add, decoder_header, decoder, Cursor, encoder_header,       \
                     encoder)                                                                                          \
    {SIO_FORMAT_##id, #add,    #decoder,                                                                               \
     #encoder,        #Cursor, SIO_DECODER(DECODES, decoder, Cursor) SIO_ENCODER(ENCODES, encoder)},
#include "runtime/io/formats.def"
    {0},
};

const Codec *codec_json(void)
{
    return &codecs[0]; /* New formats go last. */
}

const Codec *codec_of_format(SioFormat format)
{
    for (const Codec *codec = codecs; codec->decoder; codec++)
        if (codec->format == format)
            return codec;
    return codec_json();
}

const char *codec_scalar_name(const Type *type)
{
    static const char *const names[] = {
        [TYPE_INT] = "int",     [TYPE_FLOAT] = "float", [TYPE_STRING] = "string",
        [TYPE_BYTES] = "bytes", [TYPE_TIME] = "time",
    };
    return type->kind < COUNT_OF(names) ? names[type->kind] : type_has_role(type, DATA_BOOL) ? "bool" : NULL;
}

bool codec_is_object_map(const Type *type)
{
    return type_has_role(type, DATA_MAP) && type->parts.items[0]->kind == TYPE_STRING;
}

bool codec_is_array(const Type *type)
{
    return type->kind == TYPE_LIST || type->kind == TYPE_TUPLE || type_has_role(type, DATA_JSON) ||
           (is_collection(type) && !codec_is_object_map(type));
}

bool codec_is_untagged(const Type *type)
{
    return type_has_role(type, DATA_MAYBE) || type_has_role(type, DATA_JSON);
}

bool codec_has_null_words(const Type *maybe)
{
    const Type *type = maybe->parts.items[0];
    return type->kind == TYPE_INT || type->kind == TYPE_FLOAT || type->kind == TYPE_TIME ||
           type_has_role(type, DATA_BOOL);
}

Text codec_field_names(Arena *arena, const Type *record)
{
    Text names = {.arena = arena};
    for (size_t place = 0; place < record->parts.count; place++) {
        size_t i = record->written[place];
        text_format(&names, "%c%s%c", type_has_role(record->parts.items[i], DATA_MAYBE) ? '?' : '.',
                    record->field_names[i], '\0');
    }
    return names;
}
