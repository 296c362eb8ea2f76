sources:
  rows: { uri: in.jsonl }
sinks:
  inTable: { uri: "sqlite://plant.db?table=t" }
  inFiles: { uri: "out/{id}.csv.gz" }
