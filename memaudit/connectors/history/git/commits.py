"""Walks back from HEAD, and finds the commits that changed the wanted files."""

import heapq
import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import lru_cache
from graphlib import TopologicalSorter
from typing import NamedTuple

from memaudit.connectors.history.git.repository import OBJECT_ID, Repository, UnreadableError
from memaudit.connectors.ingest.json_fields import instant

MAX_COMMITS = 20_000

_LINK = re.compile(rb"(?m)^(tree|parent) (" + OBJECT_ID + rb")$")
_PERSON = re.compile(rb"(?m)^(author|committer) ([^\n]*) (\d{1,11}) [+-]\d+$")
_MAX_DEPTH = 200

# A file's path in the repository, by part.
FilePath = tuple[bytes, ...]
_Wanted = dict[bytes, "_Wanted"]


class Commit(NamedTuple):
    """People and times are whatever the committer chose to write."""

    id: str
    tree: str
    parents: list[str]
    author: str | None
    authored_at: datetime | None
    committer: str | None
    seconds: int


class Change(NamedTuple):
    """A file's blob in a commit, and in each of its parents. None where there is no such file."""

    path: FilePath
    blob: str | None
    before: list[str | None]


class Walk:
    """`gap` says why some of the history was left out, if any was."""

    def __init__(self, repository: Repository, paths: list[FilePath]) -> None:
        self.gap: str | None = None
        self.visited: dict[str, Commit] = {}
        self._repository = repository
        self._commit = lru_cache(4096)(self._read_commit)
        self._tree = lru_cache(4096)(self._read_tree)
        self._entry = re.compile(rb"(\d+) ([^\0]+)\0(.{%d})" % (len(repository.head) // 2), re.S)
        self._wanted: _Wanted = {}
        for path in paths:
            level = self._wanted
            for part in path[:_MAX_DEPTH]:
                level = level.setdefault(part, {})

    def at_head(self) -> dict[FilePath, str]:
        if (head := self._commit(self._repository.head)) is None:
            raise UnreadableError("the commit at HEAD is missing or damaged")
        return {each.path: each.blob for each in self._differences(head.tree, []) if each.blob}

    def changes(self) -> Iterator[tuple[Commit, Change]]:
        """Newest first. A merge changed a file only if it differs from every parent."""
        pending, queued = [(0, self._repository.head)], {self._repository.head}
        while pending:
            if len(self.visited) == MAX_COMMITS:
                raise UnreadableError(f"it has more than {MAX_COMMITS:,} commits")
            commit = self._commit(heapq.heappop(pending)[1])
            assert commit is not None
            parents = [each for each in map(self._commit, commit.parents) if each]
            for parent in parents:
                if parent.id not in queued:
                    queued.add(parent.id)
                    heapq.heappush(pending, (-parent.seconds, parent.id))
            if len(parents) < len(commit.parents):
                # It would seem to have added everything that it holds.
                is_shallow = self._repository.is_shallow
                self.gap = "it is a shallow clone" if is_shallow else "a commit is missing"
                continue
            self.visited[commit.id] = commit
            for change in self._differences(commit.tree, [parent.tree for parent in parents]):
                yield commit, change

    def sequences(self) -> Mapping[str, int]:
        """Microseconds, but always after the parents', whatever the clocks claim."""
        parents = {
            commit.id: [each for each in commit.parents if each in self.visited]
            for commit in self.visited.values()
        }
        order: dict[str, int] = {}
        for each in TopologicalSorter(parents).static_order():
            later = (order[parent] + 1 for parent in parents[each])
            order[each] = max([self.visited[each].seconds * 10**6, *later])
        return order

    def _differences(
        self, tree: str | None, before: list[str | None], path: FilePath = ()
    ) -> Iterator[Change]:
        now, earlier = self._tree(tree, path), [self._tree(each, path) for each in before]
        for name in sorted(set(now).union(*earlier)):
            mine, theirs = now.get(name), [each.get(name) for each in earlier]
            if mine in theirs:
                continue
            if self._below(path)[name]:
                yield from self._differences(mine, theirs, (*path, name))
            else:
                yield Change((*path, name), mine, theirs)

    def _below(self, path: FilePath) -> _Wanted:
        level = self._wanted
        for part in path:
            level = level[part]
        return level

    def _read_tree(self, tree: str | None, path: FilePath) -> dict[bytes, str]:
        """Only the wanted names, and no link or submodule."""
        if tree is None:
            return {}
        if (raw := self._repository.read(tree, "tree")) is None:
            raise UnreadableError("a tree is missing or damaged")
        wanted, found, offset = self._below(path), {}, 0
        while entry := self._entry.match(raw, offset):
            (mode, name, object_id), offset = entry.groups(), entry.end()
            if name in wanted and mode.lstrip(b"0").startswith(b"40" if wanted[name] else b"100"):
                found[name] = object_id.hex()
        return found

    def _read_commit(self, commit_id: str) -> Commit | None:
        header = (self._repository.read(commit_id, "commit") or b"").partition(b"\n\n")[0]
        links = [(kind, value.decode()) for kind, value in _LINK.findall(header)]
        if not links or links[0][0] != b"tree":
            return None
        people = {
            role: (name[:500].decode(errors="backslashreplace"), int(seconds))
            for role, name, seconds in reversed(_PERSON.findall(header))
        }
        author, authored = people.get(b"author", (None, None))
        committer, seconds = people.get(b"committer", (None, 0))
        parents = [value for kind, value in links if kind == b"parent"]
        return Commit(
            commit_id, links[0][1], parents, author, instant(authored), committer, seconds
        )
