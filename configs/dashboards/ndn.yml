secbed: 1
title: NDN
scenario: ndn-moderation
panels:
  - title: Round trip through the moderator, median
    unit: s
    query: histogram_quantile(0.5, sum by (node, le) (rate(secbed_moderation_rtt_seconds_bucket[$__rate_interval]))) > 0
  - title: Verified messages received
    unit: 1/s
    query: sum by (node) (rate(secbed_moderation_delivered_total[$__rate_interval]))
  - title: Packets moderated
    unit: 1/s
    query: sum by (node) (rate(secbed_moderation_accepted_total[$__rate_interval]))
  - title: Refused, by reason
    unit: 1/s
    query: sum by (node, reason) (rate(secbed_moderation_refused_total[$__rate_interval]) and secbed_moderation_refused_total > 0)
    legend: "{{node}}: {{reason}}"
  - title: Bytes of a packet besides the message
    unit: B
    query: secbed_moderation_overhead_bytes
    legend: "{{node}} as {{signer}}"
  - title: Packets verified together
    unit: number
    query: rate(secbed_moderation_batch_size_sum[$__rate_interval]) / (rate(secbed_moderation_batch_size_count[$__rate_interval]) > 0)
  - title: Messages held for approval
    unit: count
    query: secbed_moderation_held_messages
  - title: Interests, by what the forwarders did
    unit: 1/s
    query: sum by (outcome) (rate(forwarder_interests_total[$__rate_interval]))
    legend: "{{outcome}}"
  - title: Interests waiting in the forwarders
    unit: count
    query: forwarder_table_entries{table="pit"}
