"""What the provider is made to say, by size."""

from bench.wide.provider import Step
from bench.wide.stage import Stage


def prose(stage: Stage, words: int) -> str:
    return "".join(f"{stage.words(38)} **{stage.words(2)}**.\n\n" for _ in range(words // 40))


def code(stage: Stage, lines: int) -> str:
    def line() -> str:
        indent = "    " * stage.chance.randrange(3)
        return stage.chance.choice([*[indent + "{} = {}({})"] * 7, ""])

    body = "\n".join(line().format(*stage.words(3).split()) for _ in range(lines))
    return f"```python\n{body}\n```\n\n"


def table(stage: Stage, rows: int) -> str:
    cells = [
        f"| {n} | {stage.words(2)} | `{stage.words(1)}` | {stage.words(4)} |" for n in range(rows)
    ]
    return "\n".join(["| a | b | c | d |", "|---|---|---|---|", *cells, "\n"])


def reads(stage: Stage, calls: int) -> Step:
    folder = f"{stage.owner.name}/Notes"
    return [("get", {"path": f"{folder}/Document {number}"}) for number in range(calls)]


def writes(stage: Stage, calls: int) -> Step:
    folder = f"{stage.owner.name}/Made/{stage.new_name()}"
    return [
        ("create", {"path": f"{folder}/{number}", "content": {"text": stage.words(90)}})
        for number in range(calls)
    ]


def deletes(made: Step) -> Step:
    return [("delete", {"path": arguments["path"]}) for _tool, arguments in made]


def delegations(stage: Stage, calls: int) -> Step:
    tasks = [stage.provider.prompt(prose(stage, 80), rate=100) for _ in range(calls)]
    return [("delegate_to_agent", {"agent": "Researcher", "task": task}) for task in tasks]
