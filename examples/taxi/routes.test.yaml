# Times Square is in the cell [156, 161], and Grand Central is in [157, 162]. Later trips copy the first with `<<`.
- name: routes rank by their trips in the last 30 minutes, and a tie goes to the later trip
  events:
    - value: &out
        { medallion: A, licence: L, pickup: 2013-01-01T08:00:00Z, dropoff: 2013-01-01T08:05:00Z, secs: 300, miles: 0.6,
          plon: -73.985, plat: 40.758, dlon: -73.977, dlat: 40.752,
          payment: CRD, fare: 8, surcharge: 0, tax: 0, tip: 2, tolls: 0, total: 10 }
    - value: &back
        { <<: *out, pickup: 2013-01-01T08:05:00Z, dropoff: 2013-01-01T08:10:00Z,
          plon: -73.977, plat: 40.752, dlon: -73.985, dlat: 40.758 }
    # This trip leaves the ranking as it is, so it gives no row.
    - value: { <<: *back, medallion: B, pickup: 2013-01-01T08:10:00Z, dropoff: 2013-01-01T08:15:00Z }
    # By now the other trips are too old to count.
    - value: { <<: *out, pickup: 2013-01-01T08:55:00Z, dropoff: 2013-01-01T09:00:00Z }
  expect:
    main:
      - pickup: 2013-01-01T08:00:00Z
        dropoff: 2013-01-01T08:05:00Z
        top:
          - [[156, 161], [157, 162]]
      - pickup: 2013-01-01T08:05:00Z
        dropoff: 2013-01-01T08:10:00Z
        top:
          - [[157, 162], [156, 161]]
          - [[156, 161], [157, 162]]
      - pickup: 2013-01-01T08:55:00Z
        dropoff: 2013-01-01T09:00:00Z
        top:
          - [[156, 161], [157, 162]]
