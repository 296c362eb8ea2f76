#include "tests/unit/unit.h"

enum { TIMEOUT_SECONDS = 120 };

int main(int argc, char **argv)
{
    (void)argc;
    TCase *tests = tcase_create("unit");
    tcase_set_timeout(tests, TIMEOUT_SECONDS);
    unit_add_tests(tests);
    Suite *suite = suite_create(argv[0]);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed > 0;
}
