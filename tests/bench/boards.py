#!/usr/bin/env python3
"""Instructions for each sample on an emulated Cortex-M0 and M4, beside hand-written C with the same arithmetic."""

from measure import HERE, ROOT, Bench, print_bar, rival

SAMPLES = 5000
# The board, the instructions in one tick of its SysTick, and the flags.
CORES = {"cortex-m0": ("microbit", 62.5, []),
         "cortex-m4": ("mps2-an386", 40, ["-mfpu=fpv4-sp-d16", "-mfloat-abi=hard"])}
STEPS = (ROOT / "examples/wearable/steps.sio").read_text()
JOBS = {"the step counter": (STEPS, []),
        "the same with no square root": (STEPS.replace("round . sqrt . toFloat", "id").replace("1250", "1562500"),
                                         ["-DSQUARED"])}


def count(bench, core, *arguments):
    """Gives the instructions for each sample, and a digest of the results."""
    board, per_tick, flags = CORES[core]
    bench.call("arm-none-eabi-gcc", "-mthumb", f"-mcpu={core}", *flags, "-Os", "-fno-math-errno", "-ffunction-sections",
               "--specs=picolibc.specs", "--oslib=semihost", "-Wl,--defsym=__flash=0,--defsym=__ram_size=16k", "-Ilib",
               f"-DSAMPLES={SAMPLES}", HERE / "tools/count_on_board.c", *arguments, "-lm", "-o", "node.elf")
    done = bench.call("qemu-system-arm", "-M", board, "-display", "none", "-monitor", "none", "-semihosting",
                      "-icount", "shift=0", "-kernel", "node.elf", input="", capture_output=True, text=True, timeout=60)
    ticks, digest = map(int, (done.stdout + done.stderr).split())
    return ticks * per_tick / SAMPLES, digest


def compare(bench, core, name):
    program, flags = JOBS[name]
    (bench.folder / "steps.sio").write_text(program)
    bench.build(bench.folder / "steps.sio", "--target", core, name="lib")
    idle, _ = count(bench, core, "-DIDLE", "lib/main.c")
    ours, our_digest = count(bench, core, "lib/main.c")
    theirs, their_digest = count(bench, core, HERE / "rivals/steps_on_board.c", *flags)
    bench.require(our_digest == their_digest != 0, f"{name} gives other results than the C")
    ratio = (ours - idle) / (theirs - idle)
    print_bar(f"{core}, {name}, within 1.2 times the C",
              f"{ours - idle:.0f} against {theirs - idle:.0f} instructions, {ratio:.2f}x", ratio <= 1.2)


def main():
    bench = Bench()
    if rival("qemu-system-arm") and rival("arm-none-eabi-gcc"):
        for name in JOBS:
            for core in CORES:
                compare(bench, core, name)
    bench.finish()


if __name__ == "__main__":
    main()
