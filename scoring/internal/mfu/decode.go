package mfu

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"unicode/utf16"
)

// Python writes Infinity and NaN, which JSON lacks, so they are read as text. Strings are matched so that they are passed over.
var stringOrNonFinite = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?Infinity|NaN`)

// decodeConfig reads a JSON object as Python and Windows write it.
func decodeConfig(data []byte) (config, error) {
	data = stringOrNonFinite.ReplaceAllFunc(asUTF8(data), func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return fmt.Appendf(nil, "%q", token)
	})
	if len(bytes.TrimSpace(data)) == 0 {
		return nil, errors.New("it is empty; give a Hugging Face config.json")
	}
	var c config
	err := json.Unmarshal(data, &c)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + bytes.Count(data[:max(0, syntax.Offset-1)], []byte("\n"))
		return nil, fmt.Errorf("line %d is not JSON (%w); give the config.json as Hugging Face saves it", line, err)
	}
	if err != nil || c == nil {
		return nil, errors.New("it holds no JSON object; give a Hugging Face config.json")
	}
	return c, nil
}

// asUTF8 honours a byte order mark, and drops it.
func asUTF8(data []byte) []byte {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		order = binary.LittleEndian
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		order = binary.BigEndian
	default:
		return bytes.TrimPrefix(data, []byte("\ufeff"))
	}
	var units []uint16
	for rest := data[2:]; len(rest) >= 2; rest = rest[2:] {
		units = append(units, order.Uint16(rest))
	}
	return []byte(string(utf16.Decode(units)))
}
