"""Measures the chat page in Chromium: its scripts, a long thread, a long sidebar, and typing."""

import argparse
import asyncio
import json
import re
import shutil
import statistics
import sys
from itertools import cycle, islice

from aiohttp import web
from playwright.async_api import Browser, Page, Response, async_playwright

from bench.rig import provider
from bench.rig.site import MODES, Account, Site

MOST_SCRIPT_BYTES = 150_000
READABLE_MILLISECONDS = 250
SIDEBAR_FACTOR = 1.25  # What still counts as "as quick".
LONGEST_TASK_MILLISECONDS = 50
MESSAGES, FEW_THREADS, MANY_THREADS = 2000, 10, 10_000
TOKENS, TOKENS_A_SECOND = 8000, 400
ROWS = "#sidebar .lists li a"

# Notes when each selector first has something painted, in milliseconds since the navigation.
_WATCH = """
window.painted = {};
const look = () => {
    for (const selector of %s) {
        if (selector in painted || !document.querySelector(selector)) continue;
        painted[selector] = null;
        setTimeout(() => (painted[selector] = performance.now()));
    }
    if (document.readyState !== "complete") requestAnimationFrame(look);
};
requestAnimationFrame(look);
addEventListener("load", () => requestAnimationFrame(look));
"""
_SECTION = (
    "## A heading \n\nSome **bold** words , `code` and a [link](https://example.com) in a "
    "paragraph that goes on for long enough to wrap in the column . \n\n- one item \n- another "
    "item \n\n```python \nfor number in range(10): \n\tprint(number * 2) \n``` \n\n"
    "| Fruit | Count | \n|---|---| \n| Pear | 4 | \n\n"
)
_CODE = "".join(f"    total_{n} = add(items[{n}], 'name')  # Step {n}.\n" for n in range(3000))
_ROWS = "".join(f"| {n} | **Pear {n}** | {n * 7} | a note on `row` {n} |\n" for n in range(500))
ANSWERS = {  # By their questions.
    f"{TOKENS:,} tokens": [f"{word} " for word in islice(cycle(_SECTION.split(" ")), TOKENS)],
    "3,000 lines of code": ["```python\n", *_CODE.splitlines(keepends=True), "```"],
    "500 table rows": ["| Id | Name | Count | Note |\n|-|-|-|-|\n", *re.findall(r"\S+\s", _ROWS)],
}


async def answer(request: web.Request) -> web.StreamResponse:
    """One of the long answers, and a word for anything else, such as a title."""
    question = (await request.json())["messages"][-1]["content"]
    response = await provider.begin(request)
    for number, token in enumerate(ANSWERS.get(question, ["Title"])):
        await provider.send(response, content=token)
        if number % 10 == 0:
            await asyncio.sleep(10 / TOKENS_A_SECOND)
    await provider.send(response, "stop")
    return response


async def signed_in(browser: Browser, site: Site, account: Account) -> Page:
    page = await browser.new_page(base_url=site.url, viewport={"width": 1440, "height": 900})
    page.set_default_timeout(120_000)
    cookie = {"name": "sessionid", "value": account.session, "url": site.url}
    await page.context.add_cookies([cookie])  # type: ignore[list-item]
    return page


async def script_bytes(page: Page) -> int:
    """With an empty cache, until the page is live and the network quiet."""
    responses: list[Response] = []
    page.context.on("response", responses.append)
    await page.goto("/", wait_until="networkidle")
    await page.wait_for_selector("#chat[data-live]")
    scripts = {
        each.url for each in responses if "javascript" in each.headers.get("content-type", "")
    }
    return sum([len(await (await page.request.get(url)).body()) for url in scripts])


async def until_painted(page: Page, address: str, selector: str, loads: int) -> float:
    """The median, after one load that fills the cache."""
    await page.add_init_script(_WATCH % json.dumps([selector]))
    times = []
    for _ in range(loads + 1):
        await page.goto(address)
        moment = await page.wait_for_function("selector => painted[selector]", arg=selector)
        times.append(float(await moment.json_value()))
    return statistics.median(times[1:])


async def scroll_to_start(page: Page) -> int:
    """Turns the wheel until nothing more loads, and counts the messages."""
    await page.mouse.move(800, 400)
    while await page.locator("#messages > .earlier").count():
        await page.mouse.wheel(0, -50_000)
        await asyncio.sleep(0.05)
    return await page.locator("#messages > article").count()


async def longest_task(page: Page, question: str) -> float:
    """While typing throughout a long answer. Zero if the browser reports none of over 50 ms."""
    await page.goto("/")
    await page.wait_for_selector("#chat[data-live]")
    await page.evaluate("""() => {
        window.longest = 0;
        const note = (found) => {
            longest = Math.max(longest, ...found.getEntries().map(({ duration }) => duration));
        };
        new PerformanceObserver(note).observe({ type: "longtask" });
    }""")
    await page.keyboard.type(f"{question}\n")
    await page.wait_for_selector("article.answer[aria-busy]")
    typed = ""
    while await page.evaluate("Boolean(document.querySelector('article.answer[aria-busy]'))"):
        await page.keyboard.type(words := "and one more thing ", delay=60)
        typed += words
    status = await page.get_attribute("article.answer", "data-status")
    if status != "completed" or await page.input_value("#composer textarea") != typed:
        raise RuntimeError("The answer did not complete, or what was typed is not all there.")
    await page.wait_for_timeout(1000)  # For the last colours.
    return float(await page.evaluate("longest"))


def report(name: str, figure: str, met: bool) -> bool:
    print(f"{name:48} {figure:>24}  {'met' if met else 'MISSED'}", flush=True)
    return met


async def measure(browser: Browser, site: Site, loads: int) -> bool:
    accounts = reader, few, many, _ = site.accounts(4)
    script = (
        "from bench.filling import chats;"
        f"print(chats({reader.name!r}, 1, {MESSAGES}));"
        f"chats({few.name!r}, {FEW_THREADS}, 2); chats({many.name!r}, {MANY_THREADS}, 2)"
    )
    long_thread = site.manage("shell", "-v", "0", "-c", script).stdout.strip()
    reading, short, long, typing = [await signed_in(browser, site, each) for each in accounts]

    size = await script_bytes(typing)
    met = report("JavaScript, uncompressed", f"{size:,} bytes", size <= MOST_SCRIPT_BYTES)
    last = f"article[data-id$='-{MESSAGES - 1}'] [data-message-text]"
    took = await until_painted(reading, f"/chat/{long_thread}", last, loads)
    met &= report(
        f"{MESSAGES:,} messages: readable", f"{took:.0f} ms", took <= READABLE_MILLISECONDS
    )
    reached = await scroll_to_start(reading)
    met &= report(f"{MESSAGES:,} messages: scrolled back", f"{reached:,}", reached == MESSAGES)
    await reading.close()
    quick, slow = [await until_painted(page, "/", ROWS, loads) for page in (short, long)]
    name = f"sidebar with {FEW_THREADS} and {MANY_THREADS:,} threads"
    met &= report(name, f"{quick:.0f} and {slow:.0f} ms", slow <= quick * SIDEBAR_FACTOR)
    for question in ANSWERS:
        task = await longest_task(typing, question)
        figure = f"{task:.0f} ms" if task else "none over 50 ms"
        name = f"longest task, typing during {question}"
        met &= report(name, figure, task <= LONGEST_TASK_MILLISECONDS)
    return met


async def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mode", choices=MODES, default=MODES[0])
    parser.add_argument("--loads", type=int, default=9, help="of each page, for the median")
    parser.add_argument("--chromium", default=shutil.which("chromium"))
    options = parser.parse_args()

    async with provider.serving(answer) as env, async_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        browser = await playwright.chromium.launch(executable_path=options.chromium, args=flags)
        with Site(options.mode, env) as site:
            return 0 if await measure(browser, site, options.loads) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
