package sshconn

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const unansweredMark = "gpuctl cannot answer: "

// giveUp is an SSH_ASKPASS that ends the ssh which asks. One that merely failed
// would have it send empty answers. A notice, such as to touch a key, needs none.
const giveUp = `#!/bin/sh
[ "$SSH_ASKPASS_PROMPT" != none ] || exit 0
printf '` + unansweredMark + `%s\n' "$1" >&2
kill -9 $PPID
`

// refuseQuestions has any ssh under cmd give up at a question. BatchMode does not
// reach a jump host's ssh, which without a terminal would fail three logins in a
// row. Call done when the login is over.
func refuseQuestions(ctx context.Context, cmd *exec.Cmd) (done func(), err error) {
	dir, done, err := privateDir(ctx, "", "gpuctl-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for ssh: %w", err)
	}
	askpass := filepath.Join(dir, "askpass")
	if err := os.WriteFile(askpass, []byte(giveUp), 0o700); err != nil {
		done()
		return nil, fmt.Errorf("make a file for ssh: %w", err)
	}
	// Before 8.4, ssh goes by DISPLAY alone.
	cmd.Env = append(os.Environ(), "SSH_ASKPASS="+askpass, "SSH_ASKPASS_REQUIRE=force", "DISPLAY="+cmp.Or(os.Getenv("DISPLAY"), "none"))
	return done, nil
}
