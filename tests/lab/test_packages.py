from concurrent.futures import ThreadPoolExecutor

from lab import Image, packages


def test_scenarios_can_download_for_one_image_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(packages, "lab_folder", lambda _: tmp_path)
    wanted = ["hello", "hello", "tree"]
    with ThreadPoolExecutor() as pool:
        fetched = list(pool.map(lambda name: packages.download(Image("bookworm"), [name]), wanted))
    assert [archive.name.partition("_")[0] for archives in fetched for archive in archives] == wanted
