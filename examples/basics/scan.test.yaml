- name: each number gives the total so far
  events:
    - value: { n: 2 }
    - value: { n: 4 }
    - value: { n: 6 }
  expect:
    main: [2, 6, 12]
