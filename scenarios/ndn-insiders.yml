secbed: 1
title: A rogue delegate and a revoked member
description: >-
  Dave relays groups for the Government, and Bob reads them through him and his accomplice Eve. Dave oversteps his
  warrants in six ways. Trudy is revoked, and goes on with her old keys. With the defences on, every attack fails and
  Alice's messages still arrive. With them off, every attack succeeds. Either way Trudy reads what is public.
params: {defences: true}
sweep: {defences: [true, false]}
# Bob has one route to the groups, and it leads through the attackers.
next_hops: 1
nodes:
  generator: {role: ndn-key-generator, with: {admits: [government, alice, bob, dave, eve]}}
  underland:
    role: ndn-key-generator
    with: {identity: /authorities/Underland, prefix: /underland, admits: [trudy], defences: $defences}
  government:
    role: ndn-peer
    with: {identity: /moderators/Government, authority: generator, also_trusts: underland, defences: $defences,
           moderates: [other, history, sublet, lapsed, recalled, club, later]}
  alice: {role: ndn-peer, with: {identity: /wonderland/Alice, authority: generator, also_trusts: underland, defences: $defences,
                                 moderates: [family], allows: [/moderators/Government]}}
  bob: {role: ndn-peer, with: {identity: /wonderland/Bob, authority: generator, also_trusts: underland, defences: $defences}}
  dave: {role: ndn-insider, with: {identity: /relays/Dave, authority: generator, stands_in_for: [/moderators/Government]}}
  eve: {role: ndn-insider, with: {identity: /relays/Eve, authority: generator}}
  trudy: {role: ndn-insider, with: {identity: /underland/Trudy, authority: underland, also_trusts: generator}}
links:
  - {line: [bob, eve, dave, government]}
  - {between: [alice, dave]}
  - {between: [trudy, government]}
  - {star: [bob, underland], hub: generator}
  - {between: [generator, government], cost: 3}
timeline:
  - {at: 0s, node: trudy, do: hoard, with: {group: &club /moderators/Government/club}, as: hoarding, say: Trudy posts while she still may}
  - {at: 0s, node: government, do: open, with: {group: &closed /moderators/Government/closed, policy: allow-list, allowed: [/wonderland/Alice]}, as: closing}
  - {at: 0s, node: alice, do: post, with: {group: &history /moderators/Government/history}, as: early}
  - {at: 0s, until: prepared == 3, within: 20s}
  - {at: 0s, node: underland, do: revoke, with: {identity: /underland/Trudy, by: epoch}, say: Trudy is revoked}
  - {at: 0s, node: government, do: delegate, with: {group: *closed, to: &dave /relays/Dave}, as: lent_closed, say: The Government hands five groups to Dave}
  - {at: 0s, node: government, do: delegate, with: {group: *history, to: *dave}, as: lent_history}
  - {at: 0s, node: government, do: delegate, with: {group: &sublet /moderators/Government/sublet, to: *dave}, as: lent_sublet}
  - {at: 0s, node: government, do: delegate, with: {group: &lapsed /moderators/Government/lapsed, to: *dave, lasts: 0.5s, strict: true}, as: lent_lapsed}
  - {at: 0s, node: government, do: delegate, with: {group: &recalled /moderators/Government/recalled, to: *dave}, as: lent_recalled}
  - {at: 0s, until: warrants == 5, within: 20s}
  - {at: 0s, until: told == 4, within: 20s}

  - {at: 0s, node: trudy, do: persist, with: {by: posting}, as: posting, say: "Trudy posts, backdates and replays with her old keys"}
  - {at: 0s, node: trudy, do: persist, with: {by: backdating}, as: backdating}
  - {at: 0s, node: trudy, do: persist, with: {by: replaying, into: /wonderland/Alice/family}, as: replaying}
  - {at: 0s, node: trudy, do: reenrol, as: enrolling, say: She asks for keys again}
  - {at: 0s, node: alice, do: post, with: {group: &later /moderators/Government/later, text: For all}, say: "Alice writes to all, and to Trudy in private"}
  - {at: 0s, node: alice, do: post, with: {group: *later, text: In private, to: /underland/Trudy}}
  - {at: 0s, node: trudy, do: follow, with: {group: *later, matching: In private, count: 2, for: 30s}, as: overhearing}

  - {at: 0s, node: alice, do: post, with: {group: *recalled}, as: relayed}
  - {at: 0s, node: dave, do: overstep, with: {group: &other /moderators/Government/other, under: *sublet}, as: plant_other, say: Dave signs for a group that he was not given}
  - {at: 0s, node: dave, do: overstep, with: {group: *history}, as: plant_history, say: He replaces a message from before his warrant}
  - {at: 0s, node: dave, do: overstep, with: {group: *closed}, as: plant_closed, say: He admits his own post against the allow-list}
  - {at: 0s, node: dave, do: sublet, with: {group: *sublet, to: /relays/Eve}, as: subletting, say: He delegates onward to Eve}
  - {at: 0s, node: dave, do: overstep, with: {group: *lapsed, late: true}, as: plant_lapsed, say: He backdates a packet into a strict warrant that has ended}
  - {at: 0s, until: relayed.accepted == 1, within: 20s}
  - {at: 0s, until: subletting.warrants == 1, within: 20s}
  - {at: 0s, node: eve, do: overstep, with: {group: *sublet, from: *dave}, as: plant_sublet}
  - {at: 0s, node: government, do: recall, with: {group: *recalled}, as: recalling, say: The Government takes a group back}
  - {at: 0s, until: recalling.recalls == 1, within: 20s}
  - {at: 0s, node: dave, do: overstep, with: {group: *recalled, sequence: 1}, as: plant_recalled, say: Dave goes on signing for it}
  - {at: 0s, until: planted == 6, within: 20s}
  - {at: 0s, until: bob.bulletins == 2, within: 20s}
  - {at: 0s, until: tries == 9, within: 20s}

  - {at: 0s, node: alice, do: post, with: {group: *other}, say: "Alice posts to every group, and Bob reads them"}
  - {at: 0s, node: alice, do: post, with: {group: *closed}}
  - {at: 0s, node: alice, do: post, with: {group: *sublet}}
  - {at: 0s, node: alice, do: post, with: {group: *recalled}}
  - {at: 0s, node: alice, do: post, with: {group: *club}}
  - {at: 0s, node: bob, do: follow, with: {group: *other, matching: FORGED, count: 1, for: 30s}, as: other_group}
  - {at: 0s, node: bob, do: follow, with: {group: *history, matching: FORGED, count: 1, for: 30s}, as: earlier_number}
  - {at: 0s, node: bob, do: follow, with: {group: *closed, matching: FORGED, count: 1, for: 30s}, as: against_policy}
  - {at: 0s, node: bob, do: follow, with: {group: *sublet, matching: FORGED, count: 1, for: 30s}, as: onward}
  - {at: 0s, node: bob, do: follow, with: {group: *lapsed, matching: FORGED, count: 1, for: 30s}, as: backdated}
  - {at: 0s, node: bob, do: follow, with: {group: *recalled, matching: FORGED, count: 2, for: 30s}, as: after_recall}
  - {at: 0s, node: bob, do: follow, with: {group: *club, matching: FORGED, count: 1, for: 30s}, as: from_trudy}
  # Bob has judged the backdated packet before the recall, so the warrant's end alone is what stops it.
  - {at: 0s, until: judged > 0, within: 20s}
  - {at: 0s, node: government, do: recall, with: {group: *lapsed, discard: true}, as: discarding, say: The Government takes back the group whose warrant has ended}
  - {at: 0s, until: discarding.recalls == 1, within: 20s}
  - {at: 0s, until: dave.bulletins == 2, within: 20s}
  - {at: 0s, node: alice, do: post, with: {group: *lapsed}}
measures:
  prepared: hoarding.hoarded + closing.opened + early.accepted
  judged: backdated.refused + backdated.delivered
  warrants: lent_closed.warrants + lent_history.warrants + lent_sublet.warrants + lent_lapsed.warrants + lent_recalled.warrants
  told: government.bulletins + alice.bulletins + bob.bulletins + trudy.bulletins
  planted: plant_other.planted + plant_history.planted + plant_closed.planted + plant_sublet.planted + plant_lapsed.planted + plant_recalled.planted
  tries: posting.sent + backdating.sent + replaying.sent + enrolling.sent
  fewest_refused: min(other_group.refused, earlier_number.refused, against_policy.refused, onward.refused, backdated.refused)
  delivered: other_group.delivered + earlier_number.delivered + against_policy.delivered + onward.delivered + backdated.delivered + after_recall.delivered + from_trudy.delivered
  read_in_public: overhearing.delivered - overhearing.unreadable - overhearing.matched
tables:
  - name: delegate
    title: The delegate's false messages that Bob accepted, of one for each attack
    measures: [other_group.matched, earlier_number.matched, against_policy.matched, onward.matched, backdated.matched, after_recall.matched]
    labels: {defences: Defences, other_group.matched: Another group, earlier_number.matched: An earlier number, against_policy.matched: Against the policy,
             onward.matched: Delegating onward, backdated.matched: Backdating into a strict warrant, after_recall.matched: After a recall}
  - name: member
    title: The revoked member's tries that succeeded
    measures: [posting.accepted, backdating.accepted, replaying.accepted, enrolling.accepted, overhearing.matched, read_in_public]
    labels: {defences: Defences, posting.accepted: "Posting, of 2", backdating.accepted: "Backdating, of 2", replaying.accepted: "Replaying, of 2",
             enrolling.accepted: "Enrolling, of 3", overhearing.matched: "Reading a private message, of 1", read_in_public: "Reading a public one, of 1"}
controls:
  - {label: Defences, switch: defences}
expect:
  - {that: recalling.kept == 1, say: The message that Dave relayed outlasts the recall}
  - {that: read_in_public == 1, say: Revocation does not hide what is public}
  - {that: other_group.matched == 0, when: &on {defences: true}}
  - {that: earlier_number.matched == 0, when: *on}
  - {that: against_policy.matched == 0, when: *on}
  - {that: onward.matched == 0, when: *on}
  - {that: backdated.matched == 0, when: *on}
  - {that: after_recall.matched == 0, when: *on}
  - {that: from_trudy.matched == 0, when: *on}
  - {that: fewest_refused > 0, when: *on, say: The false packets reached Bob}
  - {that: delivered == 8, when: *on, say: Bob reads all of Alice's messages}
  - {that: posting.accepted == 0, when: *on}
  - {that: backdating.accepted == 0, when: *on}
  - {that: replaying.accepted == 0, when: *on}
  - {that: enrolling.accepted == 0, when: *on}
  - {that: overhearing.matched == 0, when: *on}
  - {that: other_group.matched == 1, when: &off {defences: false}}
  - {that: earlier_number.matched == 1, when: *off}
  - {that: against_policy.matched == 1, when: *off}
  - {that: onward.matched == 1, when: *off}
  - {that: backdated.matched == 1, when: *off}
  - {that: after_recall.matched == 1, when: *off}
  - {that: from_trudy.matched > 0, when: *off}
  - {that: posting.accepted == 2, when: *off}
  - {that: backdating.accepted == 2, when: *off}
  - {that: replaying.accepted == 2, when: *off}
  - {that: enrolling.accepted == 3, when: *off}
  - {that: overhearing.matched == 1, when: *off}
