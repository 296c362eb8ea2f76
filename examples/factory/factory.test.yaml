- name: each machine has a row for each minute
  events:
    - { topic: factory/lathe/temp, value: { at: 2024-05-01T08:00:00Z, machine: lathe, temp: 40 } }
    - { topic: factory/press/temp, value: { at: 2024-05-01T08:00:10Z, machine: press, temp: 70 } }
    - { topic: factory/press/temp, value: { at: 2024-05-01T08:00:40Z, machine: press, temp: 73 } }
    - { topic: factory/press/temp, value: { at: 2024-05-01T08:01:10Z, machine: press, temp: 75 } }
  expect:
    minutes:
      - { minute: 2024-05-01T08:00:00Z, machine: lathe, count: 1, average: 40, highest: 40 }
      - { minute: 2024-05-01T08:00:00Z, machine: press, count: 2, average: 71.5, highest: 73 }
      - { minute: 2024-05-01T08:01:00Z, machine: press, count: 1, average: 75, highest: 75 }
    alarms: []

- name: there is one alarm each time that a machine passes 80 degrees
  events:
    - { topic: factory/press/temp, value: { at: 2024-05-01T08:00:00Z, machine: press, temp: 81 } }
    - { topic: factory/press/temp, value: { at: 2024-05-01T08:00:10Z, machine: press, temp: 85 } }
    - { topic: factory/press/temp, value: { at: 2024-05-01T08:00:20Z, machine: press, temp: 80 } }
    - { topic: factory/press/temp, value: { at: 2024-05-01T08:00:30Z, machine: press, temp: 82 } }
  expect:
    alarms:
      - { at: 2024-05-01T08:00:00Z, machine: press, temp: 81 }
      - { at: 2024-05-01T08:00:30Z, machine: press, temp: 82 }
