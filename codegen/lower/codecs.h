/* Reading and writing values as JSON, on links and as keys, by code made for their type.
 *
 * Writers borrow the value. Readers give a call whose result is owned; if the cursor or reader then says that it
 * failed, that result is good only for releasing. */
#pragma once

#include "codegen/lower/lowering.h"

void json_write(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *writer, const IrExpr *value);
const IrExpr *json_read(Lowering *lowering, const Type *type, const IrExpr *json);

/* For a record. A field that `is_unused` is checked, but may be left as zero. */
const IrExpr *json_read_fields(Lowering *lowering, const Type *type, const IrExpr *json, const bool *is_unused);

void wire_write(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *writer, const IrExpr *value);
const IrExpr *wire_read(Lowering *lowering, const Type *type, const IrExpr *reader);

/* Keys are only read back from where they were written, which cannot fail. */
void key_write(Lowering *lowering, IrBlock *block, const Type *type, const IrExpr *writer, const IrExpr *value);
const IrExpr *key_read(Lowering *lowering, const Type *type, const IrExpr *reader);

/* "int", "float", "bool", "time", "string" or "bytes", as in the names of the runtime's functions; else NULL. */
const char *codec_scalar_name(const Type *type);

/* Whether it is a Map that JSON writes as an object. */
bool codec_is_object_map(const Type *type);
