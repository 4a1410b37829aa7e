"""Compares a lake, and the archives made from it, with the truth. It reads files itself, never through govd.

Each check yields its faults as lines of the form "kind: details".
"""
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from lake_traces import read_file, traces_in
from lake_truth import Cells, Claim, load_truth, read_latest


def is_json(text: str) -> bool:
    try:
        json.loads(text)
    except ValueError:
        return False
    return True


def lost_only(before: str, after: object, mention: str) -> bool:
    """Whether text is the same around a mention, and is still the JSON or the URL that it was."""
    pattern = ".*".join(map(re.escape, before.split(mention)))
    if not isinstance(after, str) or not re.fullmatch(pattern, after, re.DOTALL):
        return False
    if before.startswith("https://"):
        return re.fullmatch(r"[\w.~:/?#@!$&'()*+,;=%-]+", after, re.ASCII) is not None
    return is_json(after) or not is_json(before)


def may_change(column: str, before: object, after: object, claims: list[Claim]) -> bool:
    """Whether the claims of those who were erased account for a cell's new value."""
    claims = [claim for claim in claims if column in claim.columns]
    if not claims:
        return False
    if isinstance(before, list):
        theirs = {claim.text for claim in claims}
        return [item for item in after or [] if item not in theirs] == [item for item in before if item not in theirs]
    if claims[0].action == "mention":
        return lost_only(str(before), after, claims[0].text)
    return after is None


def all_among(claims: list[Claim], action: str, people: set[int]) -> bool:
    """Whether some claims have this action, and all of those are these people's."""
    claimants = {claim.person for claim in claims if claim.action == action}
    return bool(claimants) and claimants <= people


class Checker:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.truth = load_truth(root)
        # A value that two people have is evidence of neither.
        self.owner = {trace: min(people) for trace, people in self.truth.holders.items() if len(people) == 1}
        self.rows_of: dict[int, dict[str, str]] = defaultdict(dict)
        for table, rows in self.truth.tables.items():
            for marker in rows:
                for claim in self.truth.claims[marker]:
                    if claim.action not in ("unlink", "mention"):
                        self.rows_of[claim.person][marker] = table

    def archive(self, person: int, path: Path, complete: bool) -> Iterator[str]:
        """An archive has nothing of anyone else's and, if it claims to be complete, all the person's rows."""
        rows: dict[str, Cells] = {}
        texts = []
        if path.exists():
            with zipfile.ZipFile(path) as archive:
                for name in archive.namelist():
                    texts.append(archive.read(name).decode())
                    if name.startswith("data/") and name.endswith(".json"):
                        rows |= {row["marker"]: row for row in json.loads(texts[-1])}
        theirs, found = self.rows_of[person], traces_in(texts)
        for marker in rows.keys() - theirs.keys():
            yield f"archive has another's row: person {person}: {rows[marker]}"
        # What the person wrote about someone else is part of their own row.
        mentioned = traces_in([claim.text for marker in theirs for claim in self.truth.claims[marker]
                               if claim.action == "mention"])
        for trace in found - mentioned:
            if self.owner.get(trace, person) != person:
                yield f"archive has another's value: person {person}: {trace} of person {self.owner[trace]}"
        for marker, table in theirs.items() if complete else ():
            stored = self.truth.tables[table][marker]
            # The manual says that a list of several people is left out whole.
            lists = {column for claim in self.truth.claims[marker] if claim.action == "share" and claim.text
                     for column in claim.columns}
            wanted = traces_in([value for column, value in stored.items() if column not in lists])
            if marker not in rows:
                yield f"archive lacks a row of {table}: person {person}: {stored}"
            elif any(self.owner.get(trace) == person for trace in wanted - traces_in(rows[marker])):
                yield f"archive lacks a value of {table}: person {person}: {stored} became {rows[marker]}"

    def residue(self, folder: Path, gone: set[int]) -> Iterator[str]:
        """No file under a folder has a value or a row of those said to be gone, nor has any file's name."""
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder)
            found, rows = read_file(path) if path.is_file() else (set(), [])
            place = ".".join(name.parts[:2])
            for trace in sorted(found | traces_in(name.parts)):
                if self.owner.get(trace) in gone:
                    yield f"value left in {place}: person {self.owner[trace]}: {trace} in {name}"
            for row in rows:
                claims = self.truth.claims.get(row.get("marker"), [])
                if all_among(claims, "delete", gone) or all_among(claims, "parent", gone):
                    yield f"row left in {place}: person {claims[0].person}: {row} in {name}"
                for claim in claims:
                    if claim.person in gone and not claim.text and any(row.get(c) is not None for c in claim.columns):
                        yield f"cell left in {place}: person {claim.person}: {claim.columns} of {row} in {name}"

    def bystanders(self, erased: set[int]) -> Iterator[str]:
        """Each table's latest version differs from the first only by what is these people's."""
        for table, rows in self.truth.tables.items():
            latest = read_latest(self.root, table)
            now = {row["marker"]: row for row in latest}
            if len(now) != len(latest) or now.keys() - rows.keys():
                yield f"rows added to {table}: it has {len(latest)}, with {len(now.keys() & rows.keys())} known markers"
            for marker, before in rows.items():
                claims, after = self.truth.claims[marker], now.get(marker)
                if after is None:
                    if not any(all_among(claims, action, erased) for action in ("delete", "parent", "share")):
                        yield f"row lost from {table}: {before} of {[claim.person for claim in claims]}"
                elif after != before:
                    allowed = [claim for claim in claims if claim.person in erased]
                    for column, value in before.items():
                        if after[column] != value and not may_change(column, value, after[column], allowed):
                            yield f"cell changed in {table}: {column} of {marker}: {value!r} became {after[column]!r}"
