# The input `left` is on a sensor, and the results are wanted on a server. Any other input may be read anywhere.
nodes:
  sensor: { speed: 0.05 }
  server: { speed: 1 }

sources:
  left: { node: sensor, rate: 1/s }
sinks:
  main: { node: server }
