#!/bin/sh
# Stands in for nvidia-bug-report.sh, which needs root and writes its report to the current folder.
state=$(dirname "$0")/state
if [ "$(id -u)" != 0 ]; then
	echo "ERROR: Please run nvidia-bug-report.sh as root." >&2
	exit 1
fi
echo run >>"$state/bug-reports"
while [ -e "$state/bug-report-hangs" ]; do sleep 0.1; done
gzip <"$state/kernel.log" >nvidia-bug-report.log.gz
