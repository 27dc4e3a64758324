secbed: 1
summary: An NDN forwarder with a producer, a consumer and an attacker on it
include: [ndn-forwarder]
options:
  serves: {type: texts, starts_with: /, default: [], help: The prefixes that it announces and answers}
  payload: {type: size, default: 1024B, min: 8B, max: 8000B, help: The content of each Data packet that it makes}
announces: ["ndn:{serves}"]
programs:
  traffic:
    footprint: 2MB
    command: [secbed-icn-lab, traffic, "--socket={run}/nfd.sock", "--serve={serves}", "--payload={payload}", "--neighbour={neighbours}:6363"]
actions:
  request:
    summary: Send Interests at a fixed rate, whether or not they are answered
    needs: ["ndn:{prefix}"]
    options:
      prefix: &prefix {type: text, starts_with: /}
      catalogue: {type: integer, optional: true, min: 1, max: 1000000, help: "The number of items. Without it, every name is new"}
      zipf: &zipf {type: number, default: 0.8, min: 0, max: 10, help: "The exponent of the items' popularity. 0 is uniform"}
      rate: {type: frequency, default: 100/s}
      for: &for {type: duration, default: 1s}
      retries: {type: integer, default: 0, min: 0, max: 100, help: "Further Interests for a request, spread evenly over `timeout`"}
      timeout: {type: timeout, default: 1s, help: The wait for Data beyond the links' delay}
    measures:
      sent: &sent {unit: count, count: satisfied, help: "Requests, without their retries"}
      satisfied: &satisfied {unit: ratio, mean: satisfied, help: The share that got true Data}
      rtt_p50: &rtt {unit: s, p50: rtt}
      rtt_p90: {unit: s, p90: rtt}
      rtt_p99: {unit: s, p99: rtt}
      hops: &hops {unit: number, mean: hops, help: The links that Data crossed from the cache or producer that answered}
      longest_gap: {unit: s, max: gap, help: The longest time without true Data}
      nacked: &nacked {unit: count, sum: nacked, help: Interests that came back}
      poisoned: &poisoned {unit: count, sum: poisoned, help: Answers that a `poison` made}
  fetch:
    summary: Get a segmented file as fast as congestion control allows
    needs: ["ndn:{prefix}"]
    options:
      prefix: *prefix
      size: {type: size, default: 1MB, max: 1GB}
      object: {type: text, optional: true, help: "In place of `size`, the name under `prefix` of a file that another program serves"}
      timeout: {type: timeout, default: 60s, help: The time after which it gives up}
    measures:
      complete: {unit: ratio, mean: complete, help: "Whether every segment came, and none was false"}
      time: {unit: s, mean: time, help: Of a complete transfer}
      goodput: {unit: bit/s, mean: goodput}
      received: {unit: B, sum: received}
      rtt_p50: *rtt
      hops: *hops
      window: {unit: number, mean: window, help: "The congestion window, in Interests"}
      retransmitted: {unit: count, sum: retransmitted}
      marked: {unit: count, sum: marked, help: Data with a congestion mark}
      poisoned: *poisoned
  flood:
    summary: Send Interests that no cache can answer, to fill PITs or load the producer
    needs: ["ndn:{prefix}"]
    options:
      prefix: *prefix
      names: {type: choice, choices: [absent, new], default: absent, help: "Names that nobody answers, or that the producer does"}
      rate: {type: frequency, default: 1000/s}
      for: *for
      timeout: {type: timeout, default: 4s, help: The Interests' lifetime beyond the links' delay}
    measures: {sent: *sent, satisfied: *satisfied, nacked: *nacked}
  poison:
    summary: Give out false Data under a prefix, for caches to keep
    options:
      prefix: *prefix
      by: {type: choice, choices: [answering, pushing], default: answering, help: "Answer the Interests that come here, or send neighbours Data unasked"}
      for: *for
      rate: {type: frequency, default: 1000/s, help: Of pushing}
      catalogue: {type: integer, default: 1000, min: 1, max: 1000000, help: The items that pushing draws from}
      zipf: *zipf
    measures:
      forged: {unit: count, sum: forged, help: False packets sent}
  che:
    summary: Work out Che's approximation of an LRU cache's hit ratio. It sends nothing
    options:
      catalogue: {type: integer, min: 1, max: 1000000}
      zipf: *zipf
      cache: {type: integer, min: 0}
    measures:
      hit_ratio: {unit: ratio, mean: hit_ratio}
measures:
  served: {unit: count, increase: traffic_served_total, help: Interests that its producer answered}
deploy:
  files: What it publishes, and where fetched files go
  adds: {forwarder: ["--route=ndn:{serves.first}=unix://{run}/files.sock"]}
  programs:
    files:
      given: [serves]
      command: [secbed-ccvpn, serve, "--listen=ndn+unix://{run}/files.sock", "--prefix={serves.first}", "--dir={files}"]
  commands:
    fetch:
      help: Fetch a file that another node publishes
      to: ndn-traffic
      arguments: [FILE]
      command: [secbed-ccvpn, get, "{to.serves.first}/{FILE.uri}", "--out={FILE.name}", "--via=ndn+unix://{run}/nfd.sock"]
  notes:
    - given: [serves]
      say: The files are published under {serves.first}, neither signed nor encrypted, to whoever reaches a forwarder.
