nodes: { near: {}, far: {} }
links: [ { from: near, to: far, transport: tls, spool: 1 MB } ]
sources: { numbers: { node: near } }
sinks: { main: { node: far } }
operators: { total: { node: near } }
