secbed: 1
summary: An honest near gateway that starts afresh for each object, and so shakes hands each time
include: [ccvpn-node]
setup:
  - [secbed-ccvpn-lab, set-up-gateway, "--state={state}", "--public={public}"]
programs:
  caller:
    command: [secbed-ccvpn-lab, caller, "--node={node}", "--address={address}", "--state={state}", "--peers={peers}",
              "--protocol={protocol}", "--transport={transport}", "--route={route.via},{route.prefix}"]
actions:
  call:
    summary: On a schedule, make a new tunnel and fetch one small object through it
    options:
      to: {type: node, roles: [ccvpn-gateway]}
      from: {type: node, roles: [ccvpn-producer]}
      rate: {type: frequency, default: 10/s}
      for: {type: duration, default: 5s}
      timeout: {type: timeout, default: 1s}
    measures:
      connected: {unit: ratio, mean: connected, help: The calls that had their object in time}
      connected_low: {unit: ratio, ci_low: connected}
      time: {unit: s, p50: time, help: "Of a call, or the timeout if it failed"}
