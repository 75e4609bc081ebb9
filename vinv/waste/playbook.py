"""What usually cures each kind of waste, and how the cure goes wrong."""

PLAYBOOK = {
    "hotspot": (
        "Do less work in this function: choose a better algorithm or data structure, or move what "
        "does not change out of the loop. Keep the order, rounding and edge cases of its result."
    ),
    "repeated-query": (
        "Fetch all the rows at once, with a join, an IN list or the ORM's eager loading "
        "(selectinload, select_related, prefetch_related). Keep their order, and keep the parents "
        "that have no children."
    ),
    "blocking-call": (
        "Await an asynchronous equivalent, or move the call to a thread (asyncio.to_thread, or a "
        "plain `def` handler). Work that holds the GIL gains nothing from a thread."
    ),
    "cache-candidate": (
        "Compute it once, or in a bounded cache such as functools.lru_cache. The key must hold "
        "everything that the result depends on, and no caller may change a shared result."
    ),
    "leak": (
        "Stop keeping what is no longer needed, or keep it in a collections.deque(maxlen=...) or "
        "a functools.lru_cache(maxsize=...)."
    ),
    "throughput-ceiling": (
        "Hold the scarce thing for less time, or allow more of it, such as a larger pool. A lock "
        "may guard something, and a database limits its connections across all workers."
    ),
}
