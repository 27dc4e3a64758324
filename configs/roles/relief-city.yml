secbed: 1
summary: In the demo, a mirror whose DTN keys can be stolen
include: [ndn-mirror, dtn-victim]
