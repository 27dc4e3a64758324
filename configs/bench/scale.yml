secbed: 1
summary: What 2,000 nodes cost under the local engine, and how each step grows
scale: large-network
