secbed: 1
summary: A DTN node that stores, carries and forwards bundles, with forward-secure keys
image: dtn
relays: [dtn]
announces: ["dtn://{node}/"]
speaks: ["dtn+tcp:4556"]
one_way: [dtn]
options:
  scheme:
    type: choice
    choices: [none, rsa, intervals, puncturable]
    default: puncturable
    help: "How bundles for this node are protected. `intervals` is a control: a puncturable key that is never punctured"
  interval: {type: duration, default: 1h, help: "The length of an interval, n"}
  window: {type: integer, optional: true, min: 1, max: 1024, help: "How many intervals stay open, N. Default: enough for 7 days, or 1024"}
  max_delay: {type: duration, optional: true, help: "In place of `window`: the longest delay that N must cover"}
  tags: {type: integer, default: 1, min: 1, max: 3, help: "Tags on each bundle, k. The second names its source, and the third its subject"}
  bucket_bits: {type: integer, default: 8, min: 0, max: 12, help: 0 is the paper's plain form}
  pairing: {type: choice, choices: [blst, relic], default: blst}
  routing:
    type: choice
    choices: [static, direct, epidemic, spray-and-wait, prophet, cgr]
    optional: true
    help: "Each ignores the others' options, and `cgr` needs the action `follow`. Default: static, by the shortest routes"
  epidemic: {type: flag, default: false, help: Makes epidemic the default of `routing`}
  receipts: {type: flag, default: true, help: "epidemic: destinations' signed receipts clear the copies"}
  copies: {type: integer, default: 8, min: 1, max: 1000000, help: "spray-and-wait: the copies of each bundle"}
  prophet_unit: {type: duration, default: 30s, min: 1ms, help: "prophet: the time in which predictabilities age by the factor gamma"}
  prophet_interval: {type: duration, default: 30min, min: 1ms, help: "prophet: the typical time between two encounters of a pair, I_typ"}
  prophet_beta: {type: number, default: 0.9, min: 0, max: 1, help: "prophet: the weight of what a neighbour predicts"}
  prophet_gamma: {type: number, default: 0.999, min: 0, max: 1, help: "prophet: the ageing constant"}
  store: {type: size, default: 1GiB}
  drop_policy:
    type: choice
    choices: [refuse, oldest, youngest, largest, most-forwarded]
    default: refuse
    help: Which held bundles make way when the store is full
  clock_ahead: {type: duration, default: 0s, help: The error of the node's clock}
  convergence: {type: choice, choices: [auto, tcp, ltp], default: auto, help: "The convergence layer. `auto` is LTP on links with long light times or one-way contacts"}
  patience: {type: timeout, default: 500ms, help: The silence after which a contact counts as over}
  redial: {type: timeout, default: 200ms, help: How often a neighbour that is out of reach is called}
  record: {type: text, optional: true, help: A folder in which to keep a copy of every bundle}
setup:
  - [secbed-dtn, init, "--dir={state}/node", "--node=dtn://{node}/", "--public={public}/node.dtnkey",
     "{scheme=none}--scheme=none", "{scheme=rsa}--scheme=rsa", "{scheme=intervals}--scheme=puncturable", "{scheme=puncturable}--scheme=puncturable",
     "--interval={interval}s", "--window={window}", "--max-delay={max_delay}s", "--tags={tags}", "--bucket-bits={bucket_bits}"]
programs:
  daemon:
    command: [secbed-dtn-lab, run, "--dir={state}/node", "--listen={address}:4556", "--trust={peers}",
              "--peer=dtn://{route.dtn.neighbours}/={convergence}://{route.dtn.neighbours}:4556?rate={route.dtn.rate}bit&range={route.dtn.delay}s&window={route.dtn.window}s&in-flight=lost",
              "--route={route.dtn.prefix}=dtn://{route.dtn.via}/,{route.dtn.cost}",
              "--routing={routing}", "--epidemic={epidemic}", "--receipts={receipts}", "--copies={copies}",
              "--prophet-unit={prophet_unit}s", "--prophet-interval={prophet_interval}s", "--prophet-beta={prophet_beta}",
              "--prophet-gamma={prophet_gamma}", "--drop-policy={drop_policy}",
              "--pairing={pairing}", "--store-limit={store}", "--clock-offset={clock_ahead}s",
              "--retry={redial}s", "--patience={patience}s", "--record={record}", "{scheme=intervals}--intervals-alone"]
actions:
  send:
    summary: Send bundles at a fixed rate, to each destination in turn
    needs: ["dtn://{to}/"]
    options:
      to: {type: nodes}
      service: {type: text, default: inbox}
      text: {type: text, default: I'm OK, help: What each message begins with. Random bytes fill it up to `size`}
      rate: {type: frequency, default: 1/s}
      for: {type: duration, default: 1s}
      size: {type: size, default: 1kB, max: 16MB}
      lifetime: &lifetime {type: duration, default: 7d}
      priority: &priority {type: choice, choices: [bulk, normal, expedited], default: normal}
      plain: {type: flag, default: false, help: "Neither encrypt nor sign, for a node with no key such as dtn7"}
      subject: {type: text, optional: true, help: "What the destination can puncture them by. It needs `tags: 3`"}
      itemise: &itemise {type: flag, default: false, help: "Record each bundle, for a soak's ledger"}
    measures:
      sent: {unit: count, count: sent}
  collect:
    summary: Collect messages until all have come, or the time is up
    options:
      bundles: {type: integer, min: 1, max: 10000000, help: How many were sent to this node}
      service: {type: text, default: inbox}
      for: {type: duration, default: 30s}
      itemise: *itemise
    measures:
      delivery_ratio: {unit: ratio, mean: delivered}
      delivered: {unit: count, sum: delivered}
      delay_mean: {unit: s, mean: delay}
      delay_max: {unit: s, max: delay}
  traffic:
    summary: Send to random others of `to`, and measure what arrives before the trial ends. It needs no `collect`
    needs: ["dtn://{to}/"]
    options:
      to: {type: nodes}
      rate: {type: frequency, default: 1/s, help: For each sending node}
      for: {type: duration, default: 1s}
      size: {type: size, default: 1kB, max: 16MB}
      lifetime: *lifetime
      priority: *priority
      timeout: &stragglers {type: duration, default: 10s, help: "How long the action goes on after `for`, for messages under way"}
    measures: &messages
      sent: {unit: count, count: sent}
      unsent: {unit: count, sum: unsent, help: Those of `sent` for which their own node had no room}
      delivered: {unit: count, sum: delivered}
      delivery_ratio: {unit: ratio, quotient: delivered / sent}
      delay_mean: {unit: s, mean: delay}
      delay_p50: {unit: s, p50: delay}
      delay_p90: {unit: s, p90: delay}
      delay_p99: {unit: s, p99: delay}
      delay_max: {unit: s, max: delay}
      hops: {unit: number, mean: hops, help: The links that a delivered message has crossed}
      transmissions: {unit: count, sum: transmissions, help: "Completed transfers, the last hop among them"}
      overhead: {unit: number, quotient: surplus / delivered, help: (transmissions - delivered) / delivered}
  replay:
    summary: Send a list of messages, and measure them as `traffic` does. Each node sends its own
    options:
      messages: {type: texts, help: "Each is `SECONDS FROM TO BYTES`, with the time from the action's start"}
      for: {type: duration, help: At least the time of the last message}
      second: {type: duration, default: 1s, help: How long one second of the list lasts}
      lifetime: *lifetime
      priority: *priority
      timeout: *stragglers
    measures: *messages
  ping:
    summary: Send bundles to a node's echo service
    needs: ["dtn://{to}/"]
    options:
      to: {type: node}
      rate: {type: frequency, default: 10/s}
      for: {type: duration, default: 1s}
      size: {type: size, default: 64B, min: 8B, max: 16MB}
      timeout: {type: timeout, default: 10s}
    measures:
      rtt_p50: {unit: s, p50: rtt}
      rtt_mean: {unit: s, mean: rtt}
      loss: {unit: ratio, mean: lost}
  follow:
    summary: Route by the links' planned contacts. Do it at 0s
    command: [secbed-dtn, plan, "--dir={state}/node", "{contacts}"]
  puncture-subject:
    summary: "Forget for good how to decrypt anything on a subject. It needs `tags: 3`"
    options:
      subject: {type: text}
    measures:
      wiped: {unit: count, sum: wiped, help: Uncollected messages. It has a value once the puncture is on disk}
  time-decryption:
    summary: Measure the CPU time of a decryption, with a key of its own that has this many punctures in the interval
    options:
      punctures: {type: integer, min: 0, max: 60000}
      bucket_bits: {type: integer, default: 8, min: 0, max: 12}
      times: {type: integer, default: 20, min: 1, max: 1000}
    measures:
      time: {unit: s, mean: time, computing: true}
      size: {unit: B, max: size, help: Of the key}
  time-keys:
    summary: Measure the CPU time to make a node's keys, and to load them at start-up
    options:
      scheme: {type: choice, choices: [none, rsa, puncturable], default: puncturable}
      bucket_bits: {type: integer, default: 8, min: 0, max: 12}
      times: {type: integer, default: 5, min: 1, max: 100}
    measures:
      generate: {unit: s, mean: generate, computing: true}
      load: {unit: s, mean: load, computing: true}
measures:
  encrypt_time: {unit: s, mean: encrypt, computing: true}
  decrypt_time: {unit: s, mean: decrypt, computing: true}
  decrypt_time_fresh: {unit: s, p50: decrypt_fresh, computing: true}
  decrypt_time_worn: {unit: s, p50: decrypt_worn, computing: true}
  punctures: {unit: count, max: punctures}
  key_size: {unit: B, max: key_size}
  store_size: {unit: B, peak: dtn_store_bytes}
  received: {unit: count, increase: 'dtn_bundles_total{event="received"}'}
  late: {unit: count, increase: 'dtn_refused_total{reason="late"}'}
  barred: {unit: count, increase: 'dtn_refused_total{reason="barred"}', help: Refusals for a punctured sender or subject}
  fragmented: {unit: count, increase: 'dtn_bundles_total{event="fragmented"}'}
deploy:
  only: {scheme: [puncturable], record: [], clock_ahead: 0}
  env: {SECBED_DTN_DIR: "{state}/dtn"}
  keys:
    dtn:
      command: [secbed-dtn, init, "--node=dtn://{node}/", "--public={public}/node.dtnkey", "--scheme={scheme}", "--interval={interval}s",
                "--window={window}", "--max-delay={max_delay}s", "--tags={tags}", "--bucket-bits={bucket_bits}"]
      creates: "{public}/node.dtnkey"
  listens:
    - {name: dtn, port: 4556, transport: tcp, from: "{neighbours}", help: Bundles}
    - {name: ltp, port: 4556, transport: udp, from: "{neighbours}", when: {convergence: ltp}, help: Bundles over LTP}
  programs:
    dtn:
      reloads: true
      command:
        - secbed-dtn
        - run
        - --listen={address}:4556
        - --trust={peers}
        # The scenario's light times and contacts, by which `auto` chooses, are not those of real links.
        - "{convergence=auto}--peer=dtn://{route.dtn.neighbours}/=tcp://{route.dtn.neighbours@dtn}"
        - "{convergence=tcp}--peer=dtn://{route.dtn.neighbours}/=tcp://{route.dtn.neighbours@dtn}"
        - "{convergence=ltp}--peer=dtn://{route.dtn.neighbours}/=ltp://{route.dtn.neighbours@dtn}?rate={route.dtn.rate}bit&range={route.dtn.delay}s"
        - --route={route.dtn.prefix}=dtn://{route.dtn.via}/,{route.dtn.cost}
        - --routing={routing}
        - "{routing=cgr}--plan={files}/contacts.ionrc"
        - --epidemic={epidemic}
        - --receipts={receipts}
        - --copies={copies}
        - --prophet-unit={prophet_unit}s
        - --prophet-interval={prophet_interval}s
        - --prophet-beta={prophet_beta}
        - --prophet-gamma={prophet_gamma}
        - --drop-policy={drop_policy}
        - --pairing={pairing}
        - --store-limit={store}
  commands:
    send: {help: "Send standard input, or the file that follows, to a node's inbox", to: dtn, command: [secbed-dtn, send, "dtn://{to}/inbox"]}
    recv: {help: Print the next message of the inbox, command: [secbed-dtn, recv, inbox]}
    ping: {help: Measure the round trip to a node, to: dtn, command: [secbed-dtn, ping, "{to}"]}
    waiting: {help: List the bundles that wait here, command: [secbed-dtn, list]}
  notes:
    - {say: "Mail for this node is lost unless it arrives within {window} intervals of {interval} s."}
    - {say: "Mail for this node is lost unless it arrives within {max_delay} s."}
    - {say: "Make no backup of this node's keys: an old copy reads the mail that has come since."}
    - {when: {routing: cgr}, say: "Before you start it, put your contact plan in the folder of files, as `contacts.ionrc`."}
