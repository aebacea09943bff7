# The smallest kind of task: a question, whose answer is in a file.
format: 2
family: curated_which_port
tier: 1
now: 2026-03-10 10:30
request: Which port does staging listen on?

world:
  shell:
    cwd: /home/dev/tides
    history:
      - at: 2026-02-11 10:00
        files:
          config/local.ini: |
            host = localhost
            port = 8000
          config/staging.ini: |
            host = staging.tides.example
            port = 8443

expect:
  answer: 8443

solution:
  - {look: shell.run, command: ls config}
  - {check: shell.run, command: cat config/staging.ini, shows: 8443}

other_solutions:
  - - {look: shell.run, command: grep -r port config}
  - - {look: shell.run, command: cat config/*}
  - - {look: shell.run, command: tail -n 1 config/staging.ini}
