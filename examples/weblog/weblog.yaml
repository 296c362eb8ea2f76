# The web server reaches the monitor only through a bastion. The pin keeps the counting off both.
nodes:
  web: { speed: 0.5 }
  bastion: { speed: 0.1 }
  monitor: { speed: 1 }

link_defaults: { batch: 200ms }
links:
  - { from: web, to: bastion, latency: 1ms }
  - { from: bastion, to: monitor, latency: 20ms }

sources:
  log: { node: web, rate: 500/s }
sinks:
  main: { node: monitor }

operators:
  failed: { selectivity: 0.6 }
  window: { node: monitor }
