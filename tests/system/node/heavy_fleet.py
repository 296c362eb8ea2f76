"""Fleets at full size. They need mosquitto, about 1 GB of memory, and a core that is not otherwise busy."""

import test_fleet
from brokers import MOSQUITTO


class LargeFleetTest(test_fleet.DevicesTest):
    def test_200_devices_of_which_a_tenth_are_killed_five_times(self):
        self.churn(200, 5)

    def test_50_devices_through_a_broker(self):
        self.start("sh", "-c", f'exec "$0" -p {self.port} 2>broker.log', MOSQUITTO)
        self.dial(self.port).close()
        self.write("mqtt.yaml", f"links: [ {{ from: meter, to: hub, transport: 'mqtt://127.0.0.1:{self.port}/x' }} ]")
        self.churn(50, 2, "--catalog=mqtt.yaml")
