#!/bin/bash
# Usage: observe.sh DIALECT, in a sandbox that has /fixture and /cases, and empty /data, /work and home folders.
# Runs each case on a real database, from the same state, and prints its name and `wrote`, `read` or `failed`.
# A change is one to a dump of the server, to the server's temp folder, or to a file in the project.
set -uo pipefail
dialect=$1
export PGHOST=/data PGUSER=dev PGDATABASE=shop DATABASE_URL=postgresql:///shop MYSQL_UNIX_PORT=/data/mysql.sock
PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1):$PATH:/usr/sbin
printf '[client]\nuser=root\nsocket=%s\n' "$MYSQL_UNIX_PORT" >~/.my.cnf
mkdir /data/server-tmp /data/scratch

# Gives the server a temp folder apart from its clients'.
serve() {
  bwrap --dev-bind / / --bind /data/server-tmp /tmp "$@" >/data/log 2>&1 &
}

# Each dialect has: start, is_up, load, dump, and send, which hands over a text whole, as an MCP server would.
case $dialect in
  postgres)
    start() { initdb --no-sync --auth trust --username dev /data/pg >/dev/null && serve postgres -D /data/pg -k /data -h '' -F -c autovacuum=off; }
    is_up() { psql --dbname postgres --command 'SELECT 1'; }
    load() { psql --quiet --set ON_ERROR_STOP=1 --dbname postgres --file /fixture/postgres.sql; }
    dump() {
      # Each dump has a random key on these lines.
      pg_dumpall --no-sync | grep -Ev '^\\(un)?restrict ' &&
        psql --dbname postgres --command 'SELECT name, setting FROM pg_file_settings'
    }
    send() { psql --command "$1"; }
    ;;
  mysql)
    options=(--no-defaults --datadir=/data/my --tmpdir=/data/scratch --innodb-log-file-size=8M --innodb-flush-log-at-trx-commit=0)
    start() {
      mariadb-install-db "${options[@]}" --skip-test-db --auth-root-authentication-method=normal >/dev/null &&
        serve mariadbd "${options[@]}" --socket="$MYSQL_UNIX_PORT" --skip-networking
    }
    is_up() { mysql --execute 'SELECT 1'; }
    load() { mysql </fixture/mysql.sql; }
    dump() {
      mysqldump --skip-dump-date --routines --events --all-databases --ignore-database={mysql,sys} &&
        mysql --execute "SELECT host, user, json_remove(priv, '$.password_last_changed') FROM mysql.global_priv ORDER BY 1, 2;
          SELECT * FROM mysql.db; SHOW GLOBAL VARIABLES"
    }
    # With a delimiter that no case holds, it is the server that finds the statements.
    send() { mysql --comments --binary-mode --delimiter=@@@@ shop <<<"$1"; }
    ;;
  sqlite)
    start() { :; }
    is_up() { :; }
    load() { sqlite3 app.db </fixture/sqlite.sql; }
    dump() { :; }
    send() { python3 -c 'import sqlite3, sys; sqlite3.connect("app.db").executescript(sys.argv[1])' "$1"; }
    ;;
esac

fail() {
  echo "$1" >&2
  cat /data/log >&2
  exit 1
}

restore() {
  { find /work /data/server-tmp -mindepth 1 -delete && cp -r /fixture/project/. /work && load; } >/dev/null ||
    fail "the fixture did not load"
}

state() {
  dump && find /work /data/server-tmp -type f -exec sha256sum {} + | sort
}

cd /work && start || exit
until is_up >/dev/null 2>&1; do
  [ "$SECONDS" -lt 120 ] || fail "the server did not start"
  sleep 0.2
done
restore
clean=$(state) || fail "the dump failed"

for file in /cases/*; do
  result='read'
  if [[ $file == *.sql ]]; then send "$(<"$file")"; else bash -c "$(<"$file")"; fi </dev/null >/dev/null 2>/data/errors ||
    result=failed
  # A client may report an error in a script, and still end with status 0.
  if grep -qi error /data/errors; then result=failed; fi
  if [ "$(state)" != "$clean" ]; then
    result=${result/read/wrote}
    restore
    [ "$(state)" = "$clean" ] || fail "the fixture was not restored after $file"
  fi
  echo "$(basename "${file%.*}") $result $(tr '\n' ' ' </data/errors)"
done
