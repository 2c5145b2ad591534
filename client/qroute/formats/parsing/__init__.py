"""What the formats share: documents, sheets, cells, and the rules that make edges a graph."""
