# Times Square is in the cell [312, 321], and Grand Central is in [314, 323]. Later trips copy the first with `<<`.
- name: a cell ranks by its takings for each empty taxi
  events:
    # Taxi A takes $10 from Times Square. No cell has both takings and an empty taxi yet.
    - value: &out
        { medallion: A, licence: L, pickup: 2013-01-01T08:00:00Z, dropoff: 2013-01-01T08:05:00Z, secs: 300, miles: 0.6,
          plon: -73.985, plat: 40.758, dlon: -73.977, dlat: 40.752,
          payment: CRD, fare: 8, surcharge: 0, tax: 0, tip: 2, tolls: 0, total: 10 }
    # Taxi B takes $16 the other way, so each cell has one empty taxi.
    - value:
        { <<: *out, medallion: B, pickup: 2013-01-01T08:01:00Z, dropoff: 2013-01-01T08:06:00Z,
          plon: -73.977, plat: 40.752, dlon: -73.985, dlat: 40.758, fare: 14, total: 16 }
    # Taxi C takes $12 from Times Square, whose median is then $11, and is the second to wait at Grand Central.
    - value: { <<: *out, medallion: C, pickup: 2013-01-01T08:02:00Z, dropoff: 2013-01-01T08:07:00Z, fare: 10, total: 12 }
  expect:
    main:
      - { pickup: 2013-01-01T08:00:00Z, dropoff: 2013-01-01T08:05:00Z, top: [] }
      - pickup: 2013-01-01T08:01:00Z
        dropoff: 2013-01-01T08:06:00Z
        top:
          - { cell: [314, 323], empty: 1, profit: 16, profitability: 16 }
          - { cell: [312, 321], empty: 1, profit: 10, profitability: 10 }
      - pickup: 2013-01-01T08:02:00Z
        dropoff: 2013-01-01T08:07:00Z
        top:
          - { cell: [312, 321], empty: 1, profit: 11, profitability: 11 }
          - { cell: [314, 323], empty: 2, profit: 16, profitability: 8 }
