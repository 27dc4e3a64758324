secbed: 1
title: CCVPN
scenario: ccvpn
panels:
  - title: Objects delivered through the tunnels
    unit: 1/s
    query: sum by (node) (rate(ccvpn_events_total{event="content_decrypted"}[$__rate_interval]))
  - title: The four algorithms
    unit: 1/s
    query: sum by (event) (rate(ccvpn_events_total{event=~"interest_.*|content_.*"}[$__rate_interval]))
    legend: "{{event}}"
  - title: Drops, by reason
    unit: 1/s
    query: sum by (reason) (rate(ccvpn_drops_total[$__rate_interval]))
    legend: "{{reason}}"
  - title: Public-key operations for requests from outside
    unit: 1/s
    query: rate(ccvpn_public_key_operations_total[$__rate_interval])
  - title: Puzzles demanded and sessions started
    unit: 1/s
    query: sum by (node, event) (rate(ccvpn_events_total{event=~"challenge|session_started"}[$__rate_interval]))
    legend: "{{node}}: {{event}}"
  - {title: Tunnels that are down, unit: count, query: ccvpn_tunnels_down}
  - {title: Sessions granted, unit: count, query: ccvpn_sessions}
  - {title: Interests waiting in the gateways, unit: count, query: ccvpn_pending_interests}
  - title: Caching and aggregation inside the domains
    unit: 1/s
    query: sum by (node, outcome) (rate(forwarder_interests_total{outcome=~"cache_.*|aggregated",role="ccvpn-router"}[$__rate_interval]))
    legend: "{{node}}: {{outcome}}"
