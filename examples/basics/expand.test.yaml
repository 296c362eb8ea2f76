- name: a message gives one event for each of its hashtags
  events:
    - value: { text: "no tags here" }
    - value: { text: "rain in #leeds" }
    - value: { text: "#sun in #york" }
  expect:
    main: ["#leeds", "#sun", "#york"]
