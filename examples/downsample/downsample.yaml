# A building's gateway, which pays for each byte that it sends.
require:
  minimise: bandwidth

nodes:
  gateway: { speed: 0.05 }
  cloud: { speed: 1 }

links:
  - { from: gateway, to: cloud, overhead: 60 B, batch: 1s }

sources:
  readings: { node: gateway, rate: 3/s }
sinks:
  main: { node: cloud }

operators:
  byKey: { keys: 3 }
