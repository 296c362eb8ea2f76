"""How nodes are compiled: CC and CFLAGS, the catalog's tools, the cache, #line, and libgccjit."""

import os
import re
import shutil
import signal
import unittest

from support import SIO, SioTest, needs_jit

PROGRAM = """\
numbers :: Stream Int
numbers = streamSource "numbers"

collatz n
  | n <= 1 = 0
  | otherwise = 1 + collatz (if mod n 2 == 0 then div n 2 else 3 * n + 1)

main = numbers |> streamMap collatz |> streamSink
"""
TWO_NODES = """\
nodes: {{ edge: {{ {} }}, cloud: {{}} }}
sources: {{ numbers: {{ node: edge }} }}
sinks: {{ main: {{ node: cloud }} }}
operators: {{ collatz: {{ node: cloud }} }}
"""
NUMBERS, ANSWERS = "6\n27\n", "8\n111\n"
LEAVES_A_THREAD = """\
#include <pthread.h>
#include <stdint.h>
static void *leave(void *value) { pthread_exit(value); }
int64_t echo(int64_t value)
{
    pthread_t thread;
    void *result;
    pthread_create(&thread, 0, leave, &value);
    pthread_join(thread, &result);
    return *(int64_t *)result;
}
"""
LEAVES_A_TIME = """\
#include <stdio.h>
#include <stdlib.h>
int main(void) { return fputs("1 1", fopen(getenv("SIO_MEASUREMENTS"), "w")) < 0; }
"""

# Logs its arguments, and stands in for a compiler with an executable that is quick to make.
FAKE_COMPILER = """\
#!/bin/sh
printf '[%s]' "$@" >>calls; echo >>calls
[ "$1" = -dumpmachine ] && exec echo "$MACHINE"
cp /bin/true "$3"
"""


class ToolchainTest(SioTest):
    def setUp(self):
        super().setUp()
        self.write("p.sio", PROGRAM)
        self.environment["CFLAGS"] = "-O0"

    def hide_programs(self):
        """Leaves only the native compiler on PATH."""
        (self.folder / "bin").mkdir()
        for name in ("cc", "as", "ld"):
            (self.folder / "bin" / name).symlink_to(shutil.which(name, path=os.defpath))
        self.environment["PATH"] = str(self.folder / "bin")


class Commands(ToolchainTest):
    """What the compiler is asked to do."""

    def setUp(self):
        super().setUp()
        self.write("tools/fake", FAKE_COMPILER).chmod(0o755)
        self.environment.update(CC="tools/fake", CFLAGS="", SIO_CACHE=str(self.folder / "cache"))

    def calls(self, *options, **expected):
        log = self.write("calls", "")
        self.said = self.sio("build", "p.sio", "-o", "out", *options, **expected).stderr
        return [call for call in log.read_text().splitlines() if "-print-search-dirs" not in call]

    def test_flags_keep_their_quoted_spaces_and_cannot_bring_fusing_back(self):
        self.environment.update(CC="tools/fake", CFLAGS="-DA='b c' -ffp-contract=fast", LDFLAGS="-Lsome\\ where")
        [call] = self.calls()
        self.assertRegex(call, r"\[-O2\].*\[-DA=b c\]\[-ffp-contract=fast\]\[-ffp-contract=off\].*\[-Lsome where\]")
        self.assertNotIn("-static", call)

    def test_a_node_names_its_own_tools_relative_to_the_catalog(self):
        del self.environment["CC"]
        self.write("tools/c.yaml", "nodes: { pi: { compiler: ./fake, flags: [-Os, a b], sysroot: root, "
                                   "linking: static } }")
        [call] = self.calls("--catalog", "tools/c.yaml")
        self.assertRegex(call, r"\[--sysroot=tools/root\].*\[-Os\]\[a b\].*\[-static\]")

    def test_zig_is_given_only_linker_flags_that_it_knows(self):
        """heavy_zig.py runs the real one."""
        self.write("p.yaml", "nodes: { main: { compiler: tools/fake cc -target x86_64-linux-musl, linking: static } }")
        self.write("tools/fake", FAKE_COMPILER.replace("$3", "$6"))
        [call] = self.calls()
        self.assertEqual(re.findall(r"\[(-Wl,[^]]*|-T|-fuse-ld[^]]*)\]", call)[:2],
                         ["-Wl,--gc-sections", "-Wl,-z,relro,-z,now"])

    def test_only_changed_nodes_are_compiled_again(self):
        self.write("p.yaml", TWO_NODES.format(""))
        self.assertEqual(len(self.calls()), 2)
        shutil.rmtree(self.folder / "out")
        self.assertEqual(self.calls(), [])
        self.call("out/edge")
        [call] = self.calls("--out", "answers.csv")
        self.assertIn("cloud.c", call)
        # Each node holds a hash of the whole program, by which it refuses the peers and the state of another.
        self.write("p.sio", PROGRAM.replace("3 * n", "5 * n"))
        self.assertEqual(len(self.calls()), 2)

    def test_an_unoptimised_build_compiles_the_runtime_once_and_leaves_only_its_own_files(self):
        self.environment["CFLAGS"] = "-O0"
        self.assertGreater(len(self.calls()), 2)
        self.write("p.sio", PROGRAM.replace("3 * n", "5 * n"))
        self.assertEqual(len(self.calls()), 1)
        self.assertEqual(sorted(os.listdir(self.folder / "out")), ["main", "main.c", "plan.json"])
        self.assertIn("#define SIO_STANDALONE", (self.folder / "out/main.c").read_text())

    def test_a_node_that_is_profiled_is_compiled_as_one_that_is_built(self):
        log = self.write("calls", "")
        self.write("tools/fake", FAKE_COMPILER.replace("/bin/true", "node"))
        self.call("cc", "-o", "node", self.write("node.c", LEAVES_A_TIME))
        self.write("numbers.jsonl", NUMBERS)
        self.sio("profile", "p.sio", "--in", "numbers.jsonl", "-o", "-", status=1)  # The stand-in has no probes.
        self.assertEqual(re.findall(r"\[-O.\]", log.read_text()), ["[-O2]"] * 3)  # To count, to sample and to time.

    def test_other_flags_or_another_compiler_miss_the_cache(self):
        self.calls()
        self.environment["CFLAGS"] = "-O1"
        self.assertEqual(len(self.calls()), 1)
        self.write("tools/fake", FAKE_COMPILER + "# A later version.\n")
        self.assertEqual(len(self.calls()), 1)
        self.assertEqual(self.calls(), [])

    def test_the_cache_can_be_off_damaged_or_unusable(self):
        self.calls()
        self.assertEqual(len(self.calls("--no-cache")), 1)
        [entry] = (self.folder / "cache").iterdir()
        entry.write_bytes(b"x" + entry.read_bytes()[1:])
        self.assertEqual(len(self.calls()), 1)
        self.assertEqual(self.calls(), [])
        for setting in ("off", str(self.folder / "p.sio" / "cache")):
            self.environment["SIO_CACHE"] = setting
            self.assertEqual([len(self.calls()), len(self.calls())], [1, 1])

    def test_the_cache_is_in_the_usual_place_and_drops_its_oldest_entries(self):
        del self.environment["SIO_CACHE"]
        self.environment["XDG_CACHE_HOME"] = str(self.folder / "caches")
        old, foreign = self.write("caches/sio/" + "0" * 32, ""), self.write("caches/sio/notes", "")
        for path in (old, foreign):
            os.truncate(path, 256 << 20)
            os.utime(path, (1, 1))
        self.calls()
        self.assertEqual([old.exists(), foreign.exists()], [False, True])
        self.assertEqual(self.calls(), [])

    def test_a_cross_compiler_in_cc_is_used_and_its_result_is_checked(self):
        self.environment["MACHINE"] = "arm-poky-linux-gnueabi"
        if os.uname().machine.startswith("arm"):
            self.skipTest("the stand-in's output suits the target")
        self.assertIn("[-static]", self.calls("--target", "armv7", status=1)[-1])
        self.assertIn("`tools/fake` built the node `main` for some processor other than armv7", self.said)
        self.assertFalse((self.folder / "out/main").exists())


class Missing(ToolchainTest):
    def test_a_missing_cross_compiler_names_its_packages(self):
        self.hide_programs()
        said = self.sio("build", "p.sio", "-o", "out", "--target", "armv6", status=1).stderr
        self.assertIn("`arm-linux-gnueabi-gcc`", said)
        self.assertIn("apt install gcc-arm-linux-gnueabi libc6-dev-armel-cross", said)

    def test_without_qemu_a_foreign_node_runs_natively_unless_the_target_was_asked_for(self):
        self.hide_programs()
        self.write("p.yaml", TWO_NODES.format("target: armv6"))
        done = self.sio("run", "p.sio", stdin=NUMBERS)
        self.assertEqual(done.stdout, ANSWERS)
        self.assertIn("`edge` is built for this machine, not armv6: `qemu-arm` is missing", done.stderr)
        self.assertIn("apt install qemu-user", self.sio("run", "p.sio", "--target", "armv6", status=1).stderr)

    def test_a_wrong_target_is_wrong_usage(self):
        self.assertIn("did you mean `armv7`?", self.sio("build", "p.sio", "--target", "armv77", status=2).stderr)

    def test_a_compiler_that_fails_is_quoted(self):
        self.environment["CFLAGS"] = "-ffast-math"
        said = self.sio("build", "p.sio", "-o", "out", status=1).stderr
        self.assertIn("change the answers", said)
        self.assertIn("the C compiler exited with status 1 on the node `main`", said)


class Compilers(ToolchainTest):
    """Each builds a node with no warning, in which debuggers see the lines of the program and of the C file."""

    @unittest.skipUnless(shutil.which("clang"), "clang is not installed")
    def test_clang(self):
        self.check("clang")

    def test_gcc(self):
        self.check("gcc")

    def check(self, compiler):
        self.environment.update(CC=compiler, CFLAGS="-O0 -g -gdwarf-4 -Wall -Wextra -Werror")
        self.sio("build", "p.sio", "-o", "out")
        self.assertEqual(self.call("out/main", stdin=NUMBERS).stdout, ANSWERS)
        listing = self.call("objdump", "-dl", "--no-show-raw-insn", "out/main").stdout
        functions = dict(re.findall(r"^\w+ <(\w+)>:\n(.*?)\n\n", listing, re.M | re.S))

        def places(name):
            return {(file, int(line)) for file, line in re.findall(r"^/.*/([\w.]+):(\d+)", functions[name], re.M)}
        # Clang gives the jump at a closing brace that brace's own line.
        self.assertEqual(places("fn_collatz") - {("p.sio", 7)}, {("p.sio", 4), ("p.sio", 5), ("p.sio", 6)})
        text = (self.folder / "out/main.c").read_text().splitlines()
        for name, call in (("main", "sio_node_run("), ("sio_node_create", "sio_allocate_zeroed(")):
            self.assertEqual({file for file, _ in places(name)}, {"main.c"})
            self.assertTrue(any(call in text[line - 1] for _, line in places(name)), name)


class Linking(ToolchainTest):
    @unittest.skipUnless(shutil.which("ld.gold"), "gold is not installed")
    def test_gold_links_a_node(self):
        self.environment["LDFLAGS"] = "-fuse-ld=gold"
        self.assertEqual(self.sio("run", "p.sio", stdin=NUMBERS).stdout, ANSWERS)

    def test_a_node_has_full_relro(self):
        self.sio("build", "p.sio", "-o", ".")
        self.assertRegex(self.call("readelf", "-ld", "main").stdout, "(?s)GNU_RELRO.*BIND_NOW")

    def test_the_program_s_own_c_can_unwind_a_thread(self):
        self.write("own.c", LEAVES_A_THREAD)
        self.write("p.yaml", "foreign: { files: [own.c] }")
        program = PROGRAM.replace("streamMap collatz", "streamMap (echo . collatz)")
        self.write("p.sio", program + 'foreign "echo" echo :: Int -> Int\n')
        self.sio("build", "p.sio", "-o", ".", "--linking", "static")
        self.assertEqual(self.call("./main", stdin=NUMBERS).stdout, ANSWERS)


@needs_jit
class Jit(ToolchainTest):
    def test_it_runs_linked_nodes_and_leaves_no_files(self):
        (self.folder / "tmp").mkdir()
        self.environment.update(TMPDIR=str(self.folder / "tmp"), CC="false")
        self.write("p.yaml", TWO_NODES.format("target: armv6"))
        done = self.sio("run", "p.sio", "--backend", "jit", stdin=NUMBERS)
        self.assertEqual(done.stdout, ANSWERS)
        self.assertIn("`edge` is built for this machine, not armv6", done.stderr)
        self.sio("run", "p.sio", "--backend", "jit", "--in", "missing.jsonl", status=1)
        self.assertEqual(list((self.folder / "tmp").iterdir()), [])

    def test_it_builds_executables(self):
        self.environment["CC"] = "false"
        for linking in ("dynamic", "static"):
            self.sio("build", "p.sio", "-o", linking, "--backend", "jit", "--linking", linking)
            self.assertEqual(self.call(f"{linking}/main", stdin=NUMBERS).stdout, ANSWERS)
            self.assertTrue((self.folder / linking / "main.c").exists())

    def test_a_static_node_holds_its_tls_library(self):
        self.write("p.yaml", TWO_NODES.format("") + "link_defaults: { transport: tls }")
        self.sio("build", "p.sio", "-o", ".", "--backend", "jit", "--linking", "static")
        self.assertFalse(b"libmbedtls.so" in (self.folder / "edge").read_bytes())

    def test_it_does_not_cross_compile(self):
        for command in (["build", "-o", "out"], ["run"]):
            said = self.sio(*command, "p.sio", "--backend", "jit", "--target", "armv6", status=1).stderr
            self.assertIn("this machine only", said)

    def test_a_signal_flushes_as_it_does_for_any_node(self):
        self.write("p.sio", PROGRAM + "batches = numbers |> streamWindow (chop 5) |> streamSink\n")
        process = self.start(SIO, "run", "p.sio", "--backend", "jit", "--out", "main=-", "--out", "batches=b.jsonl")
        process.stdin.write("6\n")
        process.stdin.flush()
        self.assertEqual(process.stdout.readline(), "8\n")
        process.send_signal(signal.SIGTERM)
        self.assertEqual(process.wait(60), 0)
        self.assertEqual((self.folder / "b.jsonl").read_text(), "[6]\n")

    def test_sio_works_when_the_library_cannot_be_loaded(self):
        self.write("lib/libgccjit.so.0", "")
        self.environment["LD_LIBRARY_PATH"] = str(self.folder / "lib")
        self.assertIn("apt install libgccjit0", self.sio("run", "p.sio", "--backend", "jit", status=1).stderr)
        self.assertEqual(self.sio("run", "p.sio", stdin=NUMBERS).stdout, ANSWERS)


class Manual(SioTest):
    def test_the_man_page_and_completions_know_every_option(self):
        commands = re.findall(r"^  (\w+)", self.sio("--help").stdout, re.M)
        helps = [self.sio(command, "--help").stdout for command in commands]
        self.assertIn("build", commands)
        for command, text in zip(commands, helps):
            self.assertIn(f"sio {command}", text.partition("examples:")[2])
        words = commands + re.findall(r"^  --([\w-]+)", "".join(helps), re.M)
        for kind in ("man", "bash", "zsh", "fish"):
            text = self.sio("--generate", kind).stdout.replace("\\-", "-")
            self.assertEqual([word for word in words if word not in text], [], kind)

    def test_bash_completes_commands_options_and_choices(self):
        self.write("sio.bash", self.sio("--generate", "bash").stdout)
        script = '. ./sio.bash; COMP_WORDS=(sio "$@"); COMP_CWORD=$#; _sio; echo "${COMPREPLY[*]}"'
        for words, wanted in ((["bu"], "build"), (["build", "--tar"], "--target"), (["rules", "--tar"], ""),
                              (["run", "--target", "arm"], "armv7 armv6")):
            self.assertEqual(self.call("bash", "-c", script, "bash", *words).stdout.strip(), wanted)
