# A slow sensor on a radio link that cannot carry every reading.
require:
  max_utilisation: 80%

nodes:
  sensor: { speed: 0.01 }
  server: { speed: 1, has: [dsp] }

link_defaults: { overhead: 40 B, batch: 100ms }
links:
  - { from: sensor, to: server, bandwidth: 20 kB/s }

sources:
  sensor: { node: sensor, rate: 2000/s }
sinks:
  main: { node: server }

operators:
  shaking: { selectivity: 0.4 }
  resonant: { needs: [dsp] }
