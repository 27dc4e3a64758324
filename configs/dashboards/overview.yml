secbed: 1
title: Overview
scenario: slow-link
panels:
  - title: Traffic sent
    unit: bit/s
    query: 8 * rate(secbed_node_bytes_total{direction="sent"}[$__rate_interval])
  - title: Traffic received
    unit: bit/s
    query: 8 * rate(secbed_node_bytes_total{direction="received"}[$__rate_interval])
  - title: CPU, as a share of one core
    unit: ratio
    query: rate(secbed_node_cpu_seconds_total[$__rate_interval])
  - title: Memory
    unit: B
    query: secbed_node_memory_bytes
  - title: Open links
    unit: count
    query: sum by (node) (secbed_link_open)
  - title: Packets dropped by links
    unit: 1/s
    query: sum by (reason) (rate(secbed_link_dropped_total[$__rate_interval]))
    legend: "{{reason}}"
