- name: each minute sums both substations, without the meters that draw nothing
  events:
    - { source: north, value: { ts: 2024-05-01T08:00:10Z, meter: 1, watts: 300 } }
    - { source: south, value: { ts: 2024-05-01T08:00:20Z, meter: 2, watts: 500 } }
    - { source: north, value: { ts: 2024-05-01T08:00:30Z, meter: 3, watts: 0 } }
    - { source: south, value: { ts: 2024-05-01T08:01:20Z, meter: 2, watts: 450 } }
  expect:
    main:
      - { readings: 2, total: 800, peak: 500 }
      - { readings: 1, total: 450, peak: 450 }
