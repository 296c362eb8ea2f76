/* Reads a catalog from standard input, and prints "line: message" for every error, where `sio` would show only some. */
#include "compiler/catalog/catalog.h"

int main(void)
{
    Context *context = context_create();
    const Source *source = source_read_open(context->arena, "catalog.yaml", stdin);
    if (source)
        catalog_parse(context, &source, 1);
    vector_each (item, context->diagnostics)
        if ((*item)->severity == SEVERITY_ERROR)
            printf("%u: %s\n", span_position((*item)->span).line, (*item)->message);
    context_destroy(context);
    return source ? 0 : 1;
}
