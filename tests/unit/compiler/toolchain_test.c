#include <string.h>

#include "codegen/c/runtime.h"
#include "tests/unit/unit.h"

START_TEST(words_split_as_a_shell_would)
{
    Arena *arena = arena_create();
    Command words = {0};
    command_add(arena, &words, " a\t'b \\c'\"d'\" \"\" e\\ f $G\\");
    const char *const wanted[] = {"a", "b \\cd'", "", "e f", "$G\\"};
    ck_assert_uint_eq(words.count, COUNT_OF(wanted));
    for (size_t i = 0; i < words.count && i < COUNT_OF(wanted); i++)
        ck_assert_str_eq(words.items[i], wanted[i]);
    arena_destroy(arena);
}

START_TEST(a_module_names_its_libraries)
{
    Arena *arena = arena_create();
    RuntimeParts parts = runtime_parts(arena, (SymbolList){(Symbol[]){"sio_add_mqtt"}, 1, 1});
    ck_assert(parts.needs_shared && parts.libraries.count == 1);
    ck_assert_str_eq(parts.libraries.items[0].package, "libmosquitto-dev");
    Command flags = runtime_libraries(arena, parts);
    Text joined = {.arena = arena};
    vector_each (flag, flags)
        text_append(&joined, *flag);
    ck_assert_str_eq(text_string(&joined), "-lmosquitto-ldl-lm-lpthread");
    arena_destroy(arena);
}

void unit_add_tests(TCase *tests)
{
    tcase_add_test(tests, words_split_as_a_shell_would);
    tcase_add_test(tests, a_module_names_its_libraries);
}
