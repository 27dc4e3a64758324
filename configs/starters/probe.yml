secbed: 1
reach: link
exchange:
  - {at: "{start}", node: "{source}", do: ping, with: {to: "{target}", rate: "{often}", for: "{second}"}, as: first}
expect: [first.answered > 0]
