- name: a warm minute is reported with its mean, and so is the recovery
  events:
    - value: { freezer: dairy, celsius: -10 }
    - value: { freezer: dairy, celsius: -8 }
    - value: { freezer: fish, celsius: -20 }
    - wait: 1min
    - value: { freezer: dairy, celsius: -7 } # It is still warm, which is not reported again.
    - wait: 1min
    - value: { freezer: dairy, celsius: -18 }
    - wait: 1min
  expect:
    alarms:
      - { freezer: dairy, change: { Warm: [-9] } }
      - { freezer: dairy, change: Recovered }

- name: the parameter moves the limit
  set: { limit: -25 }
  events:
    - value: { freezer: fish, celsius: -20 }
    - wait: 1min
  expect:
    alarms:
      - { freezer: fish, change: { Warm: [-20] } }
