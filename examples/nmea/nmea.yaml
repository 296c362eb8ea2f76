# A vehicle's computer, which keeps the bad sentences and sends the positions on.
require:
  minimise: bandwidth

nodes:
  vehicle: { speed: 0.05 }
  cloud: { speed: 1 }

links:
  - { from: vehicle, to: cloud, overhead: 60 B, batch: 10s }

sources:
  gps: { node: vehicle, rate: 5/s }
sinks:
  positions: { node: cloud }
  bad: { node: vehicle }
