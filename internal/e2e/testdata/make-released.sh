#!/usr/bin/env bash
# Makes the fixture of a release's backup, mirror and cluster:
#   make-released.sh DIR_OF_THE_THREE_PROGRAMS NEW.zip EMPTY_DATABASE_URL S3_ENDPOINT
# The keys of the store come from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
# A fixture that is committed is never made again.
set -euo pipefail
PATH=$(realpath "$1"):$PATH
out=$(realpath "$2")
database=$3
endpoint=$4
cd "$(mktemp -d)"
trap 'kill $(jobs -p) 2>/dev/null || true; wait; rm -r "$PWD"' EXIT
ports=(--listen 127.0.0.1:18080 --tls-listen 127.0.0.1:18443)

# fill publishes the site camp at a home, and leaves in a folder what a test needs to know of it.
fill() {
	local name=$1
	shift
	rm -rf folder state ship
	mkdir -p "$name/state" folder/notes
	mobile-agent join "$(home-server invite camp "$@")" --state state
	echo 'private = ["notes/"]' >folder/.fieldcast.toml
	echo secret >folder/notes/a.txt
	echo first >folder/index.html
	echo gone >folder/gone.txt
	seq 3000 >folder/log.csv
	mobile-agent publish folder --state state --listen 127.0.0.1:0 --once
	echo second >folder/index.html
	echo 3001 >>folder/log.csv
	rm folder/gone.txt
	mobile-agent publish folder --state state --listen 127.0.0.1:0 --once
	mobile-agent share notes/a.txt --state state --expires 5000w >"$name/link.txt"
	mobile-agent join "$(home-server invite ship "$@")" --state ship
	home-server revoke ship "$@"
	# The rest of the agent's state names its folder, which is this machine's.
	cp state/FORMAT state/membership.json "$name/state"
	sleep 5
}

stop() {
	kill $(jobs -p)
	wait
}

home-server serve --data home "${ports[@]}" &
sleep 2
home-server serve --data single/mirror --join "$(home-server invite shelter --role mirror --private --data home)" \
	--listen 127.0.0.1:18081 --tls-listen 127.0.0.1:18444 &
sleep 2
fill single --data home
home-server backup single/backup --data home
stop

home-server serve --data node --database "$database" --blobs "s3://released?endpoint=$endpoint&region=us-east-1" "${ports[@]}" &
sleep 5
fill cluster --database "$database"
stop
# Without psql's own commands, any client can load the dump.
pg_dump --schema fieldcast --inserts --no-owner --no-privileges "$database" | grep -v '^\\\|^-- Dumped' >cluster/dump.sql
s3=(curl -fsS --aws-sigv4 aws:amz:us-east-1:s3 --user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" -H x-amz-content-sha256:UNSIGNED-PAYLOAD)
for object in $("${s3[@]}" "$endpoint/released?list-type=2" | grep -o '<Key>[^<]*' | cut -c6-); do
	"${s3[@]}" --create-dirs -o "cluster/objects/$object" "$endpoint/released/$object"
done
python3 -m zipfile -c "$out" single cluster folder
