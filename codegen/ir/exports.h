/* The functions of the runtime that generated code may call, as exports.def declares them. The table is static. */
#pragma once

#include "codegen/ir/ir.h"

typedef struct {
    const char *name;
    const char *header;              /* Of its module. */
    const char *result, *parameters; /* As C writes them. */
} Export;

/* NULL if there is none. */
const Export *export_find(const char *name);

/* Whether the function takes the instance first, and the call has yet to be given it. */
bool export_wants_instance(const IrExpr *call);

/* What is wrong with a call of the runtime, or NULL. The IR's arena owns the text. */
const char *export_misfit(const IrExpr *call);

/* A call that does not fit is a fault of sio's own, which stops it. */
void export_check_call(const IrExpr *call);
