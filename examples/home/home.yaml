# One small board, beside the broker that Zigbee2MQTT publishes to.
nodes:
  hub: { speed: 0.2 }

sources:
  doors: { uri: "mqtt://localhost/zigbee2mqtt/+/door", rate: 0.01/s }
  motion: { uri: "mqtt://localhost/zigbee2mqtt/+/motion", rate: 0.1/s }
  climate: { uri: "mqtt://localhost/zigbee2mqtt/+/climate", rate: 0.02/s }
  valves: { uri: "mqtt://localhost/zigbee2mqtt/+/valve", rate: 0.01/s }
  plugs: { uri: "mqtt://localhost/zigbee2mqtt/+/plug", rate: 0.1/s }
sinks:
  alerts: { uri: "mqtt://localhost/home/alerts" }
  energy: { uri: energy.csv }

operators:
  openings: { keys: 10 }
  "byKey#1": { keys: 10 } # That of the streamLookup.
  days: { keys: 10 }
