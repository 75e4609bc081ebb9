"""Forces a switch or a fault at a chosen point of one call or one request.

Nothing here is imported until a campaign asks for it, so ordinary tracing pays nothing.
"""
