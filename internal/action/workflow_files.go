package action

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"gpuctl/cluster"
)

const (
	ticketFile    = "ticket.txt"
	bugReportFile = "nvidia-bug-report.log.gz"
)

// Folder returns the folder on this machine that has a workflow's evidence, output and ticket. It is "" if none is kept.
func (e *Executor) Folder(r *cluster.RepairStatus) string {
	if e.opts.OutputDir == "" {
		return ""
	}
	return filepath.Join(e.opts.OutputDir, fileName(e.site().Name), fileName(r.Node+"-"+r.Began.UTC().Format(time.DateOnly)+"-"+r.ID))
}

// fileName turns text from the cluster into one element of a path.
func fileName(text string) string {
	escaped := url.QueryEscape(text)
	if strings.HasPrefix(escaped, ".") {
		return "%2E" + escaped[1:]
	}
	return escaped
}

// save writes a file that only the user can read, because logs may hold personal data.
func (w *workflow) save(name string, content []byte) error {
	folder := w.e.Folder(w.RepairStatus)
	if folder == "" {
		return nil
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, fileName(name)), content, 0o600)
}

// saveOutput keeps what a task printed.
func (w *workflow) saveOutput(t cluster.Task, status cluster.TaskStatus) error {
	if t.Kind == cluster.ResetTask || t.Kind == cluster.CommandTask {
		return w.save(string(t.Kind)+".txt", []byte(status.Log))
	}
	var errs []error
	for _, out := range status.Outputs {
		switch {
		case t.Kind == cluster.TestTask && out.Stdout+out.Stderr != "":
			errs = append(errs, w.save(fmt.Sprintf("test-%d-%s.txt", w.Attempts, out.Name), []byte(out.Stdout+out.Stderr)))
		case out.Stdout == "":
		case out.Name == cluster.BugReportOutput:
			report, err := base64.StdEncoding.DecodeString(out.Stdout)
			errs = append(errs, err, w.save(bugReportFile, report))
		default:
			errs = append(errs, w.save(out.Name+".txt", []byte(out.Stdout)))
		}
	}
	return errors.Join(errs...)
}

// writeTicket writes the vendor ticket of a workflow that stops. It returns the ticket's path, or "" if there is none.
func (w *workflow) writeTicket(why string) string {
	folder := w.e.Folder(w.RepairStatus)
	if folder == "" {
		return ""
	}
	files := map[string]string{}
	saved, _ := os.ReadDir(folder) // the folder is missing if nothing was collected
	for _, f := range saved {
		if name, isText := strings.CutSuffix(f.Name(), ".txt"); isText && f.Name() != ticketFile {
			text, _ := os.ReadFile(filepath.Join(folder, f.Name())) // the ticket then only names the file
			files[name] = string(text)
		} else if f.Name() == bugReportFile {
			files[cluster.BugReportOutput] = ""
		}
	}
	stopped := *w.RepairStatus
	stopped.Stage, stopped.Detail = cluster.NeedsPerson, why
	if w.save(ticketFile, []byte(w.e.opts.Ticket(w.e.opts.Assessment(), &stopped, files))) != nil {
		return "" // a full disk must not hide why the workflow stopped
	}
	return filepath.Join(folder, ticketFile)
}
