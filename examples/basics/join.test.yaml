- name: values are paired by position, until the shorter input ends
  events:
    - { source: left, value: { n: 2 } }
    - { source: left, value: { n: 4 } }
    - { source: left, value: { n: 6 } }
    - { source: right, value: { n: 3 } }
    - { source: right, value: { n: 6 } }
  expect:
    main:
      - [2, 3]
      - [4, 6]
