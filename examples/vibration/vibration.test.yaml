# Eight samples give a spectrum with a bin every 250 Hz. A wave of 1 g has an RMS near 0.71 and a power near 0.5, of which
# the Hann window spreads a sixth into the bin at 1,000 Hz, above the last band.
- name: a bearing that rings at 750 Hz shows in the highest band
  tolerance: 0.001
  events:
    - value: { ts: 2024-05-01T08:00:00.0000Z, machine: pump, g: 0 }
    - value: { ts: 2024-05-01T08:00:00.0005Z, machine: pump, g: 0.7 }
    - value: { ts: 2024-05-01T08:00:00.0010Z, machine: pump, g: -1 }
    - value: { ts: 2024-05-01T08:00:00.0015Z, machine: pump, g: 0.7 }
    - value: { ts: 2024-05-01T08:00:00.0020Z, machine: pump, g: 0 }
    - value: { ts: 2024-05-01T08:00:00.0025Z, machine: pump, g: -0.7 }
    - value: { ts: 2024-05-01T08:00:00.0030Z, machine: pump, g: 1 }
    - value: { ts: 2024-05-01T08:00:00.0035Z, machine: pump, g: -0.7 }
  expect:
    main:
      - until: 2024-05-01T08:00:00.499999999Z
        machine: pump
        figures:
          rms: 0.704
          crest: 1.427
          dominantHz: 750
          shaft: 0
          gears: 0
          bearings: 0.412
