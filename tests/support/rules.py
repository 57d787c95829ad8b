"""Finding the rules, and those that a test has not fired."""
import re
from pathlib import Path

from support import ROOT, Word


def rule_files(kind: str, folder: str = "") -> list[Path]:
    """Those with a `rewrite` or a `select` group, from the root of the sources."""
    paths = [path for top in ("combine", "targets") for path in sorted((ROOT / top).rglob("*.rules"))]
    return [path.relative_to(ROOT) for path in paths
            if path.is_relative_to(ROOT / folder) and re.search(rf"(?m)^{kind} ", path.read_text())]


class Firings:
    """Collects the rules that fire in compilations with `flags`."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder / "profiles"
        self.folder.mkdir()
        self.count = 0

    def flags(self) -> list[Word]:
        self.count += 1
        return ["--stats", f"--profile={self.folder / f'{self.count}.json'}"]

    def require_all(self, paths: list[Path], remedy: str) -> None:
        fired = {place for profile in self.folder.iterdir()
                 for place in re.findall(r'(?m)"([\w/]+\.rules:\d+)",.*,[1-9]\d*\],?$', profile.read_text())}
        idle = [f"{path}:{number}: {line}" for path in paths
                for number, line in enumerate((ROOT / path).read_text().splitlines(), 1)
                if line.startswith("(") and f"{path}:{number}" not in fired]
        assert paths and not idle, "\n".join([f"These rules never fired. {remedy}", *idle])
