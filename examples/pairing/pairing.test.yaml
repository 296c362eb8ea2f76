- name: each room's two messages are paired, in either order
  events:
    - value: { ts: 2024-05-01T08:00:00Z, room: kitchen, quantity: temp, value: 20 }
    - value: { ts: 2024-05-01T08:00:01Z, room: cellar, quantity: humidity, value: 100 }
    - value: { ts: 2024-05-01T08:00:02Z, room: kitchen, quantity: humidity, value: 50 }
    - value: { ts: 2024-05-01T08:00:03Z, room: cellar, quantity: temp, value: 10 }
  expect:
    main:
      - { ts: 2024-05-01T08:00:02Z, room: kitchen, temp: 20, humidity: 50, dewPoint: 9.3 }
      - { ts: 2024-05-01T08:00:03Z, room: cellar, temp: 10, humidity: 100, dewPoint: 10 }

- name: a temperature whose partner is lost is not paired with a later humidity
  events:
    - value: { ts: 2024-05-01T08:00:00Z, room: kitchen, quantity: temp, value: 25 }
    - value: { ts: 2024-05-01T08:01:00Z, room: kitchen, quantity: humidity, value: 50 }
    - value: { ts: 2024-05-01T08:01:01Z, room: kitchen, quantity: temp, value: 20 }
  expect:
    main:
      - { ts: 2024-05-01T08:01:01Z, room: kitchen, temp: 20, humidity: 50, dewPoint: 9.3 }
