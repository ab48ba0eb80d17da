package recording

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpuctl/cluster/textfmt"
	"gpuctl/formats/limit"
)

var errTruncated = errors.New("was cut short, by a crash or a full disk, or is still being written")

func errOverLimit(maximum any) error {
	return fmt.Errorf("has a part that is over the limit of %v", maximum)
}

// index reads the frames, up to the first one that is incomplete or damaged.
func (r *File) index(size int64) error {
	in := bufio.NewReader(r.file)
	offset, err := r.checkFormat(in)
	if err != nil {
		return err
	}
	var b []byte
	for err == nil {
		b, err = readFrame(in, b, size-offset)
		if err != nil {
			break
		}
		f := parseFrame(b)
		if f.kind == frameEnd {
			break
		}
		err = r.addFrame(f, b, offset)
		if over, ok := errors.AsType[*limit.Error](err); ok {
			err = errOverLimit(over.Limit)
		} else if err != nil {
			err = errors.New("is damaged")
		}
		offset += f.size()
	}
	r.delayUnscored()
	switch {
	case len(r.updates) == 0 && err != nil:
		return fmt.Errorf("%s %w, and has no complete entry", r.path, err)
	case len(r.updates) == 0 || r.Start.IsZero():
		return fmt.Errorf("%s is an empty recording", r.path)
	case err != nil:
		end := r.Time(r.Len() - 1)
		r.Warning = fmt.Sprintf("%s %v; it plays up to its last complete entry, at %s, %s from the start",
			r.path, err, end.Format(time.TimeOnly), textfmt.Duration(end.Sub(r.Start)))
	}
	return nil
}

// delayUnscored makes each update that has no time due together with the next one that has, which is when it was scored.
// So a replay never shows a snapshot with data that its assessment lacks. The updates before the first scoring stay at the start.
func (r *File) delayUnscored() {
	first := slices.IndexFunc(r.updates, func(u storedUpdate) bool { return u.scored })
	for i := r.Len() - 2; i > first; i-- {
		if !r.updates[i].scored {
			r.updates[i].at = r.updates[i+1].at
		}
	}
}

// checkFormat checks the file's first line, and returns that line's length.
func (r *File) checkFormat(in *bufio.Reader) (int64, error) {
	line, err := in.ReadSlice('\n')
	number, marked := strings.CutPrefix(strings.TrimSuffix(string(line), "\n"), magic)
	switch version, _ := strconv.Atoi(number); {
	case err != nil || !marked || version < 1:
		return 0, fmt.Errorf("%s is not a gpuctl recording; make one with `gpuctl record FILE`", r.path)
	case version > Version:
		return 0, fmt.Errorf("%s is a recording in format %d, and this gpuctl reads up to format %d; upgrade gpuctl to open it", r.path, version, Version)
	}
	return int64(len(line)), nil
}

// readFrame reads a frame into b. Its error is worded to follow the file's name in a sentence.
func readFrame(in *bufio.Reader, b []byte, remaining int64) ([]byte, error) {
	start, err := in.Peek(framePrefixBytes)
	if err == nil {
		size := parseFrame(start).size()
		if size > remaining {
			return nil, errTruncated
		}
		if size > int64(maxPartBytes) {
			return nil, errOverLimit(maxPartBytes)
		}
		b = slices.Grow(b[:0], int(size))[:size]
		_, err = io.ReadFull(in, b)
	}
	switch {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return nil, errTruncated
	case err != nil:
		return nil, fmt.Errorf("could not be read to its end (%w)", cause(err))
	case !checksumOK(b):
		return nil, errors.New("is damaged, or was cut short by a crash")
	}
	return b, nil
}

// addFrame adds a verified frame to the index.
func (r *File) addFrame(f frame, b []byte, offset int64) error {
	treeStart := framePrefixBytes + int64(f.stringBytes)
	strs, err := r.decompress(b[framePrefixBytes:treeStart])
	if err == nil {
		r.strs, err = appendStrings(r.strs, strs, &r.budget)
	}
	switch {
	case err != nil:
		return err
	case f.kind == frameHeader:
		return r.decode(b[treeStart:], func(c *coder) { header(c, &r.Header) })
	case f.kind == frameUpdate:
		at := r.Start
		if r.Len() > 0 {
			at = r.Time(r.Len() - 1)
		}
		if f.at.After(at) { // otherwise the update has no time, or the clock was set back
			at = f.at
		}
		r.updates = append(r.updates, storedUpdate{at: at, scored: !f.at.IsZero(), byteRange: byteRange{offset + treeStart, f.treeBytes}})
	case f.kind == frameCheckpoint:
		r.addCheckpoint(b[treeStart:], offset+treeStart)
	}
	return nil
}
