package shell

import (
	"fmt"
	"time"
)

// leash runs a command that cannot outlive the shell's standard input. Without a
// terminal, closing a session or killing its client signals nothing on the far
// side, but it does close that input, which the second process waits for.
//
// It then ends the command's descendants one by one, since each timeout(1) among
// them has a process group of its own. One that has left the session is spared.
const leash = `{ exec 3<&0
end() { kill -STOP $1; for c in $(pgrep -s 0 -P $1); do end $c; done; kill $1; kill -CONT $1; }
%s </dev/null 3<&- & p=$!
{ trap '' TERM; while read _ <&3; do :; done; end $p; } >/dev/null 2>&1 & w=$!
wait $p; r=$?; exec 2>/dev/null; kill -KILL $w; exit $r; }
`

// Leashed returns input for "sh -s" that runs a script until that input is
// closed. The limit is for a link that goes silent, and so closes nothing.
func Leashed(script string, limit time.Duration) string {
	return fmt.Sprintf(leash, "timeout -k 2 "+Seconds(limit)+" sh -c "+Quote(script))
}
