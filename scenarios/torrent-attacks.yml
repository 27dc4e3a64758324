secbed: 1
title: Attackers that signatures do not stop
description: >
  Three equal swarms download side by side. One is left alone, and one is attacked. The third is the control: it is
  attacked in the same way, and its peers verify all data but lack the defences against that attack. Each attacker is a host with eight
  identities and ten times a peer's uplink. A peer that has not finished by its limit counts as having taken that long.
params: {attack: stall, peers: 6, attackers: 2, size: 1536KiB, block: 32KiB, generation: 16, uplink: 200kB/s,
         attacker_uplink: 2MB/s, limit: 90s, control_limit: 22s}
sweep:
  attack: [stall, drip, lie, barter, replay, return]
short: {attack: return, peers: 1, attackers: 1, size: 512KiB, block: 16KiB, uplink: 120kB/s, control_limit: 60s}
nodes:
  tracker: &tracker {role: torrent-tracker, uplink: 100mbit, with: {size: $size, block: $block, generation: $generation}}
  origin: {role: torrent-secure, uplink: $uplink, with: {holds: $size}}
  peer: {role: torrent-secure, count: $peers, uplink: $uplink}
  attacker: {role: torrent-attacker, count: $attackers, uplink: $attacker_uplink}

  calm-tracker: *tracker
  calm-origin: {role: torrent-secure, uplink: $uplink, with: {tracker: calm-tracker, holds: $size}}
  calm-peer: {role: torrent-secure, count: $peers, uplink: $uplink, with: {tracker: calm-tracker}}

  control-tracker: *tracker
  control-origin: {role: torrent-secure, uplink: $uplink, with: {tracker: control-tracker, open_to: $attack, holds: $size}}
  control-peer: {role: torrent-secure, count: $peers, uplink: $uplink, with: {tracker: control-tracker, open_to: $attack}}
  control-attacker: {role: torrent-attacker, count: $attackers, uplink: $attacker_uplink, with: {tracker: control-tracker}}
links:
  # Deep enough for TCP to lose nothing, as in a modem.
  - {mesh: [tracker, origin, peer, attacker], queue: 256kB}
  - {mesh: [calm-tracker, calm-origin, calm-peer], queue: 256kB}
  - {mesh: [control-tracker, control-origin, control-peer, control-attacker], queue: 256kB}
timeline:
  - {at: 0s, node: [origin, calm-origin, control-origin], do: seed}
  - {at: 1s, node: attacker, do: attack, with: {attack: $attack, origin: origin, victims: peer, for: $limit}, as: harm}
  - {at: 1s, node: control-attacker, do: attack, as: control_harm,
     with: {attack: $attack, origin: control-origin, victims: control-peer, for: $control_limit}}
  - {at: 1s, node: peer, do: get, with: {for: $limit, polluters: attacker}, as: crowd, say: The crowds arrive}
  - {at: 1s, node: calm-peer, do: get, with: {for: $limit}, as: calm}
  - {at: 1s, node: control-peer, do: get, with: {for: $control_limit, polluters: control-attacker}, as: control}
measures:
  slowdown: {is: crowd.stayed / calm.stayed, unit: number}
  control_slowdown: {is: control.stayed / calm.stayed, unit: number}
expect:
  - calm.correct == 100%
  - crowd.correct == 100%
  - crowd.honest_banned == 0
  - {that: control.finished < 100%, when: {attack: [stall, drip]}}
  # The control is stopped sooner, so its not finishing says nothing unless the defended peers took less time.
  - {that: crowd.stayed < control.stayed, when: {attack: [stall, drip, lie, barter]}}
  - {that: control_harm.taken > harm.taken, when: {attack: [lie, barter]}}
  - {that: control.wasted > crowd.wasted, when: {attack: [replay, return]}}
  - {that: control_harm.owed > harm.owed, when: {attack: replay}}
  - {that: harm.returns == 0, when: {attack: return}}
  - {that: control_harm.returns > 0, when: {attack: return}}
tables:
  - name: delay
    title: The peers' mean time, over that of the swarm that is left alone
    measures: [calm.stayed, slowdown, control_slowdown, control.finished, control.gathered]
    labels: {attack: Attack, calm.stayed: Left alone, slowdown: Attacked, control_slowdown: Control,
             control.finished: Finished in the control, control.gathered: Of the file in the control}
  - name: bytes
    title: What the attackers were sent, and the useless or bad data that peers received
    measures: [harm.taken, control_harm.taken, crowd.wasted, control.wasted]
    labels: {attack: Attack, harm.taken: Taken, control_harm.taken: Taken in the control, crowd.wasted: Wasted,
             control.wasted: Wasted in the control}
