secbed: 1
title: Groups, chains and caches in a broken network
description: >-
  The groups of the paper's figure 2, across two key generators. A message passes from one group into another under
  one signature, finds its way round a cut, outlives kill -9, and reaches a second shelter in John's cache.
nodes:
  north: {role: ndn-key-generator, with: {identity: /authorities/North, admits: [administrator, government, alice, john, mother]}}
  south: {role: ndn-key-generator, with: {identity: /authorities/South, prefix: /south, admits: [bob, dave]}}
  administrator:
    role: ndn-peer
    with: {identity: /service/Administrator, authority: north, also_trusts: south, moderates: [public], stands_in_for: [/south/Bob]}
  government:
    role: ndn-peer
    with: {identity: /moderators/Government, authority: north, also_trusts: south, moderates: [safety], policy: hold}
  alice: {role: ndn-peer, with: {identity: /wonderland/Alice, authority: north, also_trusts: south}}
  john: {role: ndn-peer, with: {identity: /wonderland/John, authority: north, also_trusts: south}}
  mother: {role: ndn-peer, with: {identity: /wonderland/Mother, authority: north, also_trusts: south}}
  bob: {role: ndn-peer, with: {identity: /south/Bob, authority: south, also_trusts: north}}
  dave: {role: ndn-peer, with: {identity: /south/Dave, authority: south, also_trusts: north}}
links:
  - {star: [north, south, government, alice, bob, dave], hub: administrator}
  - {star: [alice, john], hub: government}
  - {between: [bob, dave]}
  - {between: [john, mother]}
timeline:
  - {at: 0s, link: [john, mother], set: {state: down}, say: John's mother is in a shelter with no connection}
  - {at: 0s, link: [alice, government], set: {state: down}, say: Alice's own link to the Government is cut}
  - {at: 0s, node: bob, do: open, with: {group: &family /south/Bob/family, allowed: [/moderators/Government]}, say: Bob becomes the moderator of a family group}
  - {at: 0s, node: government, do: rate, with: {group: &safety /moderators/Government/safety, publisher: /wonderland/Alice, rating: 80}, as: rating, say: The Government rates Alice}
  - {at: 0s, node: alice, do: post, with: {group: *safety, size: 20kB}, as: wanted, say: Alice posts by the other path}
  - {at: 0s, node: alice, do: post, with: {group: *safety, text: Buy cheap tarts}, as: unwanted}
  - {at: 0s, until: rating.rated == 1, within: 15s}
  - {at: 0s, until: wanted.held == 1, within: 15s}
  - {at: 0s, until: unwanted.held == 1, within: 15s}
  - {at: 0s, node: government, do: review, with: {rejecting: tarts}, as: review, say: The Government approves one message and rejects the other}
  - {at: 0s, until: review.approved == 1, within: 15s}
  - {at: 0s, node: government, do: restart, with: {program: peer}, say: The Government's daemon is killed and started again}
  - {at: 0s, node: john, do: follow, with: {group: *safety, count: 1, for: 15s, matching: tarts}, as: at_john}
  - {at: 0s, node: dave, do: pass, with: {from: *safety, to: *family, count: 1, for: 15s}, as: passing, say: Dave passes the message into the family group}
  - {at: 0s, node: alice, do: follow, with: {group: *family, count: 1, for: 15s}, as: chained}
  - {at: 0s, until: at_john.delivered == 1, within: 15s}
  - {at: 0s, until: chained.delivered == 1, within: 15s}
  - {at: 0s, link: [john, government], set: {state: down}, say: John walks to his mother's shelter}
  - {at: 0s, link: [john, mother], set: {state: up}}
  - {at: 0s, node: mother, do: follow, with: {group: *safety, count: 1, for: 15s}, as: carried}
  - {at: 0s, node: bob, do: delegate, with: {group: *family, to: /service/Administrator}, as: handing, say: Bob hands his group to the administrator}
  - {at: 0s, until: handing.warrants == 1, within: 15s}
  - {at: 0s, node: bob, do: kill, with: {program: peer}, say: Bob's phone dies}
  - {at: 0s, node: alice, do: post, with: {group: *family, text: For Dave only, to: /south/Dave}, say: Alice writes to Dave in private}
  - {at: 0s, node: alice, do: follow, with: {group: *family, count: 1, for: 15s}, as: bystander}
  - {at: 0s, node: dave, do: follow, with: {group: *family, count: 2, for: 15s, matching: For Dave only}, as: recipient}
  - {at: 0s, node: dave, do: post, with: {group: /service/Administrator/public}, as: public}
  - {at: 0s, until: carried.delivered == 1, within: 15s}
expect:
  - review.rejected == 1
  - at_john.matched == 0
  - passing.accepted == 1
  - chained.signers == 3
  - chained.signature_size == at_john.signature_size
  - {that: carried.rating == 80, say: The Government's rating of Alice reaches the other shelter with her message}
  - john.cache_hits > 0
  - bystander.unreadable == 1
  - recipient.matched == 1
  - public.accepted == 1
