#!/usr/bin/env python3
"""A FIR filter written with lists, and the library's FFT, on 5 million samples, each beside hand-written C."""

from measure import Bench, print_bar, print_growth

ROWS = 5_000_000
JOBS = ["fir", "fft"]


def main():
    bench = Bench()
    make, by_hand = bench.compile("tools/make_shapes.c"), bench.compile("rivals/signals_by_hand.c")
    (bench.folder / "tenth").mkdir()
    bench.call(make, ROWS, ".", "wave.csv")
    bench.call(make, ROWS // 10, "tenth", "wave.csv")
    for job, node in zip(JOBS, bench.build_all(f"jobs/{job}.sio" for job in JOBS)):
        ours, theirs, small = bench.in_turns({"sio": [node, "--in=wave.csv"], "C": [by_hand, job, "wave.csv"],
                                              "tenth": [node, "--in=tenth/wave.csv"]}).values()
        bench.require(ours.digest == theirs.digest, f"sio and the hand-written C disagree on {job}")
        ratio = theirs.seconds / ours.seconds
        print_bar(f"{job}, 0.7 times the speed of hand-written C",
                  f"{ratio:.2f}x ({ours.seconds / ROWS * 1e9:.0f} ns a sample)", ratio >= 0.7)
        print_growth(small, ours)
    bench.finish()


if __name__ == "__main__":
    main()
