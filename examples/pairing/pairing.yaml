# A house's hub, which hears the sensors and tells the cloud.
require:
  minimise: bandwidth

nodes:
  hub: { speed: 0.05 }
  cloud: { speed: 1 }

links:
  - { from: hub, to: cloud, overhead: 60 B, batch: 1s }

sources:
  messages: { node: hub, rate: 0.1/s }
sinks:
  main: { node: cloud }

operators:
  byKeyFor: { keys: 2 }
