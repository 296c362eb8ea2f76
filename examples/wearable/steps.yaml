# A slow watch on a thin link. Sending each sample takes too much bandwidth, and doing all the work before the window
# takes too much of the watch. Only a program with the window moved earlier fits.
require:
  max_utilisation: 90%

nodes:
  watch: { speed: 0.02 }
  phone: { speed: 1 }

links:
  - { from: watch, to: phone, bandwidth: 1 kB/s, overhead: 60 B, batch: 0ms }

sources:
  wrist: { node: watch, rate: 50/s }
sinks:
  main: { node: phone }

operators:
  vibrationModuleActive: { selectivity: 0.9, service: 40us }
  euclideanDistance: { service: 100us }
  intSqrt: { service: 300us }
  thresholdCheck: { selectivity: 0.04, service: 100us }
