sources:
  rows: { uri: "in.jsonl?follow=true" }
sinks:
  main: { uri: out.jsonl }
