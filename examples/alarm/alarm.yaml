# A shop's controller, which should send alarms and not readings.
require:
  minimise: bandwidth

nodes:
  shop: { speed: 0.05 }
  cloud: { speed: 1 }

links:
  - { from: shop, to: cloud, overhead: 60 B, batch: 1s }

sources:
  readings: { node: shop, rate: 0.2/s }
sinks:
  main: { node: cloud }

operators:
  byKey: { keys: 2 }
