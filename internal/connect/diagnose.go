package connect

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/cluster/textfmt"
	"gpuctl/formats/failure"
	"gpuctl/formats/flightrecorder"
	"gpuctl/formats/limit"
)

var errNotALog = errors.New("it is not a text file")

// A diagnosis collects the evidence in the files of one job.
type diagnosis struct {
	logs   failure.Finder
	dumps  []*flightrecorder.Dump
	read   int      // the number of files that were used
	unread []string // each file of a folder that could not be read, with the reason
}

// Diagnose says why a job failed, from its files on this machine. A path is a file, a folder, or "-" for stdin.
func Diagnose(ctx context.Context, paths []string, stdin io.Reader) (*cluster.Failure, error) {
	d := new(diagnosis)
	for _, path := range paths {
		if err := d.addPath(ctx, path, stdin); err != nil {
			return nil, fmt.Errorf("read %s: %w", path, withoutPath(err))
		}
	}
	switch {
	case d.read > 0:
		return d.withDumps(d.result()), nil
	case d.unread != nil:
		return nil, errors.New("no log could be read: " + textfmt.FirstFew(d.unread))
	default:
		return nil, errors.New("there is no log in " + strings.Join(paths, ", "))
	}
}

// add reads one file. It returns errNotALog for a file of a kind that it does not know.
func (d *diagnosis) add(ctx context.Context, path string, r *bufio.Reader) error {
	start, _ := r.Peek(512) // an error comes again with the next read
	if isDump(path, start) {
		return d.addDump(path, r)
	}
	if bytes.IndexByte(start, 0) >= 0 {
		return errNotALog
	}
	d.logs.Begin(path)
	for ctx.Err() == nil {
		if _, err := io.CopyN(&d.logs, r, 16<<20); errors.Is(err, io.EOF) {
			d.read++
			return nil
		} else if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// result combines what the files show.
func (d *diagnosis) result() *cluster.Failure {
	f := d.logs.Result()
	if f == nil {
		f = &cluster.Failure{
			Kind: cluster.UnknownFailure, Cause: "The log does not end with an error.",
			Advice: "If the job failed, give its error log (stderr) too, or ask the scheduler with `gpuctl job ID`.",
		}
	}
	if d.unread != nil {
		f.Notes = append(f.Notes, "Not read: "+textfmt.FirstFew(d.unread)+".")
	}
	return f
}

func (d *diagnosis) addPath(ctx context.Context, path string, stdin io.Reader) error {
	if path == "-" {
		return d.addStream(ctx, "standard input", stdin)
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return d.addFile(ctx, path)
	}
	files, err := d.filesIn(path)
	if err != nil {
		return err
	}
	for _, file := range files {
		if err := d.addFile(ctx, file); ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil && !errors.Is(err, errNotALog) {
			d.unread = append(d.unread, file+": "+withoutPath(err).Error())
		}
	}
	return nil
}

// notLogs are the extensions of code, settings, data and weights. Such a file may quote an error that never happened.
var notLogs = strings.Fields(".py .pyc .ipynb .sh .sbatch .slurm .md .rst .yaml .yml .toml .json .jsonl .csv .tsv .c .cc .cpp .cu .h .pt .bin .safetensors")

// filesIn lists the regular files under a folder that may be logs. It leaves out hidden files and folders.
func (d *diagnosis) filesIn(folder string) (files []string, err error) {
	root, seen := filepath.Clean(folder)+string(filepath.Separator), 0 // the separator makes WalkDir follow a link to the folder
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		seen++
		switch {
		case seen > limit.FolderEntries:
			return &limit.Error{Limit: textfmt.Count(limit.FolderEntries, "file")}
		case path == root:
			return err
		case err != nil:
			d.unread = append(d.unread, path+": "+withoutPath(err).Error())
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return filepath.SkipDir
		case !strings.HasPrefix(entry.Name(), ".") && !slices.Contains(notLogs, filepath.Ext(path)) && isRegular(path), isJSONDump(path):
			files = append(files, path)
		}
		return nil
	})
	return files, err
}

func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func (d *diagnosis) addFile(ctx context.Context, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	return d.addStream(ctx, path, file)
}

// addStream reads a file that may be compressed with gzip.
func (d *diagnosis) addStream(ctx context.Context, path string, stream io.Reader) error {
	r := bufio.NewReader(stream)
	if magic, _ := r.Peek(2); string(magic) == "\x1f\x8b" {
		text, err := gzip.NewReader(r)
		if err != nil {
			return err
		}
		r = bufio.NewReader(text)
	}
	return d.add(ctx, path, r)
}

// withoutPath drops the operation and the path from the error of a file, for a message that names the file itself.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
