"""The runtime's core needs no operating system, and keeps everything in an instance that its host owns."""

import json
import os
import re
import shutil
import unittest
from pathlib import Path

from live import LiveTest
from support import ROOT

CORE = [path for folder in ("core", "keyed") for path in sorted((ROOT / "runtime" / folder).glob("*.[ch]"))]
STANDARD_HEADERS = {"float.h", "math.h", "stdarg.h", "stdbool.h", "stddef.h", "stdint.h", "stdio.h", "stdlib.h",
                    "string.h"}
# Neither an allocator nor a way out is among these.
MAY_CALL = re.compile(r"sio_\w+|__aeabi_\w+|__(clz|ctz|mulo)[sd]i[24]|mem\w+|st[rp]\w+|v?snprintf|f?abs|__fpclassifyd")
NEWLIB = Path("/usr/include/newlib")

PROGRAM = """\
type Sale = { shop :: String, amount :: Int }
add items sale = items ++ replicate sale.amount (show sale.amount)
main = (streamSource "sales" :: Stream Sale) |> streamByKey .shop (streamScan add [] >>> streamMap length) |> streamSink
"""
HOST = r"""
#define main main_of_node
#include "main.c"
#undef main

typedef struct { const char *name; size_t used, most; } Tenant;

static void *resize(void *context, void *memory, size_t size, size_t wanted)
{
    Tenant *tenant = context;
    if (tenant->used - size + wanted > tenant->most)
        return NULL;
    tenant->used += wanted - size;
    if (wanted > 0)
        return realloc(memory, wanted);
    free(memory);
    return NULL;
}

static void log_line(void *context, const char *line)
{
    printf("%s says %s\n", ((Tenant *)context)->name, line);
}

static void fail(void *context, const char *message)
{
    log_line(context, message);
    pthread_exit(NULL);
}

static void *serve(void *context)
{
    Tenant *tenant = context;
    char in[64], out[64];
    sprintf(in, "--in=%s", tenant->name);
    sprintf(out, "--out=%s.jsonl", tenant->name);
    SioInstance *instance = sio_instance_create(&(SioHost){resize, log_line, fail, tenant, (uintptr_t)tenant});
    int status = sio_node_serve(declare_node(instance), 3, (char *[]){"main", in, out, NULL});
    sio_instance_destroy(instance);
    printf("%s ends with %d, and holds %zu bytes\n", tenant->name, status, tenant->used);
    return NULL;
}

int main(void)
{
    Tenant tenants[] = {{"first", 0, SIZE_MAX}, {"second", 0, SIZE_MAX}, {"poor", 0, 1000000}};
    pthread_t threads[3];
    for (int index = 0; index < 3; index++)
        pthread_create(&threads[index], NULL, serve, &tenants[index]);
    for (int index = 0; index < 3; index++)
        pthread_join(threads[index], NULL);
}
"""


class CoreTest(LiveTest):
    def test_it_includes_only_headers_of_standard_c(self):
        used = {name for path in CORE for name in re.findall(r"#include <(.*)>", path.read_text())}
        self.assertEqual(used - STANDARD_HEADERS, set())

    @unittest.skipUnless(shutil.which("clang") and NEWLIB.is_dir(), "clang or the headers of newlib are not installed")
    def test_it_compiles_for_a_cortex_m0_and_has_no_variables(self):
        self.write("core.c", "".join(f'#include "{path}"\n' for path in CORE if path.suffix == ".c"))
        self.call("clang", "--target=thumbv6m-none-eabi", "-mcpu=cortex-m0", "-ffreestanding", "-std=c11", "-Os",
                  "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", "-isystem", NEWLIB, f"-I{ROOT}", "-c", "core.c")
        self.assertNotRegex(self.call("readelf", "-SW", "core.o").stdout, r"\.t?(data|bss)")
        needed = re.findall(r" UND (\w+)", self.call("readelf", "-sW", "core.o").stdout)
        self.assertIn("memcpy", " ".join(needed))
        self.assertEqual([name for name in needed if name.startswith("sio_") or not MAY_CALL.fullmatch(name)], [])

    def test_instances_run_side_by_side(self):
        self.write("p.sio", PROGRAM)
        self.write("host.c", HOST)
        self.sio("build", "p.sio", "-o", ".")
        self.call("cc", "-w", "host.c", "-o", "host", "-lm", "-lpthread")
        pipes = {}
        for name in "first", "second", "poor":
            os.mkfifo(self.folder / name)
            pipes[name] = self.enterContext(open(self.folder / name, "r+b", buffering=0))
        host = self.start("./host")

        def sell(name, amount, totals=None):
            pipes[name].write(json.dumps({"shop": "a", "amount": amount}).encode() + b"\n")
            if totals:
                self.expect([f'["a",{total}]' for total in totals], f"{name}.jsonl")
        sell("first", 1, [1])
        sell("second", 20, [20])
        sell("poor", 300, [300])
        sell("poor", 4000000)
        sell("first", 2, [1, 3])
        sell("second", "x")
        sell("second", 30, [20, 50])
        for pipe in pipes.values():
            pipe.close()
        said = host.communicate(timeout=60)[0]
        for line in ["first ends with 0, and holds 0 bytes", "second ends with 4, and holds 0 bytes",
                     "second says second:2: error", "poor says out of memory"]:
            self.assertIn(line, said)
        self.assertNotIn("first says", said)
