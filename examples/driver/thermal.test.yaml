- name: the lamp is switched only when the temperature crosses 70 degrees
  events:
    - value: { celsius: 60 }
    - value: { celsius: 68 }
    - value: { celsius: 71.5 }
    - value: { celsius: 75 }
    - value: { celsius: 69 }
  expect:
    lamp: [false, true, false]

- name: the parameter moves the limit
  set: { too_hot: 65 }
  events:
    - value: { celsius: 60 }
    - value: { celsius: 68 }
  expect:
    lamp: [false, true]
