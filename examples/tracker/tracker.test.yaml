# A thousandth of a degree of latitude is 111.19492664 m. The end of the input closes the window before it has 60 legs.
- name: the legs give a distance and a top speed, and drifting while parked does not count
  tolerance: 0.01
  events:
    - value: { ts: 2024-05-01T08:00:00Z, lat: 55.000, lon: -1.6 }
    - value: { ts: 2024-05-01T08:00:10Z, lat: 55.001, lon: -1.6 }
    - value: { ts: 2024-05-01T08:00:15Z, lat: 55.002, lon: -1.6 } # This leg is the faster, at 5 s.
    - value: { ts: 2024-05-01T08:00:20Z, lat: 55.002001, lon: -1.6 } # This one is only 11 cm.
  expect:
    main:
      - { metres: 222.39, topSpeed: 22.24 }
