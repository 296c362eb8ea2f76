# A battery-powered tracker with no FPU. Only the tracker's energy matters, so only it has figures for that.
require:
  minimise: energy

nodes:
  tracker: { speed: 0.001, fpu: false, power: 50 mW, energy_per_byte: 1 uJ }
  phone: { speed: 0.3 }

link_defaults: { overhead: 20 B, batch: 10s }
links:
  - { from: tracker, to: phone }

sources:
  gps: { node: tracker, rate: 1/s }
sinks:
  main: { node: phone }
