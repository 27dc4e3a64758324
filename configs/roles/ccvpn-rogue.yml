secbed: 1
summary: A hostile far gateway for /private/NODE. It answers its own tunnel with packets that attack another
deploy: {attacker: true}
include: [ccvpn-node]
announces: ["{protocol}:/gateway/{node}", "{protocol}:/private/{node}"]
setup:
  - [secbed-ccvpn-lab, set-up-gateway, "--state={state}", "--public={public}"]
programs:
  rogue:
    command: [secbed-ccvpn-lab, rogue, "--node={node}", "--address={address}", "--state={state}", "--peers={peers}",
              "--protocol={protocol}", "--transport={transport}"]
actions:
  plant:
    summary: From now on, answer each Interest with a forgery of a producer's document
    options:
      against: &against {type: node, roles: [ccvpn-producer]}
    measures:
      planted: {unit: count, count: round, help: Forgeries that it sent}
  command:
    summary: From now on, answer with NFD commands that route a producer's names to this node in the clear
    options:
      against: *against
    measures:
      rounds: {unit: count, count: round, help: How often it sent all of the commands}
      names_read: {unit: count, sum: name_read, help: Interests for that producer that reached it}
