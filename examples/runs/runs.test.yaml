- name: a pause of less than 30 s is part of the run
  events:
    - value: { ts: 2024-05-01T08:00:00Z, machine: lathe, watts: 800 }
    - value: { ts: 2024-05-01T08:00:01Z, machine: lathe, watts: 40 }
    - value: { ts: 2024-05-01T08:00:20Z, machine: lathe, watts: 900 }
  expect:
    main:
      - { machine: lathe, start: 2024-05-01T08:00:00Z, seconds: 21, joules: 1700, peak: 900 }

- name: a longer pause makes two runs
  events:
    - value: { ts: 2024-05-01T08:00:00Z, machine: press, watts: 2000 }
    - value: { ts: 2024-05-01T08:00:01Z, machine: press, watts: 3000 }
    - value: { ts: 2024-05-01T08:00:20Z, machine: press, watts: 40 }
    - value: { ts: 2024-05-01T08:00:40Z, machine: press, watts: 2500 }
  expect:
    main:
      - { machine: press, start: 2024-05-01T08:00:00Z, seconds: 2, joules: 5000, peak: 3000 }
      - { machine: press, start: 2024-05-01T08:00:40Z, seconds: 1, joules: 2500, peak: 2500 }
