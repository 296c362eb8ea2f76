- name: rows come out in order of time, not of arrival
  events:
    - { source: left, value: { ts: 2024-05-01T08:00:02Z, n: 2 } }
    - { source: left, value: { ts: 2024-05-01T08:00:04Z, n: 4 } }
    - { source: right, value: { ts: 2024-05-01T08:00:03Z, n: 3 } }
    - { source: right, value: { ts: 2024-05-01T08:00:09Z, n: 9 } }
  expect:
    main: [2, 3, 4, 9]
