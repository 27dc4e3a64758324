secbed: 1
reach: path
with: {identity: "/nodes/{node}", authority: authority, moderates: [news]}
nodes:
  authority: {role: ndn-key-generator, with: {admits: "{nodes}"}}
links:
  - {between: [authority, "{centre}"]}
exchange:
  - at: "{start}"
    node: "{source}"
    do: post
    with: {group: "/nodes/{target}/news", rate: "{often}", for: "{second}", timeout: 30s}
    as: first
expect: [first.sent > 0, first.accepted == first.sent]
