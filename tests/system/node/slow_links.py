"""What takes long to show of links."""

import signal

import allocations
import faults
import test_links
from support import SIO


class SlowLinkTest(test_links.PairTest):
    def test_three_nodes_survive_many_faults(self):
        self.assertEqual(len(faults.survive(SIO, self.folder, 200, 2, self.environment)), 8)

    def test_allocations_can_fail_in_each_node(self):
        counts = allocations.sweep(SIO, self.folder, faults.LINKS, 1.4, self.environment)
        self.assertGreater(min(counts.values()), 5)

    def test_a_silent_peer_is_noticed(self):
        self.build("batch: 0ms")
        far, near = self.far("--out=-"), self.near("--in=-")
        near.stdin.write("1\n")
        near.stdin.flush()
        self.assertEqual(far.stdout.readline(), "1\n")
        far.send_signal(signal.SIGSTOP)
        self.assertIn("(no answer); still trying", near.stderr.readline())
        far.send_signal(signal.SIGCONT)
        self.assertIn("`far` is back", near.stderr.readline())
        self.assertEqual(near.communicate("2\n")[1], "")
        self.assertEqual((far.stdout.read(), near.wait(), far.wait()), ("2\n", 0, 0))
