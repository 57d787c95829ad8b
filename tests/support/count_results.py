"""Prints one closing line for several JUnit files."""
import sys
from xml.etree import ElementTree

cases = [case for path in sys.argv[1:] for case in ElementTree.parse(path).iter("testcase")]
failed = sum(any(child.tag in ("failure", "error") for child in case) for case in cases)
skipped = sum(case.find("skipped") is not None for case in cases)
print(f"{len(cases) - failed - skipped} passed, {failed} failed, {skipped} skipped")
