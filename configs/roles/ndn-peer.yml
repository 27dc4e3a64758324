secbed: 1
summary: A peer of moderated messaging, which can publish, subscribe and moderate
include: [ndn-forwarder]
needs: ["ndn:{authority.identity}"]
options:
  identity: {type: text, help: "Two components, such as /wonderland/Alice"}
  authority: {type: node, roles: [ndn-key-generator], help: Where its keys come from}
  also_trusts: {type: nodes, roles: [ndn-key-generator], default: []}
  moderates: {type: texts, default: [], help: The labels of the groups that it opens under its identity}
  policy: {type: choice, choices: [accept-all, members, allow-list, hold], default: accept-all}
  allows: {type: texts, default: [], help: The identities on those groups' allow-list}
  stands_in_for: {type: texts, default: [], help: The moderators whose warrants it honours}
  certificates: {type: choice, choices: [cached, fetched], default: cached, help: For a baseline scheme}
  backend: {type: choice, choices: [blst, relic], default: blst}
  retry: {type: timeout, default: 500ms, help: The wait beyond the links' delay before an Interest is sent again}
  defences: {type: flag, default: true, help: Without them the attacks of ndn-forger and ndn-insider succeed}
announces: ["ndn:{identity}", "ndn:{stands_in_for}"]
setup:
  - [secbed-moderation, init, "{identity}", "--dir={state}", "--scheme={authority.scheme}", "--card={public}/card.json"]
programs:
  peer:
    command:
      - secbed-moderation-lab
      - serve
      - --dir={state}
      - --socket={run}/nfd.sock
      - --trust={peers}/{authority}/anchor.json
      - --trust={peers}/{also_trusts}/anchor.json
      - --moderate={moderates}
      - --policy={policy}
      - --allow={allows}
      - --stand-in-for={stands_in_for}
      - --certificates={certificates}
      - --backend={backend}
      - --retry={retry}
      - --timeout=55
      - --defences={defences}
actions:
  post:
    summary: Send messages to a group's moderator at a fixed rate; by default, one
    needs: ["ndn:{group}"]
    options:
      group: &group {type: text, help: A moderator's identity and a label}
      text: {type: text, default: I'm OK}
      size: {type: size, optional: true, max: 1MiB, help: Cuts the text or fills it up with random bytes}
      to: {type: text, optional: true, help: The identity to encrypt it for}
      itemise: &itemise {type: flag, default: false, help: "Record each message, for a soak's ledger"}
      rate: {type: frequency, default: 1/s}
      for: {type: duration, default: 1s}
      timeout: &timeout {type: timeout, default: 10s}
    measures: &outcomes
      sent: {unit: count, count: accepted}
      accepted: {unit: count, sum: accepted}
      held: {unit: count, sum: held}
      refused: {unit: count, sum: refused}
      loss: {unit: ratio, mean: lost}
      rtt_p50: {unit: s, p50: rtt, help: From signing to the verified receipt}
  burst:
    summary: Send messages signed in advance as fast as the moderator takes them
    needs: ["ndn:{group}"]
    options:
      group: *group
      count: {type: integer, default: 1000, min: 1, max: 20000}
      size: {type: size, default: 100B, max: 4096B}
      timeout: {type: timeout, default: 120s}
    measures:
      accepted: {unit: count, sum: accepted}
      throughput: {unit: 1/s, mean: throughput}
  join:
    summary: Become a member of a group
    needs: ["ndn:{group}"]
    options:
      group: *group
      status: {type: text, optional: true, help: The answer to the moderator's polls}
      size: {type: size, optional: true, max: 4096B, help: Cuts the status or fills it up with random bytes}
      timeout: *timeout
    measures: *outcomes
  leave:
    summary: End a membership
    needs: ["ndn:{group}"]
    options: {group: *group, timeout: *timeout}
    measures: *outcomes
  follow:
    summary: Receive a group's messages, from the oldest or from where the last `follow` stopped
    needs: ["ndn:{group}"]
    options:
      group: *group
      for: {type: duration, default: 5s}
      count: &count {type: integer, optional: true, min: 1, help: Stop early after this many messages}
      matching: {type: text, optional: true, help: The text that `matched` looks for}
      awaiting: {type: text, optional: true, help: "Only messages with this text, published after the action began, add to `count`"}
      quote: &quote {type: flag, default: false, help: "Show the messages in the console, as a button's reply"}
      itemise: *itemise
    measures:
      delivered: {unit: count, sum: delivered}
      awaited: {unit: count, sum: awaited, help: Distinct messages that added to `count`}
      matched: {unit: count, sum: matched}
      refused: {unit: count, sum: refused, help: Packets that came and were not valid}
      unreadable: {unit: count, sum: unreadable, help: Private messages for others}
      duplicates: {unit: count, sum: duplicate}
      first_after: {unit: s, min: first, help: The time to the first verified message}
      latency_p50: {unit: s, p50: latency, help: From the publisher's clock to the verified message}
      packet_size: {unit: B, mean: size}
      overhead: {unit: B, mean: overhead, help: The bytes of a Data packet besides the message}
      signature_size: {unit: B, max: signature}
      signers: {unit: count, max: signers}
      rating: {unit: number, mean: rating, help: The moderator's rating of the messages' publishers}
  ask:
    summary: Have the moderator poll a member for its status, at a fixed rate
    needs: ["ndn:{group}"]
    options:
      group: *group
      member: {type: text}
      rate: {type: frequency, default: 10/s}
      for: {type: duration, default: 1s}
      timeout: *timeout
    measures:
      rtt_p50: {unit: s, p50: rtt}
      rtt_p99: {unit: s, p99: rtt}
      loss: {unit: ratio, mean: lost}
      sent: {unit: count, count: lost}
      answered: {unit: count, zeros: lost}
      packet_size: {unit: B, mean: size}
      overhead: {unit: B, mean: overhead, help: The bytes of the moderator's Data packet besides the message}
      verify_time: {unit: s, p50: verify_time, computing: true, help: CPU time for each packet}
  pass:
    summary: Send the messages of one group on to the moderator of another
    needs: ["ndn:{from}", "ndn:{to}"]
    options:
      from: *group
      to: *group
      for: {type: duration, default: 5s}
      count: *count
      timeout: *timeout
    measures: *outcomes
  open:
    summary: Become the moderator of a group, or replace its rules
    options:
      group: *group
      policy: {type: choice, choices: [accept-all, members, allow-list, hold], default: accept-all}
      allowed: {type: texts, default: []}
    measures:
      opened: {unit: count, sum: opened}
  rate:
    summary: Stamp a rating on a publisher's later messages in a group
    options:
      group: *group
      publisher: {type: text}
      rating: {type: integer, optional: true, min: 0, max: 100, help: Without it the rating is cleared}
    measures:
      rated: {unit: count, sum: rated}
  review:
    summary: Approve or reject every held message
    options:
      rejecting: {type: text, optional: true, help: Reject the messages that contain this text}
      quote: *quote
    measures:
      approved: {unit: count, sum: approved}
      rejected: {unit: count, zeros: approved}
  delegate:
    summary: Hand a group to a peer that stands in for this one
    options:
      group: *group
      to: {type: text}
      lasts: {type: duration, default: 1d}
      strict: {type: flag, default: false}
      timeout: *timeout
    measures:
      warrants: {unit: count, sum: warrant}
  recall:
    summary: Take a group back from its delegate
    options:
      group: *group
      discard: {type: flag, default: false, help: Give up the messages that the delegate accepted}
      timeout: *timeout
    measures:
      recalls: {unit: count, count: kept}
      kept: {unit: count, sum: kept, help: The delegate's packets that stay in the group}
measures:
  moderated: {unit: count, increase: secbed_moderation_accepted_total}
  bad_signatures: {unit: count, increase: 'secbed_moderation_refused_total{reason="signature"}'}
  revoked: {unit: count, increase: 'secbed_moderation_refused_total{reason="revoked"}'}
  uncertified: {unit: count, increase: 'secbed_moderation_refused_total{reason="uncertified"}'}
  bulletins: {unit: count, sum: bulletin, help: Entries of revocation lists that it has verified}
  post_overhead: {unit: B, p50: post_overhead, help: The bytes of its posts besides the message}
  sign_time: {unit: s, p50: sign_time, computing: true, help: CPU time to sign a post}
  moderate_time: {unit: s, p50: moderate_time, computing: true, help: "CPU time to verify and sign a packet, unbatched"}
deploy:
  only: {defences: true}
  env: {SECBED_MODERATION_DIR: "{state}/moderation"}
  keys:
    peer:
      command: [secbed-moderation, init, "{identity}", "--scheme={authority.scheme}", "--card={public}/card.json"]
      creates: "{public}/card.json"
  programs:
    peer:
      reloads: true
      command:
        - secbed-moderation
        - serve
        - --trust={peers}/{authority}/anchor.json
        - --trust={peers}/{also_trusts}/anchor.json
        - --moderate={moderates}
        - --policy={policy}
        - --allow={allows}
        - --stand-in-for={stands_in_for}
        - --certificates={certificates}
        - --backend={backend}
        - --retry={retry}
  commands:
    post: {help: "Post the text that follows, or with `--file -` standard input", arguments: [GROUP], command: [secbed-moderation, post, "--retry={retry}", "{GROUP}"]}
    follow: {help: Print a group's messages, arguments: [GROUP], command: [secbed-moderation, follow, "--retry={retry}", "{GROUP}"]}
    join: {help: Become a member of a group, arguments: [GROUP], command: [secbed-moderation, join, "--retry={retry}", "{GROUP}"]}
    held: {given: [moderates], help: List the messages that wait for approval, command: [secbed-moderation, held]}
    approve: {given: [moderates], help: Approve a held message, arguments: [NUMBER], command: [secbed-moderation, approve, "{NUMBER}"]}
    rate: {given: [moderates], help: "Rate a publisher, from 0 to 100", arguments: [GROUP, PUBLISHER, RATING], command: [secbed-moderation, rate, "{GROUP}", "{PUBLISHER}", "{RATING}"]}
    reject: {given: [moderates], help: Discard a held message, arguments: [NUMBER], command: [secbed-moderation, reject, "{NUMBER}"]}
  notes:
    - say: It moderates the group `{identity}/{moderates}`.
    - say: Never copy this node's keys or restore them from a backup, or anyone could forge its signature.
