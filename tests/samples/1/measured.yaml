# Measured by `sio profile`. The machine that it ran on has speed 1.
version: 1
link_defaults: { effort: 1.61 }
sources:
  numbers: { service: 24ns, size: 2.94 B }
operators:
  total: { service: 0.5ns, size: 3.86 B }
sinks:
  main: { service: 44ns }
