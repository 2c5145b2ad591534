"""The HTTP gateway: a thin layer over `AsyncClient`, with no routing logic of its own."""
