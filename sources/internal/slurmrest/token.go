package slurmrest

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"gpuctl/formats/limit"
	"gpuctl/sources/internal/shell"
)

const (
	// renewBefore is how long before it expires a token is renewed, so that it does not expire during a request.
	renewBefore = 30 * time.Second
	// commandTimeout leaves time for a command that logs in somewhere.
	commandTimeout = 25 * time.Second
)

// jwt matches a token anywhere in a text, such as after scontrol's "SLURM_JWT=". The first part of a token always encodes a JSON object.
var jwt = regexp.MustCompile(`ey[\w-]{8,}\.([\w-]+)\.[\w-]+`)

// A token is a JWT. gpuctl reads its claims but does not verify them; Slurm does that.
type token struct {
	text    string
	user    string
	expires time.Time // zero if it does not say
}

func (t token) expired() bool { return !t.expires.IsZero() && time.Now().After(t.expires) }

// tokens holds the current token, and fetches a new one when needed.
type tokens struct {
	from   string // where they come from, as in "the token in SLURM_JWT"
	advice string // what the user should do if a token is refused
	fetch  func(ctx context.Context) (string, error)
	user   string

	lock chan struct{} // held while a token is fetched, so that the command runs once for all callers
	held token
}

func newTokens(opts Options) (*tokens, error) {
	t := &tokens{user: opts.User, lock: make(chan struct{}, 1)}
	switch variable := cmp.Or(opts.TokenEnv, "SLURM_JWT"); {
	case opts.TokenCommand != "" && opts.TokenFile+opts.TokenEnv != "", opts.TokenFile != "" && opts.TokenEnv != "":
		return nil, errors.New("set only one of slurmrestd.token_env, token_file and token_command")
	case jwt.MatchString(opts.TokenEnv + " " + opts.TokenFile):
		return nil, errors.New("slurmrestd.token_env and token_file must say where the token is, but one of them holds the token itself")
	case opts.TokenCommand != "":
		t.from, t.advice = "from slurmrestd.token_command", "check that the command gives a new token of this cluster"
		t.fetch = func(ctx context.Context) (string, error) { return runCommand(ctx, opts.TokenCommand) }
	case opts.TokenFile != "":
		t.from, t.advice = "in "+opts.TokenFile, "get a new one with `scontrol token`, and write it there"
		t.fetch = func(context.Context) (string, error) {
			text, err := limit.ReadFile(opts.TokenFile, limit.File)
			if err != nil {
				return "", fmt.Errorf("slurmrestd.token_file: %w", err)
			}
			return string(text), nil
		}
	case os.Getenv(variable) == "":
		return nil, fmt.Errorf("slurmrestd needs a token, and %s is not set; "+
			"set it from `scontrol token`, or set slurmrestd.token_file or token_command", variable)
	default:
		t.from, t.advice = "in "+variable, "get a new one with `scontrol token`, or have it renewed with slurmrestd.token_command"
		t.fetch = func(context.Context) (string, error) { return os.Getenv(variable), nil }
	}
	return t, nil
}

func runCommand(ctx context.Context, command string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	out, err := shell.Capture(ctx, shell.Local{}, command)
	if exit, ok := errors.AsType[*shell.ExitError](err); ok {
		err = &shell.ExitError{Code: exit.Code, Stderr: jwt.ReplaceAllString(exit.Stderr, hidden)}
	}
	if err != nil {
		return "", fmt.Errorf("slurmrestd.token_command: %w", err)
	}
	return out, nil
}

// get returns a token. If there is no newer one it returns an expired token, because this machine's clock may be wrong.
func (t *tokens) get(ctx context.Context) (token, error) {
	return t.replaceIf(ctx, func(held token) bool { return !held.expires.IsZero() && time.Until(held.expires) < renewBefore })
}

// renew fetches a token to replace one that was refused, and reports whether the new one is different.
func (t *tokens) renew(ctx context.Context, refused token) bool {
	next, err := t.replaceIf(ctx, func(held token) bool { return held == refused })
	return err == nil && next.text != refused.text
}

func (t *tokens) replaceIf(ctx context.Context, needsRenewal func(token) bool) (token, error) {
	select {
	case t.lock <- struct{}{}:
		defer func() { <-t.lock }()
	case <-ctx.Done():
		return token{}, shell.NoAnswer(ctx)
	}
	if t.held.text != "" && !needsRenewal(t.held) {
		return t.held, nil
	}
	text, err := t.fetch(ctx)
	var next token
	if err == nil {
		next, err = t.parse(text)
	}
	switch {
	case err == nil:
		t.held = next
	case t.held.text == "" || !t.held.expires.After(time.Now()):
		return token{}, err
	}
	return t.held, nil
}

func (t *tokens) parse(text string) (token, error) {
	var claims struct {
		Expires  float64 `json:"exp"`
		Sun      string  `json:"sun"` // Slurm's own claim for the user name
		Username string  `json:"username"`
	}
	m := jwt.FindStringSubmatch(text)
	if m == nil {
		return token{}, fmt.Errorf("there is no JWT %s; it has three parts joined by dots, as `scontrol token` prints it", t.from)
	}
	if payload, err := base64.RawURLEncoding.DecodeString(m[1]); err != nil || json.Unmarshal(payload, &claims) != nil {
		return token{}, fmt.Errorf("the token %s is damaged; %s", t.from, t.advice)
	}
	next := token{text: m[0], user: cmp.Or(t.user, claims.Sun, claims.Username)}
	if claims.Expires > 0 {
		next.expires = time.Unix(int64(claims.Expires), 0)
	}
	if next.user == "" {
		return token{}, fmt.Errorf("the token %s has no user name that gpuctl can read; set slurmrestd.user", t.from)
	}
	return next, nil
}

const hidden = "[token]"

// quote shortens a server's message and removes tokens from it. A proxy's error page may repeat the request's headers.
func (t token) quote(message string) string {
	const maxBytes = 200
	message = jwt.ReplaceAllString(strings.ReplaceAll(message, t.text, hidden), hidden)
	message = strings.Join(strings.Fields(message), " ")
	if len(message) > maxBytes {
		return strings.ToValidUTF8(message[:maxBytes], "") + "…"
	}
	return message
}
