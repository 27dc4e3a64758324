secbed: 1
summary: Publishes a random document and synthetic objects under /private/NODE
include: [ccvpn-node]
announces: ["{protocol}:/private/{node}"]
options:
  document: {type: size, default: 1MB, max: 1GB}
  library: {type: integer, default: 0, min: 0, max: 200, help: "How many further documents it has for `browse`, from 2 kB to 1 MB"}
  chunk: {type: size, default: 8000B, min: 1B, max: 65000B, help: The size of the document's chunks}
  signs_with: {type: choice, choices: [rsa-2048], optional: true, help: "Unset, content is not signed"}
setup:
  - [secbed-ccvpn-lab, set-up-producer, "--state={state}", "--public={public}", "--document={document}",
     "--sign={state}/{signs_with}.pem", "--cache={sweep}/{node}.pem", "--library={library}", "--seed={seed}"]
programs:
  producer:
    command:
      - secbed-ccvpn-lab
      - producer
      - --listen={protocol}+{transport}://{address}:9695
      - --prefix=/private/{node}
      - --dir={state}/files
      - --chunk={chunk}
      - --sign={state}/{signs_with}.pem
deploy:
  files: What it publishes, but for hidden files
  keys:
    producer:
      given: [signs_with]
      command: [openssl, genpkey, -quiet, -algorithm, RSA, -pkeyopt, "rsa_keygen_bits:2048"]
      output: "{state}/{signs_with}.pem"
    producer-public:
      given: [signs_with]
      command: [openssl, pkey, -pubout, -in, "{state}/{signs_with}.pem"]
      output: "{public}/{signs_with}.pub"
  listens:
    - {name: ccvpn, port: 9695, transport: "{transport}", from: "{neighbours}", help: Whoever reaches it can read the files}
  programs:
    producer:
      command: [secbed-ccvpn, serve, "--listen={protocol}+{transport}://{address}:9695", "--prefix=/private/{node}",
                "--dir={files}", "--chunk={chunk}", "--sign={state}/{signs_with}.pem"]
