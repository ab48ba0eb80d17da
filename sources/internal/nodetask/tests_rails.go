package nodetask

import (
	"fmt"

	"gpuctl/cluster"
	"gpuctl/sources/internal/shell"
)

// These are the commands of the scorecard's recipe for rails.
const (
	writeBandwidth = "ib_write_bw -s 1048576 -q 4 -F --report_gbits"
	readBandwidth  = "ib_read_bw -s 1048576 -q 4 -F --report_gbits"
	writeLatency   = "ib_write_lat -F"
)

// railFunctions defines the functions that the tests of rails share.
//
// list_rails prints the device, the port and the rate of each active InfiniBand port that is as fast as the node's fastest.
// perftest runs a tool on the adapter's NUMA node. Its TCP port depends only on the device's name, so that both ends agree.
// as_client tries again until the server listens, or until the time in $deadline.
const railFunctions = `list_rails() {
	for port in /sys/class/infiniband/*/ports/*; do
		grep -qs '^4:' "$port/state" && grep -qs InfiniBand "$port/link_layer" && echo "$port/$(cat "$port/rate")"
	done | awk -F '[/ ]' '{ rail[NR] = $5 " " $7; rate[NR] = $8 + 0; if (rate[NR] > top) top = rate[NR] }
		END { for (i = 1; i <= NR; i++) if (rate[i] == top) print rail[i], top }'
}
perftest() {
	seconds=$1; tool=$2; shift 2
	numa=$(cat "/sys/class/infiniband/$device/device/numa_node" 2>/dev/null); bind="numactl -N $numa -m $numa"
	$bind true >/dev/null 2>&1 || bind=
	tcp=$((18515 + $(echo "$device $port" | cksum | cut -d ' ' -f 1) % 10000))
	timeout -k 2 "$seconds" $bind $tool -d "$device" -i "$port" -p $tcp "$@" </dev/null 2>&1
}
as_client() {
	until said=$(perftest 60 "$@"); do
		case $said in *"Couldn't connect to"*) ;; *) break ;; esac
		[ "$(date +%s)" -lt "$deadline" ] || break
		sleep 0.3
	done
	printf '%s\n' "$said"
}
`

const runLoopback = `list_rails | while read -r device port rate; do
	echo "rail $device $rate"
	perftest 40 '` + writeBandwidth + `' >/dev/null &
	deadline=$(($(date +%s) + 20))
	as_client '` + writeBandwidth + `' localhost
	wait
done`

const eachPairTool = `for command in '` + writeBandwidth + `' '` + readBandwidth + `' '` + writeLatency + `'; do
		command -v "${command%% *}" >/dev/null || continue
`

// The server listens on all its rails at once, and the client tests one at a time.
const runServer = `list_rails | { while read -r device port rate; do
	` + eachPairTool + `		perftest 480 "$command" >/dev/null
	done &
done; wait; }`

// The client waits longest at first, because the server's job may start later than its own.
const runClient = `getent hosts "$server" >/dev/null || server=${address:-$server}
patience=150
list_rails | while read -r device port rate; do
	echo "rail $device $rate"
	` + eachPairTool + `		deadline=$(($(date +%s) + patience)); patience=20
		as_client "$command" "$server"
	done
done`

// pairCode returns the shell code for a task's end of a pair.
func pairCode(t cluster.Task) string {
	pair := t.Tests.Pair
	if t.Node == pair.Server {
		return railFunctions + runServer
	}
	return railFunctions + fmt.Sprintf("server=%s; address=%s\n", shell.Quote(pair.Server), shell.Quote(pair.ServerAddr)) + runClient
}

func pairCommands() []string {
	const target = " -d RAIL PEER"
	return []string{writeBandwidth + target, readBandwidth + target, writeLatency + target}
}
