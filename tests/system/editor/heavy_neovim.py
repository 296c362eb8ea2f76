"""Headless Neovim, with editors/vim, against the real server.

It needs Neovim 0.11 or later, as $NVIM or on the PATH: `micromamba create -p DIR -c conda-forge nvim`.
"""

import json
import os
import shutil
from pathlib import Path

from support import ROOT, SIO, SioTest

PROGRAM = """\
type Reading = { ts :: Time, celsius :: Float }
label :: Reading -> (String, Float)
label reading   =   ("🌡é", reading.celsus)
main = (streamSource "input" :: Stream Reading) |> streamMap (id . label) |> streamSink
"""


class Neovim(SioTest):
    def test_a_session_of_editing(self):
        neovim = shutil.which(os.environ.get("NVIM", "nvim"))
        self.assertTrue(neovim, __doc__)
        self.environment.update(PATH=f"{Path(SIO).parent}:{os.environ['PATH']}", XDG_STATE_HOME=str(self.folder))
        program = self.write("p.sio", PROGRAM)
        self.call(neovim, "--clean", "--headless", "-n", "--cmd", f"set runtimepath^={ROOT / 'editors/vim'}",
                  "-l", Path(__file__).with_name("neovim.lua"))
        seen = json.loads((self.folder / "seen.json").read_text())

        self.assertIn("celsus", seen["problem"][1])
        self.assertEqual(seen["problem"][0], "celsus")
        self.assertEqual(seen["completions"], ["ts", "celsius"])
        self.assertIn("streamMap :: (a -> b) -> Stream a -> Stream b", seen["hover"])
        self.assertIn("Applies a function to each value.", seen["hover"])
        self.assertIn("streamMap :: (a -> b)", seen["signature"])
        self.assertEqual(seen["hints"], ["main 1/s"] * 3)
        self.assertEqual(seen["later_hints"], ["main 7/s"] * 3)
        self.assertIn('\ntag reading = ("🌡é", reading.celsius)\n', program.read_text())
        self.sio("fmt", "--check", program)
        self.sio("check", program)
