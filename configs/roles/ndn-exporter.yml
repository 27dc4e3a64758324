secbed: 1
summary: A moderator that sends one of its groups in DTN bundles to an ndn-mirror
include: [dtn, ndn-peer]
needs: ["dtn://{mirror}/"]
options:
  exports: {type: text, help: The label of a group under `moderates`}
  mirror: {type: node, roles: [ndn-mirror]}
  lifetime: {type: duration, default: 7d, help: For how long a bundle may travel}
  resend: {type: duration, default: 1d, help: The wait for a confirmation before packets are sent again}
programs:
  exporter:
    command: [secbed-moderation, export, "{identity}/{exports}", "--dir={state}", "--dtn={state}/node",
              "--peer=dtn://{mirror}/ndn", "--lifetime={lifetime}", "--resend={resend}"]
measures:
  exported: {unit: count, increase: secbed_moderation_exported_total, help: "Packets put in bundles, with repeats"}
  bundles: {unit: count, increase: secbed_moderation_exported_bundles_total}
  confirmed: {unit: count, increase: secbed_moderation_confirmed_total, help: Packets that the mirror has confirmed}
deploy:
  programs:
    exporter:
      command: [secbed-moderation, export, "{identity}/{exports}", "--peer=dtn://{mirror}/ndn", "--lifetime={lifetime}", "--resend={resend}"]
