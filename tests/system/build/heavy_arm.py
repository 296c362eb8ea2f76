"""The optimised step counter is right and small on each target. That takes sixteen optimised builds."""

from slow_arm import EMULATORS, LARGEST_DYNAMIC, LARGEST_STATIC, StepCounterTest


class EachTargetTest(StepCounterTest):
    def test_static_and_dynamic(self):
        for target in EMULATORS:
            for linking, largest in ("static", LARGEST_STATIC), ("dynamic", LARGEST_DYNAMIC):
                with self.subTest(target=target, linking=linking):
                    self.check_step_counter(target, largest, "--linking", linking)
