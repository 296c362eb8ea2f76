#!/usr/bin/env python3
"""Times `sio lsp` on a program of 1,000 lines, as an editor sees it: from sending a message to having the answer.

    tests/bench/editing.py [SIO]

These are wall-clock times. Edits come one after another, so each one also has to stop the planning of the last.
"""

import statistics
import sys
import time
from typing import Callable

from measure import ROOT, Bench, print_bar

sys.path.append(str(ROOT / "tests/lib"))
from editor import Editor, position  # noqa: E402

EDITS = 180
LIMIT_MS = 50
NAME = "plant.sio"

# Twenty lines, none of them blank or a comment.
SECTION = """\
type Reading# = { ts :: Time, device :: String, level :: Float, flags :: [Int] }
data State# = Calm# | Rising# Time Float | Alarmed#
readings# :: Stream Reading#
readings# = streamSource "line#" |> streamTimed .ts
step# :: State# -> Reading# -> (State#, Maybe Float)
step# state r = case state of
  Calm# | r.level > limit -> (Rising# r.ts r.level, Nothing)
  Rising# since peak
    | r.level <= limit -> (Calm#, Nothing)
    | Time.diff r.ts since > 30s -> (Alarmed#, Just (max peak r.level))
  _ -> (state, Nothing)
  where limit = toFloat (sum (filter even r.flags)) + #.5
summary# (device, peaks) =
  let ranked = sortOn negate peaks
      tally = foldl (\\seen p -> Map.insertWith (+) (round p) 1 seen) Map.empty peaks
  in { device, worst = head ranked ?? 0, usual = mean ranked, kinds = Map.size tally }
alarms# = readings#
  |> streamFilter (\\r -> not (null r.flags) && String.startsWith "pump" r.device)
  |> streamByKey .device (streamMapAcc step# Calm# >>> streamMapMaybe id >>> streamWindow (tumbling 1min))
  |> streamMap summary#
"""
SECTIONS = 50


def program_of(sections: int) -> str:
    alarms = ", ".join(f"alarms{number}" for number in range(sections))
    return ("".join(SECTION.replace("#", str(number)) for number in range(sections))
            + f"main = streamSink (streamMerge [{alarms}])\n")


PROGRAM = program_of(SECTIONS)


def timed(count: int, action: Callable[[int], object]) -> list[float]:
    times = []
    for turn in range(count):
        start = time.perf_counter()
        action(turn)
        times.append(1000 * (time.perf_counter() - start))
    return sorted(times)


def print_times(what: str, times: list[float]) -> float:
    slow = times[len(times) * 95 // 100]
    print(f"  {what:<28}{statistics.median(times):9.1f}{slow:9.1f}{times[-1]:9.1f}")
    return slow


def main() -> None:
    bench = Bench()
    editor = Editor(bench.sio, bench.folder)
    editor.initialise()
    editor.open(NAME, PROGRAM)
    good = "worst = head ranked"
    spellings = [good, "worst = head rankd", good, "worst = head (ranked", good, "worst = head 1.5"]

    def edit(turn: int) -> None:
        old, new = spellings[turn % len(spellings)], spellings[(turn + 1) % len(spellings)]
        editor.replace(NAME, old, new)
        bench.require(bool(editor.first_diagnostics(NAME)) == (new != good), f"the diagnostics for `{new}`")

    def ask(method: str, before: str) -> None:
        place = position(PROGRAM, PROGRAM.rindex(before) + len(before))
        bench.require(editor.request(f"textDocument/{method}", editor.about(NAME, position=place)), f"no {method}")

    def plan(_: int) -> None:
        editor.open(NAME, PROGRAM)
        bench.require(len(editor.hints(NAME)) == 8 * SECTIONS + 2, "a hint for each operator")

    print(f"  {f'{len(PROGRAM.splitlines())} lines':<28}{'median':>9}{'95%':>9}{'worst':>9} ms")
    slow = print_times("diagnostics after an edit", timed(EDITS, edit))
    early = editor.peak_megabytes()
    timed(2 * EDITS, edit)
    late, cpu_ms = editor.peak_megabytes(), 1000 * editor.cpu_seconds() / (3 * EDITS)
    print_times("hints after an edit", timed(5, plan))
    print_times("hover", timed(50, lambda _: ask("hover", "streamMap summary")))
    print_times("completion of a field", timed(50, lambda _: ask("completion", "not (null r.")))
    print_times("completion of a name", timed(50, lambda _: ask("completion", "usual = ")))
    print(f"  the server's CPU time for an edit: {cpu_ms:.1f} ms")
    print_bar(f"diagnostics within {LIMIT_MS} ms of 95% of edits", f"{slow:.1f} ms", slow <= LIMIT_MS)
    print_bar(f"the same peak memory after {EDITS} edits and after {3 * EDITS}", f"{early:.1f} and {late:.1f} MB",
              late <= early * 1.1)
    editor.request("shutdown")
    bench.require(editor.leave() == (0, ""), "a clean exit")
    bench.finish()


if __name__ == "__main__":
    main()
