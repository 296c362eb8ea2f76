"""A fleet at full size. It needs about 1 GB of memory, and nothing that the other tests do not."""

import test_fleet


class LargeFleetTest(test_fleet.DevicesTest):
    def test_200_devices_of_which_a_tenth_are_killed_five_times(self):
        self.churn(200, rounds=5)
