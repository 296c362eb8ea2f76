# A computer on the factory floor, which reads the meters.
require:
  minimise: bandwidth

nodes:
  floor: { speed: 0.05 }
  cloud: { speed: 1 }

links:
  - { from: floor, to: cloud, overhead: 60 B, batch: 1s }

sources:
  power: { node: floor, rate: 2/s }
sinks:
  main: { node: cloud }

operators:
  byKey: { keys: 2 }
