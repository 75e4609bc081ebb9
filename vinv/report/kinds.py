"""What each kind of finding means."""

KINDS = {
    "server-error": "A request made the service fail with an unhandled error.",
    "crash": "An exception that nothing caught, or the end of the process.",
    "hang": "A request or a call did not finish in time.",
    "contract-violation": "An answer does not match the schema that the service declares.",
    "invariant-violation": "Something that held of every earlier answer no longer holds.",
    "baseline-degraded": "An answer is worse than its recorded baseline.",
    "differential-mismatch": "Two implementations that should agree give different results.",
    "fault-crash": "The code crashes when something that it depends on fails.",
    "fault-divergence": "The code gives a wrong result when something that it depends on fails.",
    "concurrency-divergence": "Calls that overlap give a result that no order of them gives.",
    "concurrency-hang": "Calls that overlap never finish.",
    "environment-divergence": "The result depends on the time zone, the locale or the hash seed.",
    "hotspot": "One function takes most of a request's time.",
    "repeated-query": "A request runs the same statement many times.",
    "blocking-call": "A blocking call holds up the event loop.",
    "leak": "Memory grows with each request, and is not given back.",
    "cache-candidate": "A costly function is called again and again with the same arguments.",
    "throughput-ceiling": "Throughput stops growing as clients are added.",
    "signature-drift": "A function's signature has changed since it was recorded.",
}
