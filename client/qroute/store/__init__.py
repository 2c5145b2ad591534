"""How clients and workers talk through Redis.

Each exchange is written once, as a *flow*: a generator that yields what it needs done (send a
command, sleep, wait for a job) and is resumed with the outcome. A blocking link or an asyncio link
runs it. Whatever must be atomic is an operation of the Lua script in `lua/`.
"""
