import re

from harnesses.contract import End, Fault


def refused(status: int, words: str, wait: float | None = None) -> End:
    if status == 401:
        return End(Fault.NO_LOGIN)
    if status == 402:
        return End(Fault.NO_CREDIT, words)
    if status == 404:
        return End(Fault.MODEL_MISSING, words)
    if status == 429:
        return End(Fault.RATE_LIMIT, words, wait)
    if status >= 500:
        return End(Fault.UNAVAILABLE, words, wait)
    too_long = re.search("context.length|too long", words)
    return End(Fault.CONTEXT_TOO_LONG if too_long else Fault.REJECTED, words)
