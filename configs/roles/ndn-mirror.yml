secbed: 1
summary: Serves over NDN the group that an ndn-exporter sends it in DTN bundles. It has no identity
include: [dtn, ndn-forwarder]
options:
  of: {type: node, roles: [ndn-exporter]}
# No longer than the moderator's own prefix, so that whoever is nearer to the moderator still goes there.
announces: ["ndn:{of.identity}"]
programs:
  mirror:
    command: [secbed-moderation, mirror, "{of.identity}/{of.exports}", "--dir={state}", "--socket={run}/nfd.sock",
              "--dtn={state}/node", "--peer=dtn://{of}/ndn", "--lifetime={of.lifetime}"]
measures:
  mirrored: {unit: count, increase: secbed_moderation_mirrored_total, help: Packets that were new}
  repeats: {unit: count, increase: secbed_moderation_repeats_total, help: Packets that had come before}
deploy:
  programs:
    mirror:
      command: [secbed-moderation, mirror, "{of.identity}/{of.exports}", "--dir={state}/mirror", "--peer=dtn://{of}/ndn",
                "--lifetime={of.lifetime}"]
