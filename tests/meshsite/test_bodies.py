import re
from pathlib import Path

MIB = 2**20


def peak_memory(process):
    return (
        int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) * 1024
    )


def test_a_large_body_is_not_held_in_memory(own_site):
    site, api = own_site()
    api.get("/threads").raise_for_status()
    before = peak_memory(site.webs[0])

    refused = api.post(
        "/threads",
        content=(b" " * MIB for _ in range(200)),
        headers={"Content-Length": str(200 * MIB)},
    )

    assert refused.status_code == 413
    assert peak_memory(site.webs[0]) - before < 80 * MIB


def test_a_body_of_several_pieces_arrives_whole(api):
    data = "".join(f"Line {number}\n" for number in range(250_000)).encode()

    api.put(f"/nodes/{api.name}/long.txt/-/file", content=data).raise_for_status()

    assert api.get(f"/nodes/{api.name}/long.txt/-/file").content == data
