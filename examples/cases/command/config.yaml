action:
  command: python3 -m json.tool --sort-keys --compact
fixtures: [fixtures/unsorted.json]
assertions:
  code: {eq: 0}
  stdout: {regex: '^\{"apples"'}
  stderr: {eq: ""}
  json.pears: {contains: conference}
snapshots: {enabled: true}
