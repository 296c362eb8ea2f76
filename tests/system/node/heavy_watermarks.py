"""The rules of time on live input, with each keyed stage replicated."""

import slow_watermarks


class ReplicaTest(slow_watermarks.WatermarkTest):
    flags, has_links = ["--replicas=2"], True
