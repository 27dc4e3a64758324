secbed: 1
summary: Start-up time and overhead of the local engine, beside Docker's
start_up: many-nodes
