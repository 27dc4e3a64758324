# The sites, links and delays are those of the NDN testbed, as recorded by Mini-NDN
# (github.com/named-data/mini-ndn, topologies/testbed.conf at 587b78f).
secbed: 1
title: Moderated messaging on the NDN testbed, while links fail
description: >-
  Alice at Waseda posts to a moderator at Memphis, and Bob at Basel reads, across the 37 sites of the NDN testbed.
  Then the Pacific link of Alice's path and the Atlantic link of Bob's fail together.
params: {routing: dv, interval: 2s, dead: 6s, strategy: best-route, outage: 8s, settled: 15s, for: 3s, listen: 40s}
sweep: {routing: [static, dv]}
short: {routing: static, outage: 2s, settled: 6s, for: 1s}
route_cost: delay
nodes:
  ucla:
    role: ndn-key-generator
    with: {routing: $routing, dv_interval: $interval, dv_dead_interval: $dead, strategy: $strategy, admits: [waseda, memphis, basel]}
  waseda:
    role: ndn-peer
    with: {routing: $routing, dv_interval: $interval, dv_dead_interval: $dead, strategy: $strategy, authority: ucla, identity: /wonderland/Alice}
  memphis:
    role: ndn-peer
    with: {routing: $routing, dv_interval: $interval, dv_dead_interval: $dead, strategy: $strategy, authority: ucla, identity: /moderators/Government, moderates: [news]}
  basel:
    role: ndn-peer
    with: {routing: $routing, dv_interval: $interval, dv_dead_interval: $dead, strategy: $strategy, authority: ucla, identity: /wonderland/Bob}
  afa: &router {role: ndn-forwarder, with: {routing: $routing, dv_interval: $interval, dv_dead_interval: $dead, strategy: $strategy}}
  anyang: *router
  arizona: *router
  aveiro: *router
  bern: *router
  cnic: *router
  copelabs: *router
  coruna: *router
  csu: *router
  gist: *router
  goettingen: *router
  lacl: *router
  lip6: *router
  michigan: *router
  minho: *router
  msu: *router
  mumbai: *router
  neu: *router
  osaka: *router
  padua: *router
  qub: *router
  savi: *router
  srru: *router
  tno: *router
  tongji: *router
  uaslp: *router
  uclacs: *router
  ufba: *router
  uiuc: *router
  univh2c: *router
  urjc: *router
  uum: *router
  wu: *router
links:
  - {between: [afa, aveiro], delay: 45ms}
  - {between: [afa, bern], delay: 15ms}
  - {between: [afa, copelabs], delay: 36ms}
  - {between: [afa, mumbai], delay: 72ms}
  - {between: [afa, padua], delay: 11ms}
  - {between: [anyang, cnic], delay: 33ms}
  - {between: [anyang, gist], delay: 4ms}
  - {between: [anyang, msu], delay: 70ms}
  - {between: [anyang, osaka], delay: 36ms}
  - {between: [anyang, srru], delay: 13ms}
  - {between: [anyang, tongji], delay: 54ms}
  - {between: [anyang, ucla], delay: 100ms}
  - {between: [anyang, waseda], delay: 22ms}
  - {between: [arizona, csu], delay: 18ms}
  - {between: [arizona, memphis], delay: 17ms}
  - {between: [arizona, osaka], delay: 100ms}
  - {between: [arizona, uaslp], delay: 32ms}
  - {between: [arizona, ucla], delay: 25ms}
  - {between: [arizona, uclacs], delay: 25ms}
  - {between: [arizona, waseda], delay: 75ms}
  - {between: [arizona, wu], delay: 33ms}
  - {between: [aveiro, copelabs], delay: 4ms}
  - {between: [aveiro, minho], delay: 2ms}
  - {between: [aveiro, urjc], delay: 15ms}
  - {between: [aveiro, wu], delay: 75ms}
  - {between: [basel, bern], delay: 2ms}
  - {between: [basel, goettingen], delay: 21ms}
  - {between: [basel, lip6], delay: 18ms}
  - {between: [basel, minho], delay: 23ms}
  - {between: [basel, padua], delay: 9ms}
  - {between: [basel, tno], delay: 38ms}
  - {between: [basel, urjc], delay: 9ms}
  - {between: [bern, lacl], delay: 18ms}
  - {between: [cnic, osaka], delay: 45ms}
  - {between: [cnic, tongji], delay: 18ms}
  - {between: [copelabs, lip6], delay: 21ms}
  - {between: [copelabs, minho], delay: 4ms}
  - {between: [copelabs, padua], delay: 23ms}
  - {between: [copelabs, ufba], delay: 145ms}
  - {between: [copelabs, univh2c], delay: 50ms}
  - {between: [copelabs, urjc], delay: 13ms}
  - {between: [coruna, minho], delay: 27ms}
  - {between: [coruna, urjc], delay: 17ms}
  - {between: [csu, michigan], delay: 15ms}
  - {between: [csu, ucla], delay: 16ms}
  - {between: [csu, uclacs], delay: 16ms}
  - {between: [csu, uiuc], delay: 14ms}
  - {between: [goettingen, osaka], delay: 136ms}
  - {between: [goettingen, padua], delay: 21ms}
  - {between: [goettingen, tno], delay: 38ms}
  - {between: [lacl, lip6], delay: 4ms}
  - {between: [lacl, univh2c], delay: 50ms}
  - {between: [lip6, michigan], delay: 69ms}
  - {between: [lip6, qub], delay: 12ms}
  - {between: [lip6, tno], delay: 38ms}
  - {between: [lip6, urjc], delay: 15ms}
  - {between: [memphis, michigan], delay: 12ms}
  - {between: [memphis, neu], delay: 21ms}
  - {between: [memphis, uaslp], delay: 100ms}
  - {between: [memphis, ufba], delay: 115ms}
  - {between: [memphis, wu], delay: 17ms}
  - {between: [michigan, neu], delay: 14ms}
  - {between: [michigan, savi], delay: 15ms}
  - {between: [michigan, uiuc], delay: 5ms}
  - {between: [minho, padua], delay: 26ms}
  - {between: [minho, urjc], delay: 13ms}
  - {between: [msu, srru], delay: 5ms}
  - {between: [msu, tno], delay: 120ms}
  - {between: [msu, uclacs], delay: 150ms}
  - {between: [msu, uum], delay: 26ms}
  - {between: [mumbai, uum], delay: 88ms}
  - {between: [mumbai, wu], delay: 122ms}
  - {between: [neu, qub], delay: 60ms}
  - {between: [neu, savi], delay: 15ms}
  - {between: [osaka, srru], delay: 13ms}
  - {between: [osaka, tongji], delay: 63ms}
  - {between: [osaka, uum], delay: 100ms}
  - {between: [osaka, waseda], delay: 5ms}
  - {between: [padua, uiuc], delay: 80ms}
  - {between: [padua, univh2c], delay: 50ms}
  - {between: [padua, urjc], delay: 15ms}
  - {between: [qub, tno], delay: 15ms}
  - {between: [qub, wu], delay: 60ms}
  - {between: [srru, uum], delay: 42ms}
  - {between: [tongji, waseda], delay: 98ms}
  - {between: [uaslp, ufba], delay: 100ms}
  - {between: [ucla, uclacs], delay: 1ms}
  - {between: [ucla, wu], delay: 30ms}
  - {between: [uclacs, wu], delay: 30ms}
  - {between: [ufba, univh2c], delay: 125ms}
  - {between: [ufba, wu], delay: 65ms}
  - {between: [uiuc, wu], delay: 9ms}
  - {between: [univh2c, urjc], delay: 52ms}
  - {between: [univh2c, wu], delay: 75ms}
  - {between: [urjc, wu], delay: 86ms}
timeline:
  - {at: 0s, node: basel, do: follow, with: {group: &group /moderators/Government/news, awaiting: last, count: 1, for: $listen}, as: reading}
  - {at: 0s, node: waseda, do: post, with: {group: *group, rate: 4/s, for: 2s}, as: before}
  - {at: 3s, link: [arizona, waseda], set: {state: down}, say: Two ocean links fail}
  - {at: 3s, link: [lip6, michigan], set: {state: down}}
  - {at: 3s, node: waseda, do: post, with: {group: *group, rate: 4/s, for: $outage, timeout: 30s}, as: during}
  - {at: $settled, node: waseda, do: post, with: {group: *group, rate: 4/s, for: $for, timeout: 30s}, as: after}
  - {at: $settled, until: unanswered < 1, within: 60s}
  - {at: $settled, node: waseda, do: post, with: {group: *group, text: last, timeout: 30s}, as: last}
measures:
  unanswered: 4/s * (2s + $outage + $for) - before.sent - during.sent - after.sent
  posted: before.accepted + during.accepted + after.accepted + last.accepted
  traffic: sum(*.sent_bytes)
figures:
  - {name: receipts, kind: bars, x: routing, y: [before.rtt_p50, during.rtt_p50, after.rtt_p50], ylabel: Time to the receipt, labels: {before.rtt_p50: Before, during.rtt_p50: As links fail, after.rtt_p50: Afterwards}}
  - {name: delivery, x: time, y: reading.latency, by: routing, every: 1s, ylabel: From Alice to Bob}
tables:
  - {name: testbed, title: Messages across the failures, measures: [posted, reading.delivered, reading.latency_p50, after.rtt_p50, traffic]}
expect:
  - before.loss == 0%
  - during.loss == 0%
  - after.loss == 0%
  - {that: reading.delivered == posted, say: Bob reads every message}
  - {that: waseda.route_changes > 0, when: {routing: dv}}
