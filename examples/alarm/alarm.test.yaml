- name: five warm minutes raise one alarm, and a cold reading clears it
  events:
    - value: { ts: 2024-05-01T08:00:00Z, freezer: dairy, temp: -12 }
    - value: { ts: 2024-05-01T08:02:00Z, freezer: fish, temp: -20 }
    - value: { ts: 2024-05-01T08:05:00Z, freezer: dairy, temp: -10 }
    - value: { ts: 2024-05-01T08:06:00Z, freezer: dairy, temp: -9 }
    - value: { ts: 2024-05-01T08:08:00Z, freezer: dairy, temp: -18 }
  expect:
    main:
      - { ts: 2024-05-01T08:05:00Z, freezer: dairy, alarm: raised }
      - { ts: 2024-05-01T08:08:00Z, freezer: dairy, alarm: cleared }

- name: a door that is opened twice raises no alarm
  events:
    - value: { ts: 2024-05-01T08:00:00Z, freezer: fish, temp: -12 }
    - value: { ts: 2024-05-01T08:01:00Z, freezer: fish, temp: -18 }
    - value: { ts: 2024-05-01T08:06:00Z, freezer: fish, temp: -12 }
  expect:
    main: []
