# Takes the database's entry point through what befalls a pod. It runs in the image, and stops at the first surprise.
set -eux

await() { until "$@"; do sleep 0.05; done; }
# start PASSWORD gives the entry point a process group, so that all of it can be killed as with a container.
start() {
	DATABASE_PASSWORD=$1 setsid /entrypoint >"/tmp/$2.log" 2>&1 &
	pid=$!
}
kill_all() {
	kill -KILL "-$pid"
	wait "$pid" || true
}
# sql PASSWORD STATEMENT goes over the network, as the roles do.
sql() { PGPASSWORD=$1 psql --host=127.0.0.1 --no-align --tuples-only --command="$2"; }
refused() { if "$@"; then exit 1; fi; }
trap 'tail -n 30 /tmp/*.log' EXIT

: A start that is killed half way through initdb leaves nothing in the way.
first="it's \\ \$first"
start "$first" killed
await test -e "$PGDATA.new/global/pg_control"
kill_all
test ! -e "$PGDATA"
start "$first" first
await pg_isready --quiet
sql "$first" "CREATE TABLE notes AS SELECT lower('ÉTÉ') AS note"
test "$(sql "$first" "SELECT timestamptz '2027-01-01 00:00Z' AT TIME ZONE 'Asia/Tokyo'")" = '2027-01-01 09:00:00'
refused sql wrong 'SELECT 1'
refused env PGPASSWORD="$first" psql --host=127.0.0.1 --username=postgres --command='SELECT 1'

: The next pod waits for the last, which stops cleanly though it has a client. The new password holds.
sql "$first" 'SELECT pg_sleep(3600)' &
has_client() { test "$(sql "$first" "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'PgSleep'")" = 1; }
await has_client
last=$pid
start second second
await grep -q 'Waiting for another server' /tmp/second.log
kill -TERM "$last"
wait "$last"
grep 'database system is shut down' /tmp/first.log
await pg_isready --quiet
refused sql "$first" 'SELECT 1'
sql second "INSERT INTO notes VALUES ('late')"

: After a kill, the lock file names a process that lives, and the kubelet has opened the files to the group.
kill_all
sed -i "1s/.*/1/" "$PGDATA/postmaster.pid" /tmp/.s.PGSQL.5432.lock
chmod -R g+rwX "$PGDATA"
start second third
await pg_isready --quiet

: A backup comes back.
pg_dump --format=custom --file=/tmp/backup
psql --command='DROP TABLE notes'
pg_restore --dbname=fission /tmp/backup
test "$(sql second "SELECT string_agg(note, ' ' ORDER BY note) FROM notes")" = 'late été'
kill -TERM "$pid"
wait "$pid"

: The data of another major version is refused.
echo 17 >"$PGDATA/PG_VERSION"
start second other
refused wait "$pid"
grep 'holds data of PostgreSQL 17.*pg_dump' /tmp/other.log
