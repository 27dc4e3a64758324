secbed: 1
summary: Times the homomorphic signature on a file of eight blocks
image: torrent
actions:
  measure:
    summary: Make a key, sign, combine and verify, in CPU time
    command: [secbed-torrent-lab, costs, "--block={block}"]
    deadline: 5min
    options:
      block: {type: size, min: 1B, max: 4MiB}
    measures:
      passed: {unit: ratio, mean: passed, help: The share of good batches that passed}
      forged: {unit: count, sum: forged, help: Chunks that passed under another's header}
      initial: {unit: s, p50: initial, computing: true, help: Making the key}
      sign: {unit: s, p50: sign, computing: true, help: Signing one block}
      aggregate: {unit: s, p50: aggregate, computing: true, help: Combining eight signatures and encoding vectors}
      verify: {unit: s, p50: verify, computing: true, help: Verifying one chunk alone}
      baseline: {unit: s, p50: baseline, computing: true, help: "The same in the paper's group, scaled from 4 KiB"}
      baseline_160: {unit: s, p50: baseline_160, computing: true, help: The same with elements of 160 bits for 512}
      batched: {unit: s, p50: batched, computing: true, help: "Verifying a batch of 32, for each chunk"}
      baseline_batched: {unit: s, p50: baseline_batched, computing: true, help: "The same in the paper's group, scaled from 4 KiB"}
  weigh:
    summary: Make a file's torrent, and the paper's key for the same blocks
    command: [secbed-torrent-lab, sizes, "--dir={state}", "--size={size}", "--block={block}"]
    deadline: 5min
    options:
      size: {type: size, min: 1B}
      block: {type: size, min: 16KiB, max: 4MiB}
    measures:
      torrent: {unit: ratio, last: torrent, help: "The torrent file, with key, signatures and hashes, over the file"}
      paper_key: {unit: ratio, last: paper_key, help: "The paper's public key over the file, with elements of 512 bits"}
      paper_key_160: {unit: ratio, last: paper_key_160, help: The same with elements of 160 bits}
