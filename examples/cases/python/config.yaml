action:
  entry: actions/score.py
fixtures: [fixtures/large_order.json, fixtures/regular.json]
env: {REGION: eu}
repeat: 2
assertions:
  outputFields.score: {gt: 10, lt: 100}
  outputFields.tags[0]: {regex: "^vip"}
  outputFields.region: {eq: eu}
budgets: {duration_ms: 10000, memory_mb: 128}
snapshots: {enabled: true, ignore: [outputFields.created_at]}
