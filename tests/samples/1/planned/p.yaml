require: { minimise: bandwidth }
nodes: { north: {}, south: {}, cloud: {} }
sources:
  a: { node: north, rate: 1000/s, uri: "a.jsonl?follow=true" }
  b: { node: south, rate: 1000/s, uri: "b.jsonl?follow=true" }
sinks: { main: { node: cloud, uri: out.jsonl } }
