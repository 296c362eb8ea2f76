sources:
  log: { uri: "in.jsonl?follow=true" }
  pipe: { uri: "pipe?follow=true" }
sinks:
  outer: { uri: outer.jsonl }
  inner: { uri: inner.jsonl }
  silent: { uri: silent.jsonl }
  merged: { uri: merged.csv }
