secbed: 1
summary: A DTN relay that records every bundle, and reads them with a stolen state folder
deploy: {attacker: true}
include: [dtn]
options:
  record: {type: text, default: recorded, help: The folder for the copies}
actions:
  steal:
    summary: Take the state folder that a victim surrenders
    command: [secbed-dtn-lab, theft, take, "--listen={address}:4557", "--loot={state}/loot"]
    measures:
      stolen: {unit: B, sum: stolen}
  read:
    summary: Try every piece of the stolen key, and the stolen inbox, on the recorded bundles to one service
    options:
      service: {type: text, default: inbox}
    command: [secbed-dtn-lab, theft, read, "--loot={state}/loot", "--recorded={record}", "--service={service}", "--trust={peers}"]
    measures:
      recorded: {unit: count, count: read}
      read: {unit: count, sum: read}
      still_open: {unit: count, sum: open}
  read-each:
    summary: Do as `read` does with each copy that a victim has leaked. Samples bear the time of their copy
    options:
      service: {type: text, default: inbox}
    command: [secbed-dtn-lab, theft, read-each, "--loot={state}/loot", "--recorded={record}", "--service={service}", "--trust={peers}"]
    deadline: 30min
    measures:
      tries: {unit: count, count: read, help: Recorded bundles times copies}
      readable: {unit: ratio, mean: read, help: Of the whole recording}
      earlier: {unit: ratio, mean: earlier, help: Of the bundles that were sent before the theft}
      later: {unit: ratio, mean: later, help: Of those that were sent after it}
      collected: {unit: count, sum: collected, help: Tries that read a bundle which the victim had already collected}
