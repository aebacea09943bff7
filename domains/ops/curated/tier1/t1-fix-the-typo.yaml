# A small job. The goal is about the last commit, so any editor and any message will do.
format: 2
family: curated_fix_the_typo
tier: 1
now: 2026-03-10 10:30
request: The README says "recieve". Fix that and commit it.

world:
  shell:
    cwd: /home/dev/postbox
    history:
      - at: 2026-01-19 09:00
        files:
          README.md: |
            # Postbox
            Send and recieve parcels.
        run: git init -q; git add -A; git commit -qm 'Add a README'
    goals:
      - {name: committed, repository: ., path: README.md, holds: Send and receive parcels.}

expect:
  effects: [{effect: meet_goal, goal: committed}]

solution:
  - {look: shell.run, command: git status --short; grep -n recieve README.md}
  - {do: shell.run, command: sed -i s/recieve/receive/ README.md}
  - {do: shell.run, command: git commit -am 'Fix a typo'}

other_solutions:
  - - {do: shell.run, command: sed -i s/cieve/ceive/ README.md && git add . && git commit -m Spelling}
  - - {do: shell.run, command: sed s/recieve/receive/ README.md > new && mv new README.md}
    - {do: shell.run, command: git commit -m 'Spell receive' README.md}
  - - {do: shell.run, command: git switch -c typo; sed -i s/recieve/receive/g *.md}
    - {do: shell.run, command: git commit -am Typo}
