package hang

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/formats/flightrecorder"
	"gpuctl/sources/internal/shell"
)

// A dumpFile is a file that begins like a dump.
type dumpFile struct {
	path    string
	size    int64
	written time.Time // by the cluster's clock
}

func (f dumpFile) prefix() string { return flightrecorder.Prefix(f.path) }

// findScript defines "dumps FOLDER DEPTH", which prints "TIME SIZE PATH" for the dumps that $user wrote between $from and $to.
// It prints nothing if the search times out, because a partial list would accuse the ranks that it leaves out.
const findScript = `dumps() {
	files=$(timeout -k 1 4 find -H "$1" -mindepth 1 -maxdepth "$2" -name '.*' -type d -prune -o -type f -user "$user" \
		\( -name '*[0-9]' -o -name '*[0-9].json' -o -name '*[0-9].pkl' -o -name '*[0-9].pickle' \) -newermt "@$from" ! -newermt "@$to" \
		-exec sh -c 'for f; do head -c 256 "$f" | grep -qaE "pg_config|entries|comm_lib_version|nccl_comm_state" && stat -c "%.3Y %s %n" "$f"; done; :' sh {} +)
	case $? in 124 | 137) ;; *) printf '%s\n' "$files" ;; esac
}`

// findDumps returns the dumps of the job's latest hang, newest first, and how far the cluster's clock is ahead of this one.
func (v *visit) findDumps(ctx context.Context) (files []dumpFile, clockAhead time.Duration, err error) {
	j, script := v.job, shell.NewScript()
	const slack = time.Minute
	asked := time.Now()
	secondsAgo := func(t time.Time) int64 { return int64(asked.Sub(t).Seconds()) }
	script.Line(fmt.Sprintf("user=%s; now=$(date +%%s); from=$((now - %d)); to=$((now - (%d)))\n%s", shell.Quote(j.User),
		secondsAgo(j.Start)+1, secondsAgo(cmp.Or(j.End, asked).Add(slack)), findScript))
	script.Add("now", `echo "$now"`)
	searches := []string{`dumps "$(getent passwd "$user" | cut -d: -f6)/.cache/torch" 1`} // PyTorch's default
	for _, folder := range v.dumpFolders() {
		searches = append(searches, "dumps "+shell.Quote(folder)+" 3")
	}
	script.Add("files", strings.Join(searches, "\n"))
	results, err := script.Run(ctx, v.Login)
	if err != nil {
		return nil, 0, err
	}
	if seconds, err := strconv.ParseInt(strings.TrimSpace(results.Get("now").Stdout), 10, 64); err == nil {
		clockAhead = time.Unix(seconds, 0).Sub(asked).Round(10 * time.Second)
	}
	files, err = v.ownDumps(parseDumpFiles(results.Get("files").Stdout), clockAhead)
	return files, clockAhead, err
}

// dumpFolders returns the folder that the job's environment names, its working folder, and that of its log.
func (v *visit) dumpFolders() []string {
	folders := []string{v.job.WorkDir}
	for _, n := range v.nodes {
		if path.IsAbs(n.dumpPrefix) {
			folders = append(folders, path.Dir(n.dumpPrefix))
			break
		}
	}
	if log := v.snapshot.Logs[v.job.Key.ID]; log != nil && log.Problem == "" {
		folders = append(folders, path.Dir(log.Path))
	}
	slices.Sort(folders)
	return slices.DeleteFunc(slices.Compact(folders), func(folder string) bool { return !path.IsAbs(folder) || folder == "/" || folder == "/dev" })
}

// parseDumpFiles returns each file once, newest first.
func parseDumpFiles(text string) (files []dumpFile) {
	for line := range strings.Lines(text) {
		fields := strings.SplitN(strings.TrimSuffix(line, "\n"), " ", 3)
		if len(fields) != 3 || !path.IsAbs(fields[2]) {
			continue
		}
		seconds, timeErr := strconv.ParseFloat(fields[0], 64)
		size, sizeErr := strconv.ParseInt(fields[1], 10, 40)
		f := dumpFile{path: path.Clean(fields[2]), size: size, written: time.UnixMilli(int64(seconds * 1000))}
		if timeErr == nil && sizeErr == nil && f.prefix() != "" {
			files = append(files, f)
		}
	}
	slices.SortFunc(files, func(a, b dumpFile) int { return cmp.Or(b.written.Compare(a.written), cmp.Compare(a.path, b.path)) })
	return slices.Compact(files)
}

// ownDumps returns the newest set of files that only this job can have written. A user's jobs share folders, and a dump does not name its job.
func (v *visit) ownDumps(files []dumpFile, clockAhead time.Duration) ([]dumpFile, error) {
	const oneHang = 15 * time.Minute // an older file is from before a restart
	var doubt error
	judged := map[string]bool{}
	for _, newest := range files {
		prefix := newest.prefix()
		if judged[prefix] {
			continue
		}
		judged[prefix] = true
		switch rival := v.rival(prefix, newest.written.Add(-clockAhead)); {
		case rival == nil:
			return slices.DeleteFunc(files, func(f dumpFile) bool { return f.prefix() != prefix || newest.written.Sub(f.written) > oneHang }), nil
		case !namesJob(prefix, rival):
			doubt = fmt.Errorf("%s* may belong to job %s; put $SLURM_JOB_ID in TORCH_FR_DUMP_TEMP_FILE", prefix, rival.ID)
		}
	}
	return nil, doubt
}

// rival returns another job of the same user that may have written files with the prefix at that time, or nil.
func (v *visit) rival(prefix string, written time.Time) (rival *cluster.Job) {
	if namesJob(prefix, v.job) {
		return nil
	}
	others := v.snapshot.Jobs()
	if v.snapshot.Accounting != nil {
		others = slices.Concat(others, v.snapshot.Accounting.Attempts)
	}
	const slack = 5 * time.Second
	for _, j := range others {
		ran := !j.Start.IsZero() && j.Start.Before(written.Add(slack)) && (j.End.IsZero() || j.End.After(written.Add(-slack)))
		if j.User != v.job.User || j.Key.ID == v.job.Key.ID || !ran {
			continue
		}
		if namesJob(prefix, j) {
			return j
		}
		worksElsewhere := within(prefix, v.job.WorkDir) && !strings.Contains(prefix, "/.cache/") && j.WorkDir != "" && !within(prefix, j.WorkDir)
		canUseNCCL := j.GPUs > 1 || v.job.GPUs <= 1
		if canUseNCCL && !worksElsewhere {
			rival = j
		}
	}
	return rival
}

func within(file, folder string) bool {
	return strings.HasPrefix(file, strings.TrimSuffix(folder, "/")+"/")
}

var wholeNumber = regexp.MustCompile(`\d+`)

func namesJob(prefix string, j *cluster.Job) bool {
	return slices.Contains(wholeNumber.FindAllString(prefix, -1), j.Key.ID)
}
