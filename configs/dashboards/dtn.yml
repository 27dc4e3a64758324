secbed: 1
title: Forward-secure DTN
scenario: dtn-ping
panels:
  - {title: Bundles, unit: 1/s, query: "sum by (event) (rate(dtn_bundles_total[$__rate_interval]))", legend: "{{event}}"}
  - {title: Bundles held, unit: count, query: dtn_held_bundles}
  - {title: Punctures in open intervals, unit: count, query: dtn_punctures}
  - {title: Secret key, unit: B, query: dtn_key_bytes}
  - title: CPU time for each delivery
    unit: s
    query: >-
      sum by (node) (rate(dtn_decrypt_seconds_total[$__rate_interval]))
      / sum by (node) (rate(dtn_bundles_total{event="delivered"}[$__rate_interval]) > 0)
  - {title: Store, unit: B, query: dtn_store_bytes}
  - {title: Refused bundles, unit: count, query: "sum by (reason) (dtn_refused_total)", legend: "{{reason}}"}
  - {title: Deleted bundles, unit: count, query: "sum by (reason) (dtn_deleted_total)", legend: "{{reason}}"}
  - {title: Open sessions, unit: count, query: dtn_contacts}
  - {title: Clocks awaiting confirmation, unit: count, query: sum(dtn_clock_jumped), legend: nodes}
