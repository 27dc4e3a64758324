# Check it with `secbed check FILE`, and play it with `secbed run FILE --out DIR --repeat 3`.
secbed: 1
title: My experiment
params: {delay: 20ms}
sweep: {delay: [5ms, 20ms, 50ms]}
nodes:
  # `secbed list` shows the roles. A node may have its own `image` and `command` instead.
  client: {role: probe}
  server: {role: probe}
links:
  - {between: [client, server], rate: 10mbit, delay: $delay}
timeline:
  - {at: 0s, node: client, do: ping, with: {to: server, rate: 50/s, for: 2s}, as: ping}
  - {at: 2s, node: client, do: send, with: {to: server, for: 3s}, as: bulk}
expect:
  - ping.loss == 0%
  - bulk.goodput > 1mbit
