# A garden's hub, which hears the devices and tells the cloud.
require:
  minimise: bandwidth

nodes:
  hub: { speed: 0.05 }
  cloud: { speed: 1 }

links:
  - { from: hub, to: cloud, overhead: 60 B, batch: 1s }

sources:
  heartbeats: { node: hub, rate: 0.15/s }
sinks:
  main: { node: cloud }

operators:
  byKey: { keys: 3 }
