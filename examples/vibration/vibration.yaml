# A gateway beside the machines, with a metered link to the cloud.
require:
  minimise: bandwidth

nodes:
  gateway: { speed: 0.1 }
  cloud: { speed: 1 }

links:
  - { from: gateway, to: cloud, overhead: 60 B, batch: 1s }

sources:
  samples: { node: gateway, rate: 4000/s }
sinks:
  main: { node: cloud }

operators:
  byKey: { keys: 2 }
