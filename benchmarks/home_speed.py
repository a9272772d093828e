"""What unrelated files add to the audit of a developer's home, against `find` over them."""

import argparse
import subprocess
import tempfile
from pathlib import Path

from measure import MEMAUDIT, run, typical, use_two_cores

FILES_PER_FOLDER = 20
ENDINGS = (".py", ".ts", ".go", ".c", ".h", ".js", ".png", ".json", ".md", ".yaml")


def make_home(home: Path, repositories: int) -> list[Path]:
    memory = home / ".claude/projects/-home-dev-src/memory"
    memory.mkdir(parents=True)
    (memory / "MEMORY.md").write_text("- Prefers short commits.\n")
    folders = [home / f"src/team-{n % 10}/service-{n}" for n in range(repositories)]
    author = ("-c", "user.name=Dev", "-c", "user.email=dev@example.org")
    for folder in folders:
        folder.mkdir(parents=True)
        (folder / "CLAUDE.md").write_text(f"# {folder.name}\n\n- Test {folder.name} first.\n")
        for words in (("init", "-q", "--template="), ("add", "."), (*author, "commit", "-qmStart")):
            subprocess.run(["git", "-C", str(folder), *words], check=True)
    return folders


def add_files(repositories: list[Path], files: int) -> None:
    for n in range(files // FILES_PER_FOLDER):
        number, which = divmod(n, len(repositories))
        folder = repositories[which] / f"package-{number // 16}/part-{number % 16}"
        folder.mkdir(parents=True)
        for each in range(FILES_PER_FOLDER):
            (folder / f"module_{each}{ENDINGS[each % len(ENDINGS)]}").touch()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=1_000_000)
    parser.add_argument("--repositories", type=int, default=200)
    parser.add_argument("--runs", type=int, default=3)
    arguments = parser.parse_args()
    print(use_two_cores())
    with tempfile.TemporaryDirectory() as scratch:
        home, audits, finds = Path(scratch, "home"), [], []
        repositories = make_home(home, arguments.repositories)
        for files in (0, arguments.files):
            add_files(repositories, files)
            cases = (Path(scratch, f"case-{files}-{n}") for n in range(arguments.runs))
            audit = (*MEMAUDIT, "audit", home, "-o")
            audits.append(typical([run(*audit, case, statuses=(0, 1)) for case in cases]))
            finds.append(typical([run("find", home) for _ in range(arguments.runs)]))
    print(f"{arguments.files:,} unrelated files in {arguments.repositories} repositories")
    for clock in ("seconds", "cpu_seconds"):
        without, full, found_without, found = (getattr(each, clock) for each in (*audits, *finds))
        added, baseline = full - without, found - found_without
        print(
            f"{clock}: the audit takes {without:.2f} without them and {added:.2f} more with them; "
            f"find takes {baseline:.2f} over them. Ratio {added / baseline:.1f}"
        )
    print(f"peak memory: {audits[1].peak_gb:.2f} GB")


if __name__ == "__main__":
    main()
