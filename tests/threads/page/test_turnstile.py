import asyncio

from threads.page.turnstile import GROUP, Turnstile


def test_a_crowd_passes_in_order_though_some_leave_and_the_process_is_never_at_rest():
    turnstile, passed, size = Turnstile(), [], 3 * GROUP

    async def enter(number):
        await turnstile.enter()
        passed.append(number)

    async def crowd():
        entering = [asyncio.create_task(enter(number)) for number in range(size)]
        await asyncio.sleep(0)
        first = len(passed)
        entering[GROUP].cancel()
        async with asyncio.timeout(30):
            while not entering[-1].done():  # noqa: ASYNC110  It keeps the process busy.
                await asyncio.sleep(0)
        return first

    assert asyncio.run(crowd()) == GROUP
    assert passed == [number for number in range(size) if number != GROUP]
