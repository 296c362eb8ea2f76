#include <stdio.h>

#include "codegen/toolchain/sysroot.h"
#include "compiler/base/suggest.h"
#include "compiler/driver/driver.h"
#include "runtime/core/text.h"

static void list_targets(Arena *arena)
{
    const Target *target;
    for (size_t index = 0; (target = target_at(index)); index++) {
        const char *root = sysroot_find(arena, &target->tools);
        printf("%-8s %s%s\n", target->name,
               target == target_of_host() ? "this machine"
               : root                     ? "added, in "
                                          : "not added",
               root && target != target_of_host() ? root : "");
    }
}

static const Target *find_target(Context *context, const char *name)
{
    const Target *target = target_find(name);
    if (target)
        return target;
    SymbolList names = {0};
    for (size_t index = 0; (target = target_at(index)); index++)
        vector_push(context->arena, &names, target->name);
    Diagnostic *error = report_error(context, (Span){0}, "there is no target `%s`", name);
    suggest_among(context, error, name, names);
    if (!error->hint)
        report_hint(context, error, "`sio target list` shows them");
    return NULL;
}

static void add_target(Context *context, const Target *target)
{
    if (target == target_of_host()) {
        fprintf(stderr, "%s is this machine, whose own libraries are used\n", target->name);
        return;
    }
    fprintf(stderr, "fetching the libraries for %s\n", target->name);
    if (sysroot_add(context, &target->tools))
        fprintf(stderr, "added %s, in %s\n", target->name, sysroot_find(context->arena, &target->tools));
}

static void remove_target(Context *context, const Target *target)
{
    if (!sysroot_find(context->arena, &target->tools))
        report_error(context, (Span){0}, "the target %s has not been added", target->name);
    else if (sysroot_remove(context, &target->tools))
        fprintf(stderr, "removed %s\n", target->name);
}

Status command_target(Context *context, const Options *options)
{
    StringList words = options->paths;
    enum { LIST, ADD, REMOVE };
    int action = words.count ? sio_text_among(sio_text_of(words.items[0]), "list add remove ") : -1;
    if (action < 0 || (action == LIST) != (words.count == 1))
        report_error(context, (Span){0}, "use `sio target add NAME`, `sio target remove NAME` or `sio target list`");
    for (size_t index = 1; index < words.count && !context->error_count; index++)
        find_target(context, words.items[index]);
    if (context->error_count)
        return STATUS_USAGE;
    if (action == LIST)
        list_targets(context->arena);
    for (size_t index = 1; index < words.count && !context->error_count; index++)
        (action == ADD ? add_target : remove_target)(context, target_find(words.items[index]));
    return context->error_count ? STATUS_ERROR : STATUS_DONE;
}
