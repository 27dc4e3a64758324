secbed: 1
summary: The packet rate of a delayed link, against the same link with no delay
ratios:
  - name: Packets of 1,500 B a second, at 20ms of delay over none
    scenario: scenarios/delay-line.yml
    of: {measure: udp.rate, where: {delay: 20ms}}
    to: {measure: udp.rate, where: {delay: 0ms}}
    target: {at_least: 0.5}
  - name: The delay under that load, over its setting
    scenario: scenarios/delay-line.yml
    of: {measure: icmp.rtt_p50, where: {delay: 20ms}}
    per: 20ms
    target: {at_least: 0.97, at_most: 1.03}
  - &delay
    name: The delay with 250mbit offered, over its setting
    scenario: scenarios/delay-line.yml
    set: {rate: 250mbit}
    sweep: {delay: [20ms]}
    of: {measure: icmp.rtt_p50}
    per: 20ms
    target: {at_least: 0.97, at_most: 1.03}
  - {<<: *delay, name: "The delay with 1gbit offered, over its setting", set: {rate: 1gbit}}
