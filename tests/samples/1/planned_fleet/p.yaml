require: { minimise: bandwidth }
nodes: { dev: {fleet: 3, speed: 0.1}, cloud: {} }
links: [ {from: dev, to: cloud} ]
sources:
  r: { node: dev, rate: 100/s, uri: "../data/${SIO_INSTANCE}.csv" }
sinks:
  main: { node: cloud }
