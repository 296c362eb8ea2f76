# A Raspberry Pi with a 64-bit system. Each ${NAME} is given when the node is installed.
nodes:
  gateway: { target: aarch64 }

sources:
  readings:
    uri: "mqtts://${BROKER}/factory/+/temp"
    ca_file: "${AUTHORITY}"
    will_topic: factory/gateway
    idle: 30s
    rate: 20/s

sinks:
  minutes:
    uri: "postgres://gateway:${PASSWORD}@${DATABASE}"
    ca_file: "${AUTHORITY}"
    table: minutes
  alarms:
    uri: "https://${WEBHOOK}"
    ca_file: "${AUTHORITY}"
    headers: { Authorization: "Bearer ${TOKEN}" }
