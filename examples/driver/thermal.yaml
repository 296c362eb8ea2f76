foreign:
  files: [thermal.c]

sources:
  thermometer: { uri: "driver://thermometer//sys/class/thermal/thermal_zone0/temp", every: 500ms }
sinks:
  lamp: { uri: "driver://lamp//sys/class/leds/ACT/brightness" }
