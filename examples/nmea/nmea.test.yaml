- name: GGA and RMC sentences become positions in degrees
  events:
    - value: "$GPGGA,080005.00,3351.0000,S,15112.0000,E,2,11,0.7,3.0,M,22.1,M,,*78"
    - value: "$GNRMC,080001.00,A,5458.2300,N,00136.5700,W,12.5,30.0,010524,,,A*57"
  expect:
    positions:
      - { kind: GGA, utc: "080005.00", lat: -33.85, lon: 151.2, metres: 3, knots: null }
      - { kind: RMC, utc: "080001.00", lat: 54.9705, lon: -1.6095, metres: null, knots: 12.5 }
    bad: []

- name: damaged sentences go to the second output, with the reason
  events:
    - value: "6.0,M,49.5,M,,*4C"
    - value: "$GPGGA,080003.00,5458.2900,N*00"
    - value: "$GPGGA,080003.00,5458.2900,N*38"
  expect:
    positions: []
    bad:
      - { reason: not a whole sentence, line: "6.0,M,49.5,M,,*4C" }
      - { reason: wrong checksum, line: "$GPGGA,080003.00,5458.2900,N*00" }
      - { reason: too few fields, line: "$GPGGA,080003.00,5458.2900,N*38" }

- name: sentences with no fix, and those of other kinds, are passed over
  events:
    - value: "$GPGGA,075958.00,,,,,0,00,99.9,,,,,,*59"
    - value: "$GPGSA,A,3,04,05,09,12,,,,,,,,,2.5,0.9,2.1*34"
  expect:
    positions: []
    bad: []
