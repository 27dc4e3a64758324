secbed: 1
reach: journey
with: {interval: "{wait}"}
exchange:
  - {at: 0s, node: "{nodes}", do: follow}
  - at: "{start}"
    node: "{source}"
    do: send
    with: {to: "{target}", rate: "{often}", for: "{second}", lifetime: "{wait}"}
    as: first
  - {at: "{start}", node: "{target}", do: collect, with: {bundles: 10, for: "{wait}"}, as: inbox}
expect: [inbox.delivery_ratio == 100%]
