# The watch is a Cortex-M0 with no operating system, as on a micro:bit, and reaches the phone by a UART.
nodes:
  watch: { target: cortex-m0, clock: 16 MHz, memory: 16 KiB, flash: 16 kB }
  phone: {}

links:
  - { from: watch, to: phone, bandwidth: 11 kB/s }

sources:
  wrist: { node: watch, rate: 50/s }
sinks:
  main: { node: phone }

operators:
  vibrationModuleActive: { selectivity: 0.9 }
  thresholdCheck: { selectivity: 0.04 }
