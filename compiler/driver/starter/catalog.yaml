# The machines, and where the data is. `sio plan` decides what runs on each.
nodes:
  gateway: { speed: 0.1, cost: 0 }   # For a Raspberry Pi, add `target: aarch64`.
  server: { cost: 1 }                # On another machine, add `address: "server.example:7100"`.

links:
  - { from: gateway, to: server, bandwidth: 1 kB/s }

sources:
  readings: { node: gateway, uri: readings.csv, rate: 100/s }   # Or `uri: mqtt://localhost/freezers/+`.

sinks:
  main: { node: server, uri: "-" }

# `sio profile` measures these.
operators:
  tooWarm: { selectivity: 0.05 }
