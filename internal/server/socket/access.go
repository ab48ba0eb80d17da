package socket

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// operatorsEvery is how often the server asks the scheduler who its operators are.
const operatorsEvery = time.Minute

// A caller is the account behind a request.
type caller struct {
	*accountConn
	name string
}

// lookUp returns the account's name. It asks getent, because a static binary cannot see the users of LDAP or SSSD by itself.
func (a *account) lookUp(ctx context.Context) (string, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.name != "" {
		return a.name, nil
	}
	const timeout = 5 * time.Second
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	entry, err := exec.CommandContext(ctx, "getent", "passwd", strconv.FormatUint(uint64(a.uid), 10)).Output()
	if err != nil {
		return "", fmt.Errorf("the server finds no name for uid %d (getent: %w)", a.uid, err)
	}
	a.name, _, _ = strings.Cut(string(entry), ":")
	return a.name, nil
}

func (a *account) forgetName() {
	if a.mu.TryLock() { // otherwise it is being looked up anew
		a.name = ""
		a.mu.Unlock()
	}
}

// isOperator reports whether a caller may see the whole cluster, and write to the journal. The server's own account may,
// because it could read all of that from the server's files.
func (s *Server) isOperator(c caller) bool {
	if c.account.uid == 0 || int(c.account.uid) == os.Geteuid() {
		return true
	}
	operators := s.operators.Load()
	return operators != nil && slices.Contains(*operators, c.name)
}

// watchOperators keeps the list of operators current until ctx ends. While the scheduler does not answer, the last list holds.
func (s *Server) watchOperators(ctx context.Context) {
	const retryFirst = 5 * time.Second
	for failing := false; ; {
		limited, cancel := context.WithTimeout(ctx, operatorsEvery)
		names, err := s.Operators(limited)
		cancel()
		if err == nil {
			s.operators.Store(&names)
		} else if !failing && ctx.Err() == nil {
			s.Log.WarnContext(ctx, "The scheduler's operators could not be read", "why", err)
		}
		failing = err != nil
		pause := operatorsEvery
		if s.operators.Load() == nil {
			pause = retryFirst
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
	}
}
