secbed: 1
summary: Any number of CCNx or NDN consumers, each on a face of its own
include: [ccvpn-node]
programs:
  consumer:
    command: [secbed-ccvpn-lab, consumer, "--peers={peers}", "--protocol={protocol}", "--transport={transport}",
              "--route={route.via},{route.prefix}"]
actions:
  fetch:
    summary: Fetch a producer's document, and check its signatures and digest
    needs: ["{protocol}:/private/{from}"]
    deadline: 10min
    options:
      from: {type: node, roles: [ccvpn-producer]}
      window: {type: integer, default: 8, min: 1, max: 1024}
      timeout: {type: timeout, default: 300ms, help: The wait before an Interest is sent again}
      tries: {type: integer, default: 40, min: 1}
    measures:
      intact: {unit: ratio, mean: intact}
      time: {unit: s, mean: time}
      goodput: &goodput {unit: bit/s, mean: goodput}
      retransmissions: &retransmissions {unit: count, sum: retransmissions}
  browse:
    summary: Fetch the documents of a producer's library, one at a time and in a random order
    needs: ["{protocol}:/private/{from}"]
    deadline: 30min
    options:
      from: {type: node, roles: [ccvpn-producer]}
      documents: {type: integer, min: 2, max: 200, help: At most the producer's `library`}
      visits: {type: integer, default: 1, min: 1, max: 50, help: How often each is fetched}
      window: {type: integer, default: 16, min: 1, max: 1024}
      timeout: {type: timeout, default: 500ms}
      tries: {type: integer, default: 40, min: 1}
      tell: {type: node, roles: [ccvpn-attacker], direct: true, optional: true, help: Whose `fingerprint` learns at the end what was fetched when}
    measures:
      time: {unit: s, mean: time, help: Of one fetch}
      done: {unit: count, count: done}
  load:
    summary: Ask for synthetic objects on a schedule
    needs: ["{protocol}:/private/{from}"]
    options:
      from: &from {type: nodes, roles: [ccvpn-producer, ccvpn-rogue], help: Each consumer keeps to one of these}
      consumers: {type: integer, default: 1, min: 1, max: 4000}
      rate: {type: rate, default: 1mbit, min: 1kbit, help: The payload that each consumer asks for}
      size: &size {type: size, default: 10kB, min: 1B, max: 65535B}
      catalogue: &catalogue {type: integer, optional: true, min: 1, help: "Draw from so many objects by popularity. Unset, each is new"}
      for: &for {type: duration, default: 5s}
      timeout: {type: timeout, default: 1s}
      tries: {type: integer, default: 1, min: 1, max: 50}
    measures: &measures
      goodput: *goodput
      goodput_each: {unit: bit/s, mean: goodput_each}
      delivered: &delivered {unit: ratio, mean: delivered}
      rtt: {unit: s, mean: rtt}
      rtt_p50: {unit: s, p50: rtt}
      rtt_p99: &rtt_p99 {unit: s, p99: rtt}
      sent: {unit: count, sum: sent, help: Requests without their retransmissions}
      corrupt: {unit: count, sum: corrupt}
      returned: {unit: count, sum: returned}
      retransmissions: *retransmissions
  saturate:
    summary: Keep a window of requests in flight
    needs: ["{protocol}:/private/{from}"]
    options:
      from: *from
      window: {type: integer, default: 16, min: 1, max: 4096}
      catalogue: *catalogue
      size: *size
      for: *for
      timeout: {type: timeout, default: 200ms}
      tries: &tries {type: integer, default: 10, min: 1, max: 50}
    measures: *measures
  stream:
    summary: Play a video as it arrives, and count the stalls
    needs: ["{protocol}:/private/{from}"]
    options:
      from: *from
      rate: {type: rate, default: 8mbit, min: 1kbit}
      size: *size
      buffer: {type: duration, default: 500ms, help: How far playback runs behind the requests}
      for: *for
      timeout: {type: timeout, default: 200ms}
      tries: *tries
    measures:
      goodput: *goodput
      delivered: *delivered
      rtt_p99: *rtt_p99
      stalls: {unit: count, sum: stalls}
      stalled: {unit: s, sum: stalled}
deploy:
  files: Where fetched files go
  programs: {}
  commands:
    fetch:
      help: Fetch a producer's file, and check its signatures if it has any
      to: ccvpn-producer
      arguments: [FILE]
      command: [secbed-ccvpn, get, "/private/{to}/{FILE.uri}", "--out={FILE.name}", "--via={protocol}+{transport}://{to.via@ccvpn}",
                "--verify={peers}/{to}/{to.signs_with}.pub"]
