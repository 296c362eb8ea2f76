- name: each fall through 1.25 g is a step, and steps are counted for each 10 s
  events:
    - value: { ts: 2024-05-01T08:00:01Z, x: 0, y: 0, z: 1500, vibe: 0 }
    - value: { ts: 2024-05-01T08:00:02Z, x: 0, y: 0, z: 1000, vibe: 0 }
    - value: { ts: 2024-05-01T08:00:03Z, x: 900, y: 0, z: 1200, vibe: 0 } # The axes make 1.5 g together.
    - value: { ts: 2024-05-01T08:00:04Z, x: 0, y: 0, z: 1000, vibe: 0 }
    - value: { ts: 2024-05-01T08:00:11Z, x: 0, y: 0, z: 1500, vibe: 0 }
    - value: { ts: 2024-05-01T08:00:12Z, x: 0, y: 0, z: 1000, vibe: 0 }
  expect:
    main: [2, 1]

- name: the watch's own vibration is not a step
  events:
    - value: { ts: 2024-05-01T08:00:01Z, x: 0, y: 0, z: 1500, vibe: 1 }
    - value: { ts: 2024-05-01T08:00:02Z, x: 0, y: 0, z: 1000, vibe: 0 }
  expect:
    main: []
