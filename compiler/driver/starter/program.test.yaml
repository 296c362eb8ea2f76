# `sio test` runs these. After an edit, `sio test --update` makes them expect the new output.
- name: only the warm readings of each minute are summed up
  events:
    - value: { ts: 2024-03-01T09:00:00Z, freezer: kitchen, temp: -18.0 }
    - value: { ts: 2024-03-01T09:00:20Z, freezer: kitchen, temp: -12.5 }
    - value: { ts: 2024-03-01T09:00:40Z, freezer: kitchen, temp: -14.0 }
  expect:
    main:
      - { minute: 2024-03-01T09:00:00Z, freezer: kitchen, readings: 2, warmest: -12.5 }

- name: the limit can be set
  set: { limit: -10 }
  events:
    - value: { ts: 2024-03-01T09:00:20Z, freezer: kitchen, temp: -12.5 }
  expect:
    main: []
