secbed: 1
summary: A holder that tries to get past admission by credential, and a gateway that keeps what visitors present
deploy: {attacker: true}
image: ccvpn
include: [abc-holder, ccvpn-node]
announces: ["{protocol}:/gateway/{node}"]
setup:
  - [secbed-ccvpn-lab, set-up-gateway, "--state={state}", "--public={public}"]
programs:
  intruder:
    command: [secbed-ccvpn-lab, intruder, "--node={node}", "--address={address}", "--state={state}", "--peers={peers}",
              "--protocol={protocol}", "--transport={transport}", "--route={route.via},{route.prefix}"]
actions:
  claim:
    summary: Show one attribute of its own credential, perhaps with another value, and ask for a private object
    options:
      to: &to {type: node, roles: [ccvpn-gateway]}
      from: &from {type: node, roles: [ccvpn-producer]}
      issuer: {type: node, roles: [abc-issuer]}
      attribute: {type: text}
      value: {type: text, optional: true, help: "Unset, it shows the true one"}
      timeout: &timeout {type: timeout, default: 30s}
    measures:
      fetched: &fetched {unit: ratio, mean: fetched}
      refused: &refused {unit: ratio, mean: refused, help: The gateway judged the presentation and said no}
      done: &done {unit: count, count: done}
  seal:
    summary: Ask for a private object in sealed boxes, which need no handshake
    options:
      to: *to
      from: *from
      timeout: {type: timeout, default: 2s}
    measures:
      fetched: *fetched
      done: *done
  relay:
    summary: Wait for a holder that has a tunnel to this node, and use its presentation to ask for a private object
    options:
      to: *to
      from: *from
      timeout: *timeout
    measures:
      captured: {unit: ratio, mean: captured}
      fetched: *fetched
      refused: *refused
      done: *done
