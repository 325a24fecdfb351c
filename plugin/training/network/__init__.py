"""Training of the network: sources, random cuts, their MR appearance, and the loop."""
