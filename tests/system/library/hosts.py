"""Builds a program as a library, with a C program around it."""

import shutil
import unittest

from live import LiveTest

SANITIZED = ["-g", "-Wall", "-Wextra", "-Werror", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
PRELUDE = """\
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "{header}.h"
#define SECOND INT64_C(1000000000)
"""

needs_boards = unittest.skipUnless(shutil.which("arm-none-eabi-gcc") and shutil.which("qemu-system-arm"),
                                   "the tools for Cortex-M are not installed")


class HostTest(LiveTest):
    def library(self, program, *options):
        """Gives what the build says of it."""
        self.write("p.sio", program)
        return self.sio("build", "p.sio", "--library", "-o", "lib", *options).stderr

    def host(self, code, node="main", name="host"):
        self.write(f"{name}.c", PRELUDE.format(header=node) + code)
        self.call("cc", "-std=c11", "-D_GNU_SOURCE", *SANITIZED, "-Ilib", f"{name}.c", f"lib/{node}.c",
                  "-lm", "-o", name)
        return f"./{name}"

    def run_host(self, program, code, *options):
        self.library(program, *options)
        return self.call(self.host(code)).stdout.splitlines()
