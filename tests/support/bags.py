"""Takes a sealed case apart and puts it together again, as a forger would."""

import hashlib
import warnings
import zipfile

ROOT = "sealed-case/"


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name.removeprefix(ROOT): archive.read(name) for name in archive.namelist()}


def zipped(path, members, *more, compression=zipfile.ZIP_STORED):
    """`more` are pairs of a whole name, or a ZipInfo, and the content."""
    with zipfile.ZipFile(path, "w", compression) as archive, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Of a name that is given twice.
        for name, content in [*((ROOT + name, each) for name, each in members.items()), *more]:
            archive.writestr(name, content)
    return path


def relisted(members):
    """With both manifests of the bag written anew."""

    def listing(names):
        return "".join(f"{sha256(members[name])}  {name}\n" for name in names).encode()

    members = dict(members)
    members["manifest-sha256.txt"] = listing(name for name in members if name.startswith("data/"))
    members["tagmanifest-sha256.txt"] = listing(
        ["bag-info.txt", "bagit.txt", "manifest-sha256.txt"]
    )
    return members


def rewrite(case, name, change):
    """Let `change` alter a file of the scan's results, and put its new hash into the summary."""
    path, summary = case / name, case / "summary.json"
    before = sha256(path.read_bytes())
    change(path)
    summary.write_text(summary.read_text().replace(before, sha256(path.read_bytes())))
