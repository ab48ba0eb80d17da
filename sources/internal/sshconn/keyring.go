package sshconn

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"gpuctl/internal/cluster"
)

// A keyring holds the user's keys. It remembers those that were unlocked, so
// that a passphrase is asked for once and reconnecting needs none.
type keyring struct {
	mu       sync.Mutex
	unlocked map[string]ssh.Signer          // by file
	agents   map[string]agent.ExtendedAgent // by socket
	sockets  []net.Conn
}

func (k *keyring) close() {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, socket := range k.sockets {
		_ = socket.Close()
	}
}

// methods returns the ways to log in to host. ask may be nil.
func (k *keyring) methods(ctx context.Context, host *settings, ask func(string, bool) (string, error)) []ssh.AuthMethod {
	// Each method is tried once, so all keys go in one.
	methods := []ssh.AuthMethod{
		ssh.PublicKeysCallback(func() ([]ssh.Signer, error) { return k.signers(ctx, host, ask), nil }),
		ssh.KeyboardInteractive(func(_, instruction string, questions []string, echo []bool) ([]string, error) {
			answers := make([]string, len(questions)) // a round may have no questions
			for i, question := range questions {
				if ask == nil {
					return nil, loginRefused(host.alias, fmt.Sprintf("it asks %q, and nobody can answer", strings.TrimSpace(question)))
				}
				if question = cluster.Printable(question); i == 0 && instruction != "" {
					question = cluster.Printable(instruction) + "\n" + question
				}
				var err error
				if answers[i], err = ask(question, echo[i]); err != nil {
					return nil, err
				}
			}
			return answers, nil
		}),
	}
	if ask != nil {
		methods = append(methods, ssh.PasswordCallback(func() (string, error) {
			return ask(host.user+"@"+host.hostName+"'s password: ", false)
		}))
	}
	return methods
}

// signers lists the configured keys, each after its certificate, and then the agent's others.
func (k *keyring) signers(ctx context.Context, host *settings, ask func(string, bool) (string, error)) []ssh.Signer {
	fromAgent := k.agentSigners(ctx, host.identityAgent)
	var signers []ssh.Signer
	for _, file := range host.identityFiles {
		signer := k.fileSigner(file, ask)
		if signer == nil {
			continue
		}
		public := signer.PublicKey().Marshal()
		if i := slices.IndexFunc(fromAgent, func(s ssh.Signer) bool { return bytes.Equal(s.PublicKey().Marshal(), public) }); i >= 0 {
			signer = fromAgent[i]
			fromAgent = slices.Delete(fromAgent, i, i+1)
		}
		if cert, ok := readPublicKey(file + "-cert.pub").(*ssh.Certificate); ok {
			if certified, err := ssh.NewCertSigner(cert, signer); err == nil {
				signers = append(signers, certified)
			}
		}
		signers = append(signers, signer)
	}
	if host.identitiesOnly {
		return signers
	}
	return append(signers, fromAgent...)
}

// agentSigners returns the agent's keys; none if there is no agent, as with ssh.
func (k *keyring) agentSigners(ctx context.Context, socket string) []ssh.Signer {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.agents[socket] == nil {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
		if err != nil {
			return nil
		}
		if k.agents == nil {
			k.agents = map[string]agent.ExtendedAgent{}
		}
		k.agents[socket], k.sockets = agent.NewClient(conn), append(k.sockets, conn)
	}
	signers, err := k.agents[socket].Signers()
	if err != nil {
		delete(k.agents, socket)
	}
	return signers
}

// fileSigner returns the key in file, or nil if there is no usable one.
func (k *keyring) fileSigner(file string, ask func(string, bool) (string, error)) ssh.Signer {
	pem, err := os.ReadFile(file)
	if err != nil {
		return nil
	}
	signer, err := ssh.ParsePrivateKey(pem)
	missing, locked := errors.AsType[*ssh.PassphraseMissingError](err)
	if !locked {
		return signer
	}
	key := &lockedKey{ring: k, file: file, pem: pem, public: missing.PublicKey, ask: ask}
	if key.public == nil {
		key.public = readPublicKey(file + ".pub")
	}
	if key.public == nil {
		return nil
	}
	return key
}

func readPublicKey(file string) ssh.PublicKey {
	text, err := os.ReadFile(file)
	if err != nil {
		return nil
	}
	key, _, _, _, _ := ssh.ParseAuthorizedKey(text) // nil if it is no key
	return key
}

// A lockedKey asks for its passphrase only once a server has accepted it.
type lockedKey struct {
	ring   *keyring
	file   string
	pem    []byte
	public ssh.PublicKey
	ask    func(string, bool) (string, error)
}

func (l *lockedKey) PublicKey() ssh.PublicKey { return l.public }

func (l *lockedKey) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return l.SignWithAlgorithm(random, data, "")
}

func (l *lockedKey) SignWithAlgorithm(random io.Reader, data []byte, algorithm string) (*ssh.Signature, error) {
	signer, err := l.unlock()
	if err != nil {
		return nil, err
	}
	if s, ok := signer.(ssh.AlgorithmSigner); ok {
		return s.SignWithAlgorithm(random, data, algorithm)
	}
	return signer.Sign(random, data)
}

func (l *lockedKey) unlock() (ssh.Signer, error) {
	l.ring.mu.Lock()
	defer l.ring.mu.Unlock()
	if signer := l.ring.unlocked[l.file]; signer != nil {
		return signer, nil
	}
	if l.ask == nil {
		return nil, keyLocked(l.file, "it needs a passphrase")
	}
	passphrase, err := l.ask("Passphrase for "+l.file+": ", false)
	if err != nil {
		return nil, err
	}
	signer, err := ssh.ParsePrivateKeyWithPassphrase(l.pem, []byte(passphrase))
	if err != nil {
		return nil, keyLocked(l.file, "wrong passphrase")
	}
	if l.ring.unlocked == nil {
		l.ring.unlocked = map[string]ssh.Signer{}
	}
	l.ring.unlocked[l.file] = signer
	return signer, nil
}
