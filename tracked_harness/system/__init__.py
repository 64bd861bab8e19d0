"""All that differs between Windows and the other systems. The two modules define the same names."""

import sys

if sys.platform == "win32":
    from tracked_harness.system import windows as system
else:
    from tracked_harness.system import posix as system

__all__ = ["system"]
