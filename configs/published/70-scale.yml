secbed: 1
title: Scale
parts:
  - suite: scale
    title: Up to 2,000 nodes
    text: >-
      `large-network` under `local`, with no sysctl changed. Each probe pings a neighbour every 10 s. Idle memory is that of
      `secbed-node` and the conductor, without the programs or the kernel's namespaces. Idle cores are those of the whole machine.
      These rows are costs, and none uses what the pings measured. So here alone every run counts as valid, and the first row says
      how many of the busy runs of 2,000 nodes had a warning.
  - suite: engines
    title: Beside Docker
not_run:
  - 10,000 nodes, which need more memory than this machine has.
  - Kubernetes and Swarm on separate machines.
