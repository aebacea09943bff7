"""The programs that are written here, and those of bashkit that tasks depend on."""

import io
import shlex
import tarfile
import unittest

from hypothesis import given, settings
from hypothesis import strategies as st

from viveka.domains.ops.machine.disk import HOME, Machine
from viveka.domains.ops.machine.programs import PROGRAMS
from viveka.domains.ops.machine.shell import run

NOW = 1_750_000_000
MAKEFILE = "OUT := d\n.PHONY: clean\nout: f\n\t@cp $< $@\nclean:\n\t-false\n\trm -r $(OUT)\n"
SETUP = "mkdir d e; echo 1 > f; echo 2 > g; echo 3 > d/h; echo 4 > e/i; ln -s d l"
START = run(Machine(), f"{SETUP}; printf %s '{MAKEFILE}' > Makefile", NOW - 3 * 86400).machine
WORDS = "f d d/ l/ . .. / '' - -- -r -f -a -n -d -c -x -t -u -i -s -l -C -name -exec {} + ; ( ) %"
WORDS += " 1 -1 99999999999999 é +%é -printf -size -mtime cf xf .dump .import a=b XXX d/h/x"


class Programs(unittest.TestCase):
    def check(self, cases):
        for command, output in cases.items():
            with self.subTest(command):
                self.assertEqual(run(START, command, NOW).output.split(), output.split())

    def test_safeguards_and_refusals_change_nothing(self):
        for command in (
            *("mv -n f g", "mv -i f g", "cp -n f g", "cp -i f g", "rm -i f", "/bin/rm -i f"),
            *("mv f nowhere/", "mv f f", "mv d d/x", "mv -T d e", "cp f f", "cp d x", "rm d"),
            *("rm -rf .", "rm -rf /", "rm -rf ''", "rm --bogus f", "ln f x", "mv f /usr/bin"),
            *("rsync -an --delete d/ e", "rsync -a d host:e", "rsync -a --delete nowhere/ e"),
            *("find . -delete -bogus", "make -n clean", "python3 x.py", "tar cjf t d"),
            "set -o noclobber; echo x > f",
            "set -o noclobber; sort f > f",
        ):
            with self.subTest(command):
                self.assertIs(run(START, command, NOW).machine, START)

    def test_what_destroys_on_a_real_machine_destroys_here(self):
        self.check(
            {
                "sort f > f; cat f": "",
                "cat g ./f | sort > f; cat f": "2",
                "rm -rf l/; ls d": "",
                "find l/ -type f -delete; ls d": "",
                "echo y | rm -i f 2>/dev/null; ls f* 2>/dev/null": "",
                "cp /dev/null f; cat f": "",
                "shred -u f; echo [fg]": "g",
                "echo g | xargs rm; echo [fg]": "f",
                "echo 'rm $1' > s; chmod +x s; ./s f; source s g; echo [efg]": "e",
            }
        )

    def test_times(self):
        self.check(
            {
                "mv f x; cp -p x y; cp x z; cp -a d c; find x y z c/h -mtime +2": "x y c/h",
                "touch -d '2 hours ago' f; find . -newer g; date -r f +%R": "./f 13:06",
                "echo > g; ls -t f g; [ g -nt f ] && echo newer": "g f newer",
                "ls -l f": "-rw-r--r-- 1 dev dev 2 Jun 12 15:06 f",
                "date -d yesterday -I; date -d '1 month ago' +%F": "2025-06-14 2025-05-15",
            }
        )

    def test_modes(self):
        self.check(
            {
                "chmod -R go-rx d; chmod +x f; stat -c %a d d/h f": "700 600 755",
                "chmod 755 f; sed -i s/1/5/ f; cat f; stat -c %a f": "5 755",
            }
        )

    def test_a_rewritten_file_keeps_its_mode(self):
        before = run(START, "chmod 755 f g", NOW).machine
        after = run(before, "echo 5 | tee g > f; chmod 644 g", NOW).machine
        self.assertEqual([after.nodes[f"{HOME}/{name}"].mode for name in "fg"], [0o755, 0o644])

    def test_comparing(self):
        self.check(
            {
                "diff -rq d e; echo $?": "Only in d: h Only in e: i 1",
                "diff <(cat f) <(cat f) && diff -q <(cat f) g >/dev/null; echo $?": "1",
                "cat f | diff - g": "1c1 < 1 --- > 2",
                "cmp -s f g; echo $?; sha256sum f > s; sha256sum -c s": "1 f: OK",
                "realpath l/h; readlink l": f"{HOME}/d/h d",
            }
        )

    def test_rsync(self):
        self.check(
            {
                "rsync -a d e; find e": "e e/d e/d/h e/i",
                "rsync -a d/ e; find e": "e e/h e/i",
                "rsync -a --delete d/ e/; find e": "e e/h",
                "rsync -a --delete d e; find e": "e e/d e/d/h e/i",
                "rsync -a --delete --exclude i d/ e; find e": "e e/h e/i",
                "rsync -avn --delete d/ e | grep deleting": "deleting i",
                "rsync f g; cat g": "1",
            }
        )

    def test_make(self):
        self.check(
            {
                "make; cat out; make": "1 make: Nothing to be done for 'out'.",
                "make -n clean OUT=e": "false rm -r e",
                "make -s clean 2>/dev/null; echo [de]": "e",
                "make other 2>/dev/null; echo $?": "2",
            }
        )

    def test_archives(self):
        data = run(START, "tar czf t.tgz d l", NOW).machine.nodes[f"{HOME}/t.tgz"].data
        with tarfile.open(fileobj=io.BytesIO(data)) as archive:
            self.assertEqual(archive.getnames(), ["d", "d/h", "l"])
            self.assertEqual(archive.extractfile("d/h").read(), b"3\n")
        self.check(
            {
                "tar -czf t -C d .; tar xf t -C e; cat e/h": "3",
                "tar cf - d | tar xf - -C e; cat e/d/h": "3",
                "tar czf t d; truncate -s 40 t; tar tzf t 2>/dev/null; echo $?": "2",
                "cat f | gzip > z.gz; gzip -t z.gz && zcat < z.gz; gunzip z.gz; cat z": "1 1",
                "gzip f; truncate -s 15 f.gz; gzip -t f.gz 2>/dev/null; echo $?": "1",
            }
        )

    @settings(max_examples=300, derandomize=True, database=None, deadline=None)
    @given(st.sampled_from(sorted(PROGRAMS)), st.lists(st.sampled_from(shlex.split(WORDS))))
    def test_no_arguments_raise(self, name, words):
        run(START, shlex.join([name, *words[:5]]), NOW)
