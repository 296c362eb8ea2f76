/* Reading and writing values through a codec, on links and as keys, by code made for their type.
 *
 * Writers borrow the value. Readers give a call whose result is owned; if the cursor or reader then says that it
 * failed, that result is good only for releasing. */
#pragma once

#include "codegen/lower/lowering.h"
#include "compiler/core/codec.h"

void codec_write(Lowering *lowering, const Codec *codec, IrBlock *block, const Type *type, const IrExpr *writer,
                 const IrExpr *value);
const IrExpr *codec_read(Lowering *lowering, const Codec *codec, const Type *type, const IrExpr *handle);

/* For a record. A field that `is_unused` is checked, but may be left as zero unless the Bool `keeps_all` holds. */
const IrExpr *codec_read_fields(Lowering *lowering, const Codec *codec, const Type *type, const IrExpr *handle,
                                const bool *is_unused, const IrExpr *keeps_all);

void wire_write(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *writer, const IrExpr *value);
const IrExpr *wire_read(Lowering *lowering, const Type *type, const IrExpr *reader);

/* Keys are only read back from where they were written, which cannot fail. */
void key_write(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *writer, const IrExpr *value);
const IrExpr *key_read(Lowering *lowering, const Type *type, const IrExpr *reader);
