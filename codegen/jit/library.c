#include "codegen/jit/library.h"

#include <dlfcn.h>
#include <string.h>

#include "codegen/jit/jit.h"

static const struct {
    const char *name;
    size_t offset;
} functions[] = {
#define X(name) {"gcc_jit_" #name, offsetof(JitLibrary, name)},
    GCCJIT_FUNCTIONS(X)
#undef X
};

const JitLibrary *jit_load(Context *context)
{
    JitLibrary *library = arena_new(context->arena, JitLibrary);
    void *handle = dlopen("libgccjit.so.0", RTLD_LAZY), *found = handle;
    for (size_t i = 0; found && i < COUNT_OF(functions); i++) {
        found = dlsym(handle, functions[i].name);
        memcpy((char *)library + functions[i].offset, &found, sizeof found);
    }
    if (found)
        return library;
    Diagnostic *error = report_error(context, (Span){0}, "cannot load libgccjit 12 or later: %s", dlerror());
    report_hint(context, error, "install it (`apt install libgccjit0`), or use `--backend cc`");
    return NULL;
}
