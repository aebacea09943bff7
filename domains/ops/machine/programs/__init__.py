"""The programs that bashkit lacks, or has otherwise than a real machine does."""

from ..git import git
from ..invocation import Program

PROGRAMS: dict[str, Program] = {"git": git}
