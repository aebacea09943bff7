"""Shell functions, for what neither bashkit nor a program of ours can do alone."""

# Only bashkit's gzip can pass bytes through a pipe, but it cannot test an archive.
_GZIP = """NAME() {
  case " $* " in *" -t "*|*" -tv "*|*" -vt "*|*" --test "*) /bin/zcat "$@";;
  *) command NAME "$@";; esac
}"""

# By the text that a command must hold to need it.
_FUNCTIONS = {
    "gzip": _GZIP.replace("NAME", "gzip"),
    "gunzip": _GZIP.replace("NAME", "gunzip"),
    "zcat": 'zcat() { command gunzip -c "$@"; }',
    # Only bashkit's diff, which this odd path names, can read a process substitution.
    "<(": """diff() {
      case "$*" in */dev/fd/*) /usr/./bin/diff "$@";; *) command diff "$@";; esac
    }""",
    # The clock stands still.
    "time ": r"TIMEFORMAT=$'\nreal\t0m0.000s\nuser\tunavailable\nsys\tunavailable'",
    # bashkit cannot climb out of a folder that has been deleted.
    "cd ..": """cd() {
      if [[ $1 == ..* && ! -d $PWD ]]; then builtin cd "${PWD%/*}/${1#..}"; else builtin cd "$@"; fi
    }""",
}


def prelude(script: str) -> str:
    return "".join(f"{function}\n" for sign, function in _FUNCTIONS.items() if sign in script)
