"""Optimised nodes for ARM boards, under qemu. The test programs run on each target too, unoptimised."""

from support import ROOT, SioTest

EXAMPLE = ROOT / "examples/wearable"
EMULATORS = {"aarch64": ["qemu-aarch64"], "armv7": ["qemu-arm", "-cpu", "cortex-a7"],
             "armv6": ["qemu-arm", "-cpu", "arm1176"]}
SUM_OF_PRODUCT = """\
triples :: Stream (Float, Float, Float)
triples = streamSource "triples"
main = triples |> streamMap (\\(x, y, z) -> x * y + z) |> streamSink
"""


class Arm(SioTest):
    def setUp(self):
        super().setUp()
        self.environment["CFLAGS"] = ""
        self.write("steps.sio", (EXAMPLE / "steps.sio").read_text())
        self.write("walk.csv", self.call("awk", "-f", EXAMPLE / "walk.awk").stdout)
        self.expected = self.sio("run", "steps.sio", "--in", "walk.csv", "--backend", "interp").stdout
        self.assertNotEqual(self.expected, "")

    def test_the_step_counter_is_static_and_small_on_each_target(self):
        for target in ["x86_64", *EMULATORS]:
            with self.subTest(target):
                said = self.sio("build", "steps.sio", "-o", target, "--target", target).stderr
                self.assertEqual(said, f"built {target}/main\n")
                self.assertLess((self.folder / target / "main").stat().st_size, 1_000_000)
                self.assertNotIn("INTERP", self.call("readelf", "-l", f"{target}/main").stdout)
                emulator = EMULATORS.get(target, ["qemu-x86_64"])
                self.assertEqual(self.call(*emulator, f"{target}/main", "--in", "walk.csv").stdout, self.expected)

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
