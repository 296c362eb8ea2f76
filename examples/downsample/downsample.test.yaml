- name: each thermometer has a row for each minute
  events:
    - value: { ts: 2024-05-01T08:00:10Z, device: attic, temp: 20 }
    - value: { ts: 2024-05-01T08:00:20Z, device: cellar, temp: 11 }
    - value: { ts: 2024-05-01T08:00:40Z, device: attic, temp: 23 }
    - value: { ts: 2024-05-01T08:01:10Z, device: attic, temp: 24 }
  expect:
    main:
      - { minute: 2024-05-01T08:00:00Z, device: attic, count: 2, low: 20, mean: 21.5, high: 23 }
      - { minute: 2024-05-01T08:00:00Z, device: cellar, count: 1, low: 11, mean: 11, high: 11 }
      - { minute: 2024-05-01T08:01:00Z, device: attic, count: 1, low: 24, mean: 24, high: 24 }

- name: a reading that is 4 s out of order counts in its own minute, and one that is 12 s is dropped
  may_reject: true
  events:
    - value: { ts: 2024-05-01T08:01:02Z, device: attic, temp: 24 }
    - value: { ts: 2024-05-01T08:00:58Z, device: attic, temp: 22 }
    - value: { ts: 2024-05-01T08:00:50Z, device: attic, temp: 99 }
  expect:
    main:
      - { minute: 2024-05-01T08:00:00Z, device: attic, count: 1, low: 22, mean: 22, high: 22 }
      - { minute: 2024-05-01T08:01:00Z, device: attic, count: 1, low: 24, mean: 24, high: 24 }
