/* The codecs of runtime/io/formats.def (see runtime/format/codec.h): each function by its name, for generated code,
 * and by its address, for the evaluator. Also how types are laid out for any codec. The table is static. */
#pragma once

#include "compiler/base/text.h"
#include "compiler/core/type.h"
#include "runtime/format/codec.h"
#include "runtime/io/extensions.h"

/* The evaluator does not know the type of a cursor. */
typedef void AnyCursor, AnyCursorOrder;

typedef struct Codec {
    SioFormat format;
    const char *add_reader;        /* Gives a source the format. */
    const char *decoder, *encoder; /* The prefixes of their functions. */
    const char *cursor;            /* The name of its type. */

#define MEMBER(codec, Cursor, shape, result, operation) result (*read_##operation)(SIO_PARAMETERS_##shape(Cursor));
    SIO_DECODER(MEMBER, , AnyCursor)
#undef MEMBER
#define MEMBER(codec, operation, ...) void (*write_##operation)(__VA_ARGS__);
    SIO_ENCODER(MEMBER, )
#undef MEMBER
} Codec;

/* It ends with one that has no decoder. */
extern const Codec codecs[];

/* That of JSON if the format has none of its own. */
const Codec *codec_of_format(SioFormat format);

/* `show`, `Json.decode`, parameters and the nested cells of CSV use this one. */
const Codec *codec_json(void);

/* "int", "float", "bool", "time", "string" or "bytes", as in the names of the runtime's functions; else NULL. */
const char *codec_scalar_name(const Type *type);

/* Whether it is a Map that is written as an object. */
bool codec_is_object_map(const Type *type);

/* Whether an array is one value of this type, rather than several. */
bool codec_is_array(const Type *type);

/* Whether it is data that is written as what its constructor holds, or as null if that holds nothing. */
bool codec_is_untagged(const Type *type);

/* Whether a string such as "NA" is Nothing in that Maybe. */
bool codec_has_null_words(const Type *maybe);

/* A record's fields as `next_field` takes them, in the order written. */
Text codec_field_names(Arena *arena, const Type *record);
