- name: the other devices' heartbeats show that one has been silent for a minute
  events:
    - value: { ts: 2024-05-01T08:00:00Z, device: shed, battery: 12 }
    - value: { ts: 2024-05-01T08:00:30Z, device: gate, battery: 80 }
    - value: { ts: 2024-05-01T08:01:10Z, device: gate, battery: 79 }
  expect:
    main:
      - { device: shed, lastSeen: 2024-05-01T08:00:00Z, battery: 12 }

- name: on a live source, a device is named even if all are silent
  events:
    - { at: 2024-05-01T08:00:00Z, value: { ts: 2024-05-01T08:00:00Z, device: pond, battery: 5 } }
    - wait: 75s # The deadline fires about 10 s late, in case a heartbeat is still on its way.
  expect:
    main:
      - { device: pond, lastSeen: 2024-05-01T08:00:00Z, battery: 5 }
