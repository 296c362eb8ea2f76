/* Takes the place of the rest of this folder where libgccjit's header is missing. */
#include "codegen/jit/jit.h"

const JitLibrary *jit_load(Context *context)
{
    Diagnostic *error = report_error(context, (Span){0}, "this sio was built without libgccjit");
    report_hint(context, error, "use `--backend cc`, or install libgccjit-12-dev and build sio again");
    return NULL;
}

/* With no library there can be no unit to call these with. */

int jit_write(const JitUnit *unit, const char *executable)
{
    (void)unit, (void)executable;
    return 1;
}

int jit_run(const JitUnit *unit, Command arguments)
{
    (void)unit, (void)arguments;
    return 1;
}
