secbed: 1
summary: A peer of moderated messaging that abuses a warrant, or goes on after it is revoked
deploy: {attacker: true}
include: [ndn-peer]
actions:
  overstep:
    summary: Countersign a post of its own under a warrant, whatever that allows, and give it to the subscribers behind it. It contains FORGED
    options:
      group: {type: text}
      sequence: {type: integer, default: 0, min: 0, help: The number that the packet takes}
      under: {type: text, optional: true, help: "The group whose warrant it uses, if that is another"}
      from: {type: text, optional: true, help: The delegate whose `sublet` gives it the warrant}
      late: {type: flag, default: false, help: "Wait until the warrant has ended, and backdate the packet"}
    measures:
      planted: {unit: count, sum: planted}
  sublet:
    summary: Sign a warrant for an accomplice, for a group of which it is only the delegate
    options:
      group: {type: text}
      to: {type: text}
    measures:
      warrants: {unit: count, sum: warrant}
  hoard:
    summary: Before it is revoked, copy its keys, have one post moderated, and sign another for later. Both contain FORGED
    options:
      group: {type: text}
    measures:
      hoarded: {unit: count, sum: hoarded}
  persist:
    summary: Make two tries to get a message into a group with what it has hoarded
    options:
      by:
        type: choice
        choices: [posting, backdating, replaying]
        help: "New posts, one of which claims the new epoch; posts dated before the revocation; or the old post and its moderated packet"
      into: {type: text, optional: true, help: The group into which a replay passes the moderated packet}
    measures: &tries
      sent: {unit: count, count: accepted}
      accepted: {unit: count, sum: accepted}
  reenrol:
    summary: Ask for keys three times, with its old enrolment secret, with a new one, and for epoch 0
    measures: *tries
