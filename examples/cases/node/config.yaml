action:
  entry: actions/slug.mjs
fixtures: [fixtures/*.json]
assertions_file: checks.json
snapshots: {enabled: true}
