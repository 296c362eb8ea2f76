sources:
  rows: { uri: "in.jsonl?follow=true" }
sinks:
  totals: { uri: totals.jsonl }
  spread: { uri: spread.jsonl }
