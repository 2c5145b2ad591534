"""The search graph of a topology: node-based, or edge-based if the graph has turn costs."""
