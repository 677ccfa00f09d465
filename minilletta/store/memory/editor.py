"""One author's edits to memory, by the names that a model uses. Each is one commit."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from minilletta.core.errors import ToolError
from minilletta.core.text import count, one_line, shortened
from minilletta.core.words import normal
from minilletta.store.memory.edits import (
    path_for,
    read_file,
    with_body_rewritten,
    with_file,
    with_file_moved,
    without_file,
)
from minilletta.store.memory.files import Files, is_markdown, split
from minilletta.store.memory.git import REFLECTOR, Author
from minilletta.store.memory.repository import Change, Repository, Source, Unchanged
from minilletta.store.memory.sources import Outdated, facts_changed, quotes

Edit = Callable[[Files, str], Files]  # from the files and one path to the new files

SUBJECT_CHARACTERS = 72


@dataclass
class Editor:
    memory: Repository
    author: Author
    sources: Callable[[], Sequence[Source]] = tuple  # the messages that the author is acting on

    def read(self, name: str) -> str:
        files = self.memory.files()
        if path_for(name, files) not in files:
            name = name.removeprefix("memory/")  # as a search hit names it
        return read_file(files, path_for(name, files))

    def edit(
        self, name: str, rewrite: Callable[[str], str], summary: str, replaces: bool = False
    ) -> bool:
        """Rewrite the text below a file's frontmatter. True if that changed it."""
        return self._commit(name, summary, partial(with_body_rewritten, rewrite=rewrite), replaces)

    def write(self, name: str, content: str, description: str, overwrite: bool) -> list[str]:
        """Write a whole file, and return the lines that it had and now lacks."""
        dropped: list[str] = []

        def written(files: Files, path: str) -> Files:
            after = with_file(files, path, content, description)
            kept = set(map(normal, _lines(after, path)))
            dropped[:] = [line for line in _lines(files, path) if normal(line) not in kept]
            if dropped and not overwrite:
                raise ToolError(
                    f"not saved. That would drop {count(len(dropped), 'line')} of {path}. To add "
                    "a line, use memory_append. To drop those, call again with overwrite."
                )
            return after

        self._commit(name, f"write {description}", written)
        return dropped

    def delete(self, name: str) -> list[str]:
        """Delete a file, and return the lines that it had."""
        dropped: list[str] = []

        def deleted(files: Files, path: str) -> Files:
            dropped[:] = _lines(files, path)
            return without_file(files, path)

        self._commit(name, "remove the file", deleted)
        return dropped

    def move(self, name: str, new_name: str) -> None:
        def moved(files: Files, path: str) -> Files:
            known = files if is_markdown(path) else files | {new_name: ""}  # so as to add no ".md"
            return with_file_moved(files, path, path_for(new_name, known))

        self._commit(name, f"move to {new_name}", moved)

    def _commit(self, name: str, summary: str, edit: Edit, replaces: bool = False) -> bool:
        def change(files: Files) -> Files:
            return edit(files, path_for(name, files))

        heading, files, sources = name, self.memory.files(), tuple(self.sources())
        if self.author == REFLECTOR:
            heading = "fix(reflection)" if replaces else "feat(reflection)"
        summary = summary.replace(" - ", " ", 1).replace("\n- ", "; ")
        subject = shortened(one_line(f"{heading}: {summary}"), SUBJECT_CHARACTERS)
        if len(sources) > 1:
            sources = _quoted(sources, Change(files, change(files), self.author)) or sources
        try:
            path = path_for(name, files) if replaces else ""
            return bool(self.memory.edit(change, subject, self.author, sources, path))
        except Unchanged:
            return False
        except Outdated as error:
            if self.author != REFLECTOR:
                raise
            # A failed run would only read the same words again, so save the rest and go on.
            if self._commit(name, "add what is new", partial(_additions, edit, error.lines)):
                return True
            error.status = "held"
            raise


def _lines(files: Files, path: str) -> list[str]:
    return [line for line in split(files.get(path, ""))[1].split("\n") if line.strip()]


def _quoted(sources: tuple[Source, ...], change: Change) -> tuple[Source, ...]:
    """For each added line, the last message that has it word for word. None if a line has none."""
    found = []
    for line in facts_changed(change)[0]:
        if not (holders := [source for source in sources if quotes(source.text, line)]):
            return ()
        found.append(holders[-1])
    return tuple(dict.fromkeys(found))


def _additions(edit: Edit, stale: list[str], files: Files, path: str) -> Files:
    """The edit without its `stale` lines; or no edit, if they were to replace other lines."""
    after = edit(files, path)
    if facts_changed(Change(files, after, REFLECTOR))[1]:
        return files
    kept = [line for line in after[path].split("\n") if line.strip() not in stale]
    return after | {path: "\n".join(kept)}
