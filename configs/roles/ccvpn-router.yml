secbed: 1
summary: An honest CCNx or NDN router, with routes from the topology
include: [ccvpn-node]
relays: true
options:
  cache: {type: integer, default: 8192, min: 0, help: The packets that the content store holds}
programs:
  forwarder:
    command:
      - secbed-forwarder
      - --listen={protocol}+{transport}://{address}:9695
      - --route={route.prefix}={transport}://{route.via}:9695,cost={route.cost}
      - --cache={cache}
measures:
  cache_hits: {unit: count, increase: 'forwarder_interests_total{outcome="cache_hit"}'}
  aggregated: {unit: count, increase: 'forwarder_interests_total{outcome="aggregated"}'}
deploy:
  listens:
    - {name: ccvpn, port: 9695, transport: "{transport}", from: "{neighbours}", help: Interests to forward}
  programs:
    forwarder:
      command:
        - secbed-forwarder
        - --listen={protocol}+{transport}://{address}:9695
        - --route={route.prefix}={transport}://{route.via@ccvpn},cost={route.cost}
        - --cache={cache}
