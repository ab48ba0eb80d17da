package nodetask

import (
	"fmt"
	"strings"

	"gpuctl/cluster"
	"gpuctl/formats/linux"
	"gpuctl/sources/internal/shell"
)

// reset pauses every gpuctl's reads of the node's GPUs, because the driver refuses to reset a GPU that anything holds open.
// A refusal changes nothing, so the reset is asked for again while readers finish. Persistence mode can hold the GPU too.
// It is turned off only after a refusal, and is always restored.
const reset = `(exec >>log 2>&1
smi=$(command -v nvidia-smi) || { echo "nvidia-smi is not installed"; exit 127; }
pause=%[1]s$(id -u); persistent=
trap 'for gpu in $persistent; do timeout 30 $sudo "$smi" -pm 1 -i "$gpu"; done; rm -f "$pause"' EXIT
trap 'exit 143' TERM
touch "$pause"; sleep 2
for try in 1 2 3 4 5 6; do
	touch "$pause"
	said=$(timeout -k 5 120 $sudo "$smi" --gpu-reset -i %[2]s 2>&1); code=$?
	case $said in *"In use by another client"*) ;; *) break ;; esac
	[ $try != 1 ] || for gpu in %[3]s; do
		[ "$(timeout 15 "$smi" --query-gpu=persistence_mode --format=csv,noheader -i "$gpu")" = Enabled ] || continue
		persistent="$persistent $gpu"; timeout 30 $sudo "$smi" -pm 0 -i "$gpu"
	done
	[ $try = 6 ] || sleep 3
done
echo "$said"
case $code$said in 0*"successfully reset"*) exit 0 ;; 0*) exit 1 ;; *) exit $code ;; esac
)`

func addReset(s *shell.Script, gpus []string) {
	if len(gpus) == 0 { // without -i, nvidia-smi resets every GPU
		return
	}
	s.Add(string(cluster.ResetTask), fmt.Sprintf(reset, linux.ResetMarker, shell.Quote(strings.Join(gpus, ",")), shell.Join(gpus...)))
}

func resetCommand(gpus []string) string {
	return shell.Join("nvidia-smi", "--gpu-reset", "-i", strings.Join(gpus, ","))
}
