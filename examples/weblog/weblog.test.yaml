- name: failures are counted by page for each ten seconds, whatever the case or the query
  events:
    - value: { ts: 2024-05-01T08:00:01Z, path: /cart, status: 500, agent: curl }
    - value: { ts: 2024-05-01T08:00:02Z, path: /login, status: 403, agent: curl }
    - value: { ts: 2024-05-01T08:00:03Z, path: "/Login?user=ann", status: 403, agent: curl }
    - value: { ts: 2024-05-01T08:00:04Z, path: /home, status: 200, agent: curl }
    - value: { ts: 2024-05-01T08:00:11Z, path: /cart, status: 404, agent: curl }
  expect:
    main:
      - [[/login, 2], [/cart, 1]]
      - [[/cart, 1]]
