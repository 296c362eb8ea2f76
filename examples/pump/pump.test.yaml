# The harmonics' gains add up to 91 at 930 rpm, and to 30 at 3,000 rpm. A sum above 60 is a resonance.
- name: an alarm needs both hard shaking and a resonant speed
  events:
    - value: { ts: 2024-05-01T08:00:00Z, rpm: 930, shake: 2, oil: 60, casing: 40 }
    - value: { ts: 2024-05-01T08:00:01Z, rpm: 3000, shake: 7.5, oil: 60, casing: 40 }
    - value: { ts: 2024-05-01T08:00:02Z, rpm: 930, shake: 7.5, oil: 60, casing: 40 }
  expect:
    main:
      - { ts: 2024-05-01T08:00:02Z, rpm: 930, shake: 7.5 }
