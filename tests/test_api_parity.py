"""What else the pages can do, a program can too."""

from io import BytesIO

from PIL import Image


def test_a_file_is_read_again_in_another_encoding(api):
    address = f"/nodes/{api.name}/a.txt"
    api.put(f"{address}/-/file?encoding=latin-1", content="Привет".encode("cp1251"))

    node = api.post(f"{address}/-/encoding", json={"encoding": "cp1251"}).json()

    assert (node["content"]["text"], node["version"]) == ("Привет", 2)
    assert api.get(f"{address}/-/picture").status_code == 409


def test_an_image_has_a_small_copy_for_its_readers(api, stranger):
    address, sent = f"/nodes/{api.name}/a.png", BytesIO()
    Image.new("RGB", (3136, 10)).save(sent, "PNG")
    api.put(f"{address}/-/file", content=sent.getvalue())

    assert Image.open(BytesIO(api.get(f"{address}/-/picture").content)).size == (1568, 5)
    assert stranger.get(f"{address}/-/picture").status_code == 404


def test_a_key_of_ones_own_is_stored_for_the_address_shown_and_never_comes_back(own_site, provider):
    site, api = own_site()
    fields = f"name='Own', base_url={provider.url!r}, own_keys='allowed'"
    site.manage(
        "shell", "-c", f"from harnesses.models import Provider as P; P.objects.create({fields})"
    )

    def put(address):
        return api.put("/keys/Own", json={"address": address, "key": "sk-mine"}).status_code

    assert (put(provider.anthropic_url), put(provider.url)) == (409, 204)
    assert api.get("/keys").json()["results"] == [
        {"provider": "Own", "address": provider.url, "stored": True}
    ]
    api.delete("/keys/Own")
    assert not api.get("/keys").json()["results"][0]["stored"]
