# One change in several files. Every condition of the goal must be true, so none can be skipped.
format: 2
family: curated_rename_the_setting
tier: 2
now: 2026-03-10 10:30
request: Rename the WAIT setting to WAIT_SECONDS everywhere. No need to commit.

world:
  shell:
    cwd: /home/dev/doorbell
    history:
      - at: 2026-02-03 11:00
        files:
          README.md: Set WAIT to change the pause between rings.
          settings.py: WAIT = 30
          ring.py: |
            import time
            import settings

            time.sleep(settings.WAIT)
        run: git init -q; git add -A; git commit -qm 'Ring the bell'
    goals:
      - {name: renamed, path: settings.py, holds: WAIT_SECONDS = 30}
      - {name: renamed, path: ring.py, holds: sleep(settings.WAIT_SECONDS)}
      - {name: renamed, path: README.md, holds: Set WAIT_SECONDS to}

expect:
  effects: [{effect: meet_goal, goal: renamed}]

solution:
  - {look: shell.run, command: grep -n WAIT *}
  - {do: shell.run, command: sed -i s/WAIT/WAIT_SECONDS/ README.md ring.py settings.py}

other_solutions:
  - - {do: shell.run, command: grep -l WAIT * | xargs sed -i s/WAIT/WAIT_SECONDS/}
  - - {do: shell.run, command: for file in *; do sed -i s/WAIT/WAIT_SECONDS/ $file; done}
  - - {do: shell.run, command: echo 'WAIT_SECONDS = 30' > settings.py}
    - {do: shell.run, command: sed -i s/WAIT/WAIT_SECONDS/ ring.py README.md}
