"""Optimised nodes for ARM boards, under qemu. heavy_arm.py has every target, both static and dynamic."""

import re

from live import LiveTest, free_port
from support import ROOT

EXAMPLE = ROOT / "examples/wearable"
EMULATORS = {"x86_64": ["qemu-x86_64"],
             "aarch64": "qemu-aarch64 -L /usr/aarch64-linux-gnu".split(),
             "armv7": "qemu-arm -cpu cortex-a7 -L /usr/arm-linux-gnueabihf".split(),
             "armv6": "qemu-arm -cpu arm1176 -L /usr/arm-linux-gnueabi".split()}
LARGEST_PAGES = {"x86_64": 4 << 10, "aarch64": 64 << 10, "armv7": 16 << 10, "armv6": 16 << 10}
LARGEST_STATIC, LARGEST_DYNAMIC = 1_300_000, 400_000
SUM_OF_PRODUCT = """\
triples :: Stream (Float, Float, Float)
triples = streamSource "triples"
main = triples |> streamMap (\\(x, y, z) -> x * y + z) |> streamSink
"""


class StepCounterTest(LiveTest):
    def setUp(self):
        super().setUp()
        self.environment["CFLAGS"] = ""
        self.write("steps.sio", (EXAMPLE / "steps.sio").read_text())
        self.write("walk.csv", self.call("awk", "-f", EXAMPLE / "walk.awk").stdout)
        self.expected = self.sio("run", "steps.sio", "--in", "walk.csv", "--backend", "interp").stdout
        self.assertNotEqual(self.expected, "")

    def check_layout(self, node, target):
        """The loader protects whole pages, so RELRO must end where one does."""
        page, headers = LARGEST_PAGES[target], self.call("readelf", "-lW", node).stdout
        alignments = [int(word, 16) for word in re.findall(r"^ +LOAD .* (\w+)$", headers, re.M)]
        self.assertGreaterEqual(min(alignments), page)
        _, start, _, _, size = (int(word, 16) for word in re.search(r"GNU_RELRO(.*) R ", headers)[1].split())
        self.assertEqual((start + size) % page, 0)

    def check_step_counter(self, target, largest, *flags):
        """As a watch and a phone, since a watch is larger than the one node that does it all."""
        said = self.sio("build", "steps.sio", "-o", ".", "--target", target, "--catalog", EXAMPLE / "steps.yaml",
                        *flags)
        self.assertEqual(said.stderr, "built ./watch\nbuilt ./phone\n")
        for node in ("watch", "phone"):
            self.assertLess((self.folder / node).stat().st_size, largest, node)
            self.check_layout(node, target)
        emulator, address = EMULATORS[target], f":{free_port()}"
        phone = self.start(*emulator, "./phone", "--listen", address, "--out", "out.jsonl")
        self.call(*emulator, "./watch", "--in", "walk.csv", "--peer", address)
        self.finish(phone)
        self.assertEqual(self.lines(), self.expected.splitlines())


class Arm(StepCounterTest):
    def test_the_step_counter_is_static_and_small(self):
        self.check_step_counter("aarch64", LARGEST_STATIC)
        self.assertNotIn("INTERP", self.call("readelf", "-l", "watch").stdout)

    def test_it_works_with_only_the_features_that_it_needs(self):
        self.write("small.yaml", "nodes: { watch: { features: [csv] }, phone: { features: [none] } }")
        self.check_step_counter("armv6", LARGEST_DYNAMIC, "--catalog", "small.yaml", "--linking", "dynamic")

    def test_a_small_armv6_node_keeps_the_fpu_for_the_program(self):
        self.write("p.sio", SUM_OF_PRODUCT)
        self.write("p.yaml", "nodes: { main: { target: armv6, features: [jsonl], flags: -g -Wall -Werror } }")
        self.sio("build", "p.sio", "-o", ".")
        self.assertRegex(self.call("arm-linux-gnueabi-objdump", "-d", "main").stdout, r"\tv(mul|mla)\.f64")
        done = self.call(*EMULATORS["armv6"], "main", stdin="[0.1,10,-1]\n[1.5e-300,0.25,0]\n[0.1,3,0]\n")
        self.assertEqual(done.stdout, "0.0\n3.75e-301\n0.30000000000000004\n")

    def test_a_32_bit_edge_feeds_this_machine(self):
        self.environment["CFLAGS"] = "-O0"
        for watch in ("target: armv6", "target: armv7, fpu: false", "target: armv7, linking: dynamic"):
            with self.subTest(watch):
                self.write("arm.yaml", f"nodes: {{ watch: {{ {watch} }} }}")
                done = self.sio("run", "steps.sio", "--in", "walk.csv", "--catalog", EXAMPLE / "steps.yaml",
                                "--catalog", "arm.yaml")
                self.assertEqual((done.stdout, done.stderr), (self.expected, ""))

    def test_one_build_serves_two_processors(self):
        self.environment["CFLAGS"] = "-O0"
        self.write("arm.yaml", "nodes: { watch: { target: armv7, fpu: false }, phone: { target: x86_64 } }")
        said = self.sio("build", "steps.sio", "-o", "out", "--catalog", EXAMPLE / "steps.yaml", "--catalog", "arm.yaml")
        self.assertNotIn("warning", said.stderr)
        self.assertRegex(self.call("readelf", "-h", "out/watch").stdout, r"(?s)Machine: +ARM.*soft-float")
        self.assertIn("X86-64", self.call("readelf", "-h", "out/phone").stdout)

    def test_the_image_of_a_dynamic_node_has_the_libraries_that_it_was_linked_with(self):
        self.environment["CFLAGS"] = "-O0"
        self.sio(*"deploy steps.sio --in=walk.csv --to=compose -o out --target=armv7 --linking=dynamic".split())
        self.assertRegex((self.folder / "out/main.image/Dockerfile").read_text(), "^FROM scratch\n")
        library = "out/main.image/root/opt/sio/steps/bin/main.lib/libc.so.6"
        self.assertRegex(self.call("readelf", "-h", library).stdout, "Machine: +ARM")

    def test_armv7_code_is_refused_for_armv6(self):
        self.environment["CFLAGS"] = "-O0"
        self.write("steps.yaml", "nodes: { pi: { target: armv6, compiler: arm-linux-gnueabihf-gcc } }")
        self.assertIn("other than armv6", self.sio("build", "steps.sio", "-o", "out", status=1).stderr)

    def test_the_c_file_alone_forbids_fused_multiply_adds(self):
        self.environment["CFLAGS"] = "-O0"
        self.write("p.sio", SUM_OF_PRODUCT)
        self.sio("build", "p.sio", "-o", "out")
        for compiler in (["aarch64-linux-gnu-gcc"], ["clang", "--target=aarch64-linux-gnu"]):
            with self.subTest(compiler[0]):
                self.call(*compiler, *"-O2 -DSIO_FEATURES=2 -static out/main.c -o plain -lm -lpthread".split())
                self.assertEqual(self.call("qemu-aarch64", "plain", stdin="[0.1,10,-1]\n").stdout, "0.0\n")
