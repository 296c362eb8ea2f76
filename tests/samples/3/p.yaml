nodes: { edge: {}, hub: {} }
links: [ { from: edge, to: hub, spool: 1 MB } ]
sources: { r: { node: edge, uri: "in.jsonl?follow=true" } }
sinks: { trends: { node: hub }, minutes: { node: hub } }
operators: { byKey: { node: edge }, window: { node: hub }, totals: { node: hub } }
