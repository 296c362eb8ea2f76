# The messages have times in UTC. The alerts and the days are in the time of Paris, which is an hour ahead in winter.
- name: a door raises an alert only if nobody moves in its room within two minutes
  events:
    - at: 2024-01-15T07:00:00Z
      source: doors
      topic: zigbee2mqtt/hall/door
      value: { last_seen: 2024-01-15T07:00:00Z, contact: false }
    - source: doors
      topic: zigbee2mqtt/garage/door
      value: { last_seen: 2024-01-15T07:00:00Z, contact: false }
    - wait: 1min
    - source: motion
      topic: zigbee2mqtt/hall/motion
      value: { last_seen: 2024-01-15T07:01:00Z, occupancy: true }
    - wait: 3min
  expect:
    alerts:
      - { at: "08:02", room: garage, text: "the door opened, and nobody came in" }

- name: a room that stays well below its valve's setting for half an hour raises an alert
  events:
    - at: 2024-01-15T06:00:00Z
      source: valves
      topic: zigbee2mqtt/hall/valve
      retained: true
      value: { current_heating_setpoint: 20 }
    - wait: 10min
    - source: climate
      topic: zigbee2mqtt/hall/climate
      value: { last_seen: 2024-01-15T06:10:00Z, temperature: 16 }
    - wait: 20min
    - source: climate
      topic: zigbee2mqtt/hall/climate
      value: { last_seen: 2024-01-15T06:30:00Z, temperature: 16.5 }
    - wait: 15min
  expect:
    alerts:
      - { at: "07:40", room: hall, text: it is still 16.5 °C }

- name: energy is added up by the local day
  events:
    - at: 2024-01-15T20:00:00Z
      source: plugs
      topic: zigbee2mqtt/hall/plug
      value: { last_seen: 2024-01-15T20:00:00Z, energy: 100 }
    - wait: 2h
    - source: plugs
      topic: zigbee2mqtt/hall/plug
      value: { last_seen: 2024-01-15T22:00:00Z, energy: 101.5 }
    - wait: 90min # It is then past midnight in Paris.
    - source: plugs
      topic: zigbee2mqtt/hall/plug
      value: { last_seen: 2024-01-15T23:30:00Z, energy: 102 }
  expect:
    energy:
      - { day: 2024-01-15, room: hall, kWh: 1.5 }
      - { day: 2024-01-16, room: hall, kWh: 0.5 }
