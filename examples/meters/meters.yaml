# Two substations, each with its own link to the cloud.
nodes:
  north: { speed: 0.05 }
  south: { speed: 0.05 }
  cloud: { speed: 1 }

link_defaults: { overhead: 40 B, batch: 1s }
links:
  - { from: north, to: cloud, latency: 30ms }
  - { from: south, to: cloud, latency: 30ms }

sources:
  north: { node: north, rate: 100/s }
  south: { node: south, rate: 100/s }
sinks:
  main: { node: cloud }

operators:
  summary: { node: cloud }
