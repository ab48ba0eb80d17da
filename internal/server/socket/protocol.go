// Package socket shares one engine with a team, through a Unix socket. It has both the server and the client.
// docs/operate/team.md describes it for users.
//
// The two speak HTTP/2 without TLS, so one connection carries several requests at once, and pings show that the other end is alive.
// The kernel tells the server who is calling. A client sends only JSON, which the server does not trust.
//
//	GET  /hello     a [Hello]
//	GET  /stream    messages without end: for an operator a checkpoint and then updates, for anyone else readings of their jobs
//	GET  /history   one message, with the history that a query asks for
//	POST /history   an operator's [Sightings]
//	PUT  /focus     the nodes on an operator's screen
//	GET  /journal   lists of journal entries without end, in JSON, for an operator
//	POST /journal   an operator's new entries
//
// The messages depend on the exact types of the model, so they need the same release on both sides. The JSON does not.
package socket

import (
	"bufio"
	"encoding/binary"
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"gpuctl/cluster"
	"gpuctl/cluster/plain"
	"gpuctl/formats/limit"
	"gpuctl/internal/engine"
	"gpuctl/internal/version"
)

// DefaultPath is where the service has its socket, and where a client looks unless it is told otherwise.
const DefaultPath = "/run/gpuctl/gpuctl.sock"

// A Hello says which cluster a server has, and whom it takes the caller for. Every release must be able to read it.
type Hello struct {
	Release string `json:"release"`
	Model   uint32 `json:"model"` // a checksum of the messages' types

	Cluster  string `json:"cluster"`  // the scheduler's name for it
	Address  string `json:"address"`  // see [cluster.Site]
	Location string `json:"location"` // how a program on the server's machine reaches it; empty if the server does so through SSH

	User     string `json:"user"`
	Operator bool   `json:"operator"`

	HasHistory bool `json:"has_history"`

	Now     time.Time     `json:"now"`
	Started time.Time     `json:"started"`
	Window  time.Duration `json:"window_ns"` // the period that its accounting and history cover
}

var modelChecksum = sync.OnceValue(plain.Checksum[Message])

// Compatible reports whether this program can read the server's messages.
func (h *Hello) Compatible() bool {
	return h.Release == version.Release() && h.Model == modelChecksum()
}

// A Message has one of its fields set. It never has text from a job's log.
type Message struct {
	Checkpoint *engine.Checkpoint     // without the charts' history, so that the first screen need not wait for that
	Charts     *cluster.PackedHistory // follows the checkpoint, if the client asked for it
	Update     *cluster.Update
}

// Changes are what an operator has done. The server shows the nodes' new states at once, before it has read them itself.
type Changes struct {
	Entries    []json.RawMessage            `json:"entries"`
	NodeStates map[string]cluster.NodeState `json:"node_states,omitempty"`
}

// The options are valid, so neither constructor can fail.
var (
	compressor = sync.OnceValue(func() *zstd.Encoder {
		e, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(2), zstd.WithLowerEncoderMem(true))
		return e
	})
	decompressor = sync.OnceValue(func() *zstd.Decoder {
		d, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(uint64(limit.Stream)))
		return d
	})
)

const lengthBytes = 4

// encode returns a message as it is sent: its length, and then its compressed bytes.
func encode(m Message) []byte {
	b := compressor().EncodeAll(plain.Encode(&m), make([]byte, lengthBytes))
	binary.BigEndian.PutUint32(b, uint32(len(b)-lengthBytes))
	return b
}

func decode(r *bufio.Reader) (*Message, error) {
	var length uint32
	if err := binary.Read(r, binary.BigEndian, &length); err != nil {
		return nil, err
	}
	if limit.Bytes(length) > limit.Reply {
		return nil, limit.Reply.Err()
	}
	packed := make([]byte, length)
	if _, err := io.ReadFull(r, packed); err != nil {
		return nil, err
	}
	data, err := decompressor().DecodeAll(packed, nil)
	if err != nil {
		return nil, err
	}
	return plain.Decode[Message](data)
}

func protocols() *http.Protocols {
	p := new(http.Protocols)
	p.SetUnencryptedHTTP2(true)
	return p
}
