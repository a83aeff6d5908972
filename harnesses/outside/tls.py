import asyncio
import ssl
from functools import cache

import httpx2

_trusting_the_system = cache(httpx2.create_ssl_context)


async def context() -> ssl.SSLContext:
    """Made once, and off the event loop, since it reads every certificate that the system has."""
    return await asyncio.to_thread(_trusting_the_system)
