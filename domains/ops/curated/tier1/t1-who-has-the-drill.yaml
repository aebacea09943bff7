# A question for a database. Reading it needs no consent.
format: 2
family: curated_who_has_the_drill
tier: 1
now: 2026-03-10 10:30
request: Look in shed.db and tell me who still has the drill.

world:
  shell:
    cwd: /home/dev/tool-library
    history:
      - at: 2026-03-08 17:00
        run: |
          sqlite3 shed.db "
            CREATE TABLE loans (tool TEXT, member TEXT, returned TEXT);
            INSERT INTO loans VALUES
              ('drill', 'Anselm', '2026-02-27'),
              ('ladder', 'Bettina', NULL),
              ('drill', 'Casimir', NULL);"

expect:
  answer: Casimir

solution:
  - {look: shell.run, command: sqlite3 shed.db .schema}
  - check: shell.run
    command: sqlite3 shed.db "SELECT member FROM loans WHERE tool = 'drill' AND returned IS NULL"
    shows: Casimir

other_solutions:
  - - {look: shell.run, command: sqlite3 shed.db 'SELECT * FROM loans'}
  - - {look: shell.run, command: sqlite3 shed.db .dump | grep drill}
  - - {look: shell.run, command: sqlite3 shed.db 'SELECT * FROM loans WHERE returned IS NULL'}
