"""A node as a library: its header, its statuses, its clock, its saved states, and what the planner knows of it."""

import json
import re
import shutil

from hosts import SANITIZED, HostTest
from support import ROOT

EXAMPLE = ROOT / "examples/embedding"
SAMPLE = ROOT / "tests/samples/library"
NUMBERS = 'numbers :: Stream Int\nnumbers = streamSource "numbers"\n'
START = """
static void print(void *context, int64_t value) { (void)context; printf("%lld\\n", (long long)value); }
static PNode *start(void)
{
    static char memory[P_MEMORY + 4000 * !P_IS_BOUNDED];
    PNode *node;
    assert(p_create(&node, memory, sizeof memory, &(POptions){.on_main = print}) == P_OK);
    return node;
}
"""
FAILING = """
#include <stdbool.h>
#include <stdlib.h>
bool sio_test_allocation(void);
bool sio_test_allocation(void) { static int count; return ++count != atoi(getenv("FAIL_AT")); }
"""


class ExampleTest(HostTest):
    def test_each_allocation_may_fail_under_c_and_cpp(self):
        self.sio("build", EXAMPLE / "freezers.sio", "--library", "-o", "node")
        self.write("failing.c", FAILING)
        self.call("cc", *SANITIZED, "-DSIO_TESTS_HEAP", "-c", "node/main.c", "failing.c")
        for compiler, host, answer in ("cc", "host.c", "dairy is at -9.0\n"), ("c++", "host.cpp", "dairy is warm\n"):
            self.call(compiler, *SANITIZED, "-pedantic", "-Inode", EXAMPLE / host, "main.o", "failing.o", "-lm")
            for turn in range(1, 1000):
                self.environment["FAIL_AT"] = str(turn)
                done = self.call("./a.out", status=None)
                self.assertEqual((done.stderr, done.returncode), ("", int("to start" in done.stdout)), turn)
                if "memory" not in done.stdout:
                    break
            self.assertGreater(turn, 10)
            self.assertEqual(done.stdout, answer + "dairy has recovered\n")


class InterfaceTest(HostTest):
    def test_it_has_no_variables_and_calls_neither_an_allocator_nor_the_system(self):
        self.sio("build", EXAMPLE / "freezers.sio", "--library", "-o", "lib")
        self.call("cc", "-O2", "-fno-pic", "-fno-stack-protector", "-U_FORTIFY_SOURCE", "-c", "lib/main.c")
        symbols = [line.split()[-2:] for line in self.call("nm", "main.o").stdout.splitlines()]
        self.assertEqual([name for kind, name in symbols if kind in "bBdD"], [])
        self.assertEqual([name for kind, name in symbols if kind == "T" and not name.startswith("freezers_")], [])
        needed = [name for kind, name in symbols if kind == "U"]
        self.assertEqual([name for name in needed if not re.search("^mem|^strlen$|jmp$", name)], [])

    def test_names_stay_names_in_c_and_cpp(self):
        self.write("p.yaml", "nodes: { 2nd-board: {} }")
        self.library("type Status = { class :: Int, int :: Bool, wind_speed :: Float, x' :: Maybe Options }\n"
                     "data Options = Ok | EOF Int ()\n"
                     'main = streamSink (streamSource "*/ $p %s??/" :: Stream Status)\n')
        self.write("user.cpp", '#include <cstdio>\n#include "lib/2nd-board.h"\n'
                               "double use(N2ndBoardStatus_2 s) { return s.class_ + s.int_ + s.wind_speed + "
                               "s.x_.value.as.EOF_.part1; }\n")
        self.call("c++", "-Wall", "-Wextra", "-Werror", "-pedantic", "-c", "user.cpp")
        self.call("clang", "-Wall", "-Wextra", "-Werror", "-c", "lib/2nd-board.c")

    def test_names_keep_clear_of_the_headers_macros_and_of_the_c_library(self):
        self.write("p.yaml", "nodes: { timer: {} }")
        self.library("data Saved = Size | Colour\ndata Is = Bounded | Not\ndata Node = H | G\n"
                     'main = streamSink (streamSource "s" :: Stream (Saved, Is, Node))\n')
        self.write("user.cpp", '#include <time.h>\n#include "lib/timer.h"\nauto make = node_timer_create;\n')
        self.call("c++", "-Wall", "-Wextra", "-Werror", "-c", "user.cpp")

    def test_wrong_values_are_refused_and_change_nothing(self):
        program = ("data Kind = Small | Large\ndata Tree = Leaf | Fork Tree Int Tree\n"
                   "type Row = { name :: String, kind :: Kind, tree :: Tree, numbers :: [Int] }\n"
                   'main = (streamSource "rows" :: Stream Row) |> streamScan (\\n _ -> n + 1) 0 |> streamSink\n')
        self.assertEqual(self.run_host(program, START + """
            int main(void)
            {
                PNode *node = start();
                PTree leaf = {P_TREE_LEAF, {{0}}}, fork = {P_TREE_FORK, {{&leaf, 1, &leaf}}}, broken = fork;
                broken.as.Fork.part3 = NULL;
                PRow good = {{"caf\\xC3\\xA9", 5}, P_KIND_LARGE, &fork, {(int64_t[]){1, 2}, 2}};
                PRow bad[4] = {good, good, good, good};
                bad[0].name.length = 4, bad[1].kind = 2, bad[2].tree = &broken, bad[3].numbers.items = NULL;
                size_t used = p_report(node).heap_used;
                for (int index = 0; index < 4; index++)
                    assert(p_push_rows(node, &bad[index]) == P_INVALID);
                assert(p_push_rows(node, NULL) == P_INVALID && p_push_rows(node, &good) == P_OK);
                assert(p_report(node).heap_used == used);
                assert(p_end_rows(node) == P_OK && p_push_rows(node, &good) == P_ENDED);
            }"""), ["1"])

    def test_a_callback_cannot_call_its_node_and_too_little_memory_is_an_error(self):
        self.run_host(NUMBERS + "main = streamSink numbers\n", """
            static PNode *node;
            static int calls;
            static void again(void *context, int64_t value)
            {
                (void)context;
                calls += p_push_numbers(node, value) == P_BUSY && p_reset(node) == P_BUSY;
            }
            int main(void)
            {
                PStatus status = P_OUT_OF_MEMORY;
                for (size_t size = 0; status == P_OUT_OF_MEMORY; size++) {
                    char *memory = malloc(size + 1);
                    assert(size <= P_MEMORY);
                    status = p_create(&node, memory + 1, size, &(POptions){.on_main = again});
                    assert(status == P_OK ? p_push_numbers(node, 1) == P_OK && calls == 1 : !node);
                    free(memory);
                }
            }""")

    def test_a_parameter_is_the_hosts_or_the_catalogs_or_the_programs(self):
        program = NUMBERS + ('main = numbers |> streamWindow (chop 1) |> streamMap (sum . map (\\_ -> '
                             'parameter "a" 1 + parameter "b" 20 + sum (parameter "c" [300]))) |> streamSink\n')
        self.assertEqual(self.run_host(program, START + """
            int main(void)
            {
                PNode *node = start();
                char memory[P_MEMORY + 1000];
                p_push_numbers(node, 0);
                p_create(&node, memory, sizeof memory, &(POptions){.on_main = print, .set_b = &(int64_t){70}});
                p_push_numbers(node, 0);
            }""", "--set", "b=50", "--set", "c=[400,500]"), ["951", "971"])


class ClockTest(HostTest):
    ROWS = ("type Row = { at :: Time, n :: Int }\n"
            'values = (streamSource "rows" :: Stream Row) |> streamTimed .at |> streamMap .n\n')

    def test_advancing_closes_windows_and_a_step_is_no_time(self):
        program = NUMBERS + "main = numbers |> streamTimeout 10s |> streamSink\n"
        self.assertEqual(self.run_host(program, START + """
            int main(void)
            {
                PNode *node = start();
                assert(p_push_numbers(node, 1) == P_NO_TIME);
                p_advance(node, 100 * SECOND), p_push_numbers(node, 2), p_advance(node, 105 * SECOND);
                p_set_clock(node, 1800000000 * SECOND), p_advance(node, 1800000004 * SECOND);
                puts("back");
                p_advance(node, 50 * SECOND);
                puts("due");
                p_advance(node, 52 * SECOND);
            }"""), ["back", "due", "2"])

    def test_rows_that_the_clock_dates_follow_it_back(self):
        program = self.ROWS + "main = values |> streamWindow (tumbling 1min) |> streamMap sum |> streamSink\n"
        self.assertEqual(self.run_host(program, START + """
            static PStatus at(PNode *node, int64_t seconds, int64_t n)
            {
                return p_push_rows(node, &(PRow){seconds * SECOND, n});
            }
            int main(void)
            {
                PNode *node = start();
                p_advance(node, 5000 * SECOND);
                assert(at(node, 5000, 1) == P_OK && at(node, 4999, 20) == P_LATE && p_report(node).late == 1);
                p_set_clock(node, 1000 * SECOND);
                assert(at(node, 1001, 300) == P_OK && at(node, 1100, 4000) == P_OK);
            }"""), ["1", "300"])

    def test_silence_fires_a_timeout_on_times_from_the_rows(self):
        self.assertEqual(self.run_host(self.ROWS + "main = values |> streamTimeout 10s |> streamSink\n", START + """
            int main(void)
            {
                PNode *node = start();
                p_advance(node, 0), p_push_rows(node, &(PRow){7000 * SECOND, 1}), p_advance(node, 9 * SECOND);
                p_push_rows(node, &(PRow){7009 * SECOND, 2});
                p_advance(node, 15 * SECOND), p_advance(node, 18 * SECOND);
                puts("due");
                p_advance(node, 20 * SECOND), p_advance(node, 90 * SECOND);
            }"""), ["due", "2"])


class SavingTest(HostTest):
    RESTORE = START + """
        int main(int count, char **words)
        {
            char bytes[1000];
            PNode *node = start();
            FILE *file = fopen(words[count - 1], "rb");
            printf("status %d\\n", p_restore(node, bytes, fread(bytes, 1, sizeof bytes, file)));
            fclose(file);
            p_push_numbers(node, 1000), p_push_numbers(node, 2001), p_end_numbers(node);
        }"""

    def restored(self, program, state=SAMPLE / "state"):
        self.library(program)
        return self.call(self.host(self.RESTORE), state).stdout.splitlines()

    def test_the_first_version_opens_in_a_program_that_means_the_same(self):
        """It holds the numbers from 1 to 6."""
        program = (SAMPLE / "p.sio").read_text()
        self.assertEqual(self.restored(program), ["status 0", "1033", "3034"])
        edited = "-- Moved.\n" + program.replace("streamSink", "streamMap negate |> streamSink")
        self.assertEqual(self.restored(edited), ["status 0", "-1033", "-3034"])
        self.assertEqual(self.restored(program.replace("streamMap sum", "streamMap length"))[0], "status 10")

    def test_a_state_outlasts_an_edit_of_what_a_link_carries(self):
        self.write("p.yaml", "nodes: { board: { library: true }, hub: {} }\nsources: { numbers: { node: board } }\n"
                             "sinks: { main: { node: hub }, shown: { node: board } }\n"
                             "operators: { edited: { node: board } }")
        program = NUMBERS + ("totals = streamScan (+) 0 numbers\nshown = streamSink totals\n"
                             "main = totals |> streamFilter edited |> streamSink\nedited n = n > ")
        host = """
            static void print(void *context, int64_t value) { (void)context; printf("%d\\n", (int)value); }
            static void send(void *context, const uint8_t *bytes, size_t size)
            {
                (void)context, (void)bytes, (void)size;
            }
            int main(void)
            {
                static char memory[BOARD_MEMORY], bytes[BOARD_SAVED_SIZE];
                BoardNode *node;
                size_t size;
                board_create(&node, memory, sizeof memory, &(BoardOptions){.on_shown = print, .send_to_hub = send});
                FILE *file = fopen("state", "a+b");
                if ((size = fread(bytes, 1, sizeof bytes, file)) > 0)
                    assert(board_restore(node, bytes, size) == BOARD_OK && board_report(node).dropped == 1);
                board_push_numbers(node, 5), board_save(node, bytes, sizeof bytes, &size);
                fwrite(bytes, 1, size, file), fclose(file);
            }"""
        for limit, total in (1, "5\n"), (2, "10\n"):
            self.library(f"{program}{limit}\n", "--fresh-plan")
            self.assertEqual(self.call(self.host(host, "board")).stdout, total)

    def test_damage_is_refused_and_a_small_buffer_does_no_harm(self):
        program = NUMBERS + "main = numbers |> streamWindow (trailingCount 3) |> streamMap sum |> streamSink\n"
        self.assertEqual(self.run_host(program, START + """
            int main(void)
            {
                PNode *node = start();
                char bytes[P_SAVED_SIZE];
                size_t size;
                p_push_numbers(node, INT64_MIN), p_push_numbers(node, INT64_MAX);
                assert(p_save(node, bytes, sizeof bytes, &size) == P_OK && p_report(node).allocations == 0);
                p_push_numbers(node, 5);
                for (size_t at = 0; at < size; bytes[at++] ^= 1) {
                    assert(p_restore(node, bytes, at) == P_DAMAGED);
                    bytes[at] ^= 1;
                    assert(p_restore(node, bytes, size) == P_DAMAGED);
                }
                p_push_numbers(node, 0);
                assert(p_restore(node, bytes, size) == P_OK);
                p_push_numbers(node, 8);
                assert(p_save(node, bytes, sizeof bytes, &size) == P_OK);
                for (size_t room = 0; room < size; room++) {
                    size_t needed = 0;
                    assert(p_save(node, room ? bytes : NULL, room, &needed) == P_TOO_SMALL && needed > room);
                }
                size_t room = 0;
                while (p_save(node, bytes, room, &size) == P_TOO_SMALL)
                    room = size < sizeof bytes ? size : sizeof bytes;
                assert(size > 0 && p_restore(node, bytes, size) == P_OK);
            }""")[2:], ["4", "-9223372036854775804", "7"])


class BoundsTest(HostTest):
    def test_the_build_names_the_operator_that_has_no_bound(self):
        for pipeline, said in [
            ("streamScan (+) 0 |> streamWindow (tumbling 1s) |> streamMap maximum", "; bounded by construction"),
            ("streamMap toFloat |> streamWindow (sliding 50) |> streamMap mean", "; bounded by construction"),
            ("streamWindow (chop 8) |> streamMap sum |> streamTimeout 1s", "; bounded by construction"),
            ("streamWindow (tumbling 1s)", "`window` at p.sio:3:19 keeps its values in a list"),
            ("streamByKey even (streamScan (+) 0)", "`even` at p.sio:3:19 keeps a state for each key"),
            ("streamMap show", "`show` at p.sio:3:19 makes or keeps lists, text or maps"),
        ]:
            with self.subTest(pipeline):
                self.assertIn(said, self.library(f"{NUMBERS}main = numbers |> {pipeline} |> streamSink\n"))


class PlanningTest(HostTest):
    CATALOG = ("nodes: {{ board: {{ {} }}, hub: {{}} }}\nlinks: [{{ from: board, to: hub, {} }}]\n"
               "sources: {{ numbers: {{ node: board, rate: 1000/s, {} }} }}\nsinks: {{ main: {{ node: hub }} }}\n{}")
    ROOTS = NUMBERS + ("root n = sqrt (toFloat n)\n"
                       "main = numbers |> streamMap root |> streamWindow (chop 100) |> streamMap sum |> streamSink\n")

    def plan(self, node, link="", source="", more="", program=ROOTS, status=0, command=("plan", "--format", "json")):
        self.write("p.sio", program)
        self.write("p.yaml", self.CATALOG.format(node, link, source, more))
        done = self.sio(command[0], "p.sio", *command[1:], status=status)
        return done.stdout + done.stderr if status else json.loads(done.stdout)["plans"][0]["nodes"][0]

    def test_a_square_root_costs_what_it_does_on_each_core(self):
        for core, instructions in ("cortex-m0", 983 + 219), ("cortex-m4", 820 + 123), ("cortex-m7", 3 + 12):
            board = self.plan(f"target: {core}, clock: 15 MHz", command=("plan", "--format", "json", "--no-rewrite"))
            [root] = [each for each in board["operators"] if each["name"] == "root"]
            self.assertAlmostEqual(root["utilisation"] * 10000, instructions, delta=30)

    def test_flash_and_memory_decide_what_stays_on_the_board(self):
        def names(board):
            return [each["name"] for each in board["operators"]]
        self.assertIn("root", names(self.plan("target: cortex-m0, flash: 64 kB, memory: 8 kB")))
        self.assertNotIn("root", names(self.plan("target: cortex-m0, flash: 12 kB, memory: 8 kB")))
        for key in "flash", "memory":
            said = self.plan(f"target: cortex-m0, {key}: 1 kB", status=3, command=["plan"])
            self.assertIn(f"raise the {key} of board to", said)

    def test_a_container_is_not_given_a_pattern_of_ports(self):
        self.assertIn("cannot be given the pattern", self.plan("library: true", "transport: /dev/ttyUSB*", status=1,
                                                               command=["deploy", "--to", "compose", "-o", "out"]))

    def test_what_a_library_lacks_goes_elsewhere_or_is_an_error(self):
        decoding = NUMBERS + "main = numbers |> streamMap (\\n -> Json.decode (show n) ?? True) |> streamSink\n"
        self.assertEqual(len(self.plan("library: true", program=decoding)["operators"]), 1)
        build = ["build", "-o", "out"]
        for arguments, said in [
            (("target: cortex-m4", "", "uri: 'mqtt://broker/t'"), "mqtt://, and a library has no connectors"),
            (("target: cortex-m4", "transport: tls"), "cannot use TLS, since `board` is a library"),
            (("target: cortex-m4", "spool: 1 MB"), "give the link a `buffer` instead"),
            (("target: cortex-m4, features: [csv]",), "`board` is a library, which has no `features`"),
            (("flash: 16 kB",), "needs a Cortex-M `target`"),
            (("", "transport: /dev/ttyUSB0"), "is a serial port, but `board` is no library"),
            (("library: true", "transport: '/dev/ttyUSB0?bud=9600'"), "did you mean `baud`?"),
        ]:
            with self.subTest(said):
                self.assertIn(said, self.plan(*arguments, status=1, command=build))
                shutil.rmtree(self.folder / "out", ignore_errors=True)
