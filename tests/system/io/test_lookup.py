"""A static node must not load the machine's modules for looking names up, which belong to another glibc."""

import shutil
import socket

from live import PATIENCE_S, LiveTest

# Like nss-mdns, it knows a name that no file does. Like one of another glibc, it crashes a static program.
MODULE = """\
#include <errno.h>
#include <netdb.h>
#include <nss.h>
#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void refuse_static(void)
{
    if (!getenv("IS_GETENT"))
        abort();
}

enum nss_status _nss_board_gethostbyname2_r(const char *name, int family, struct hostent *host, char *room,
                                            size_t size, int *error, int *host_error)
{
    static char *addresses[] = {"\\177\\0\\0\\1", NULL};
    *error = ENOENT;
    *host_error = HOST_NOT_FOUND;
    *host = (struct hostent){"board.local", addresses + 1, AF_INET, 4, addresses};
    return family == AF_INET && strcmp(name, "board.local") == 0 ? NSS_STATUS_SUCCESS : NSS_STATUS_NOTFOUND;
}
"""
MOUNTS = 'for name in hosts nsswitch.conf resolv.conf; do mount --bind $name /etc/$name; done; PATH=tools exec "$@"'


class Lookup(LiveTest):
    def setUp(self):
        super().setUp()
        if self.call("unshare", "--map-root-user", "--mount", "true", status=None).returncode != 0:
            self.skipTest("this user may not make namespaces")
        self.write("module.c", MODULE)
        self.call("cc", "-shared", "-fPIC", "module.c", "-o", "libnss_board.so.2")
        self.write("nsswitch.conf", "hosts: board files\n")
        self.write("hosts", "127.0.0.1 listed\n")
        self.write("resolv.conf", "nameserver 127.0.0.1\n")
        self.write("p.sio", 'main = (streamSource "in" :: Stream Int) |> streamSink\n')
        self.sio("build", "p.sio", "-o", ".", "--linking=static", "--out=tcp://${PEER}")
        self.environment["LD_LIBRARY_PATH"] = str(self.folder)

    def check_reaches(self, name):
        with socket.create_server(("127.0.0.1", 0)) as server:
            server.settimeout(PATIENCE_S)
            self.environment["PEER"] = f"{name}:{server.getsockname()[1]}"
            self.write("in.jsonl", "7\n")
            self.start("unshare", "--map-root-user", "--mount", "sh", "-ec", MOUNTS, "sh", "./main", "--in=in.jsonl")
            with server.accept()[0] as peer:
                self.assertEqual(peer.recv(10), b"7\n")

    def test_it_gets_their_answers_from_getent(self):
        self.write("tools/getent", f'#!/bin/sh\nIS_GETENT=1 exec {shutil.which("getent")} "$@"\n').chmod(0o755)
        self.check_reaches("board.local")

    def test_without_getent_it_still_reads_the_hosts_file(self):
        self.check_reaches("listed")
