/* The plain C types by which a library's host sees values, and the code that converts to and from them. They hold no
 * counts, and whoever passes one keeps owning what it points to. The lowering's arena owns the descriptions. */
#pragma once

#include "codegen/c/names.h"
#include "codegen/lower/lowering.h"

typedef struct ApiType ApiType;

typedef struct {
    const char *name;
    const ApiType *type;
    bool is_pointer; /* To constant data. */
} ApiMember;

/* The way from a value to one of its fields. With no steps, the field has no bits. */
typedef struct {
    size_t steps[3], count;
    bool is_pointer;
} ApiPath;

struct ApiType {
    const char *name;
    const char *comment;
    const IrType *ir;
    VECTOR(ApiMember) members;
    SymbolList constants; /* Of an enumeration, which is an int. */
    ApiPath **fields;     /* For each constructor, and each of its fields. */
};

typedef struct {
    Lowering *lowering;
    const char *prefix, *macro; /* `Watch` and `WATCH`. */
    Names names;                /* At the file's scope. */
    Table by_type;
    VECTOR(const ApiType *) defined; /* All but C's own. */
} Api;

/* NULL if its values have no bits. */
const ApiType *api_type(Api *api, const Type *type);

static inline bool api_is_struct(const ApiType *type)
{
    return type && (type->ir->kind == IR_STRUCT || type->ir->kind == IR_UNION);
}

/* Whether it is shown as its items and their number. */
bool api_is_sequence(const Api *api, const Type *type);

/* The typedefs, for a header. */
void api_print_types(const Api *api, Text *out);

/* api_values.c */

/* An owned value from the one that `pointer` points to. If that is wrong, the call is refused, and the result is fit
 * only to be released. With `lends_text`, the host's Strings and Bytes are not copied. */
const IrExpr *api_import(Api *api, const Type *type, const IrExpr *pointer, bool lends_text);

/* Shows a value, which it borrows, to `show`: as a variable, or as NULL if it has no bits. */
typedef void ApiShow(IrBlock *block, const IrExpr *shown, const void *data);
void api_export(Api *api, IrBlock *block, const Type *type, const IrExpr *value, ApiShow *show, const void *data);
