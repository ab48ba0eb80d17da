package joblog

import (
	"slices"
	"time"

	"gpuctl/cluster"
	"gpuctl/formats/trainlog"
	"gpuctl/sources/internal/jobfiles"
)

// A follower reads one job's output, through all its attempts.
type follower struct {
	job    *cluster.Job
	output cluster.Output
	files  []*file
	pairs  *pairing
	search *jobfiles.Search // for this attempt; nil until the log needs one

	openedFor         string // the id of the open job for which it was last wanted
	readWhole         bool   // the user has opened this job, now or earlier
	searchAgain       bool   // the search began before accounting had the job's command line
	sawRestart        bool   // it was followed when this attempt began
	locatedAt, readAt time.Time
	lastStep          cluster.Step
	steppedAt         time.Time
}

// locate updates the files to read. If a new attempt writes to another path, the new file continues with the old file's parser.
func (f *follower) locate(output cluster.Output, formats *trainlog.Formats) {
	f.output, f.files = output, f.files[:min(len(f.files), len(output.Paths))]
	if len(f.files) == 0 {
		f.pairs = newPairing(formats)
	}
	for i, path := range output.Paths {
		switch {
		case i == len(f.files):
			parser := formats.NewParser()
			added := newFile(path, parser)
			added.parser = parser
			if len(output.Paths) == 2 {
				added.sinks = append(added.sinks, f.pairs.sinks(i)...)
			}
			f.files = append(f.files, added)
		case f.files[i].path != path:
			f.files[i].flush()
			f.files[i] = &file{path: path, parser: f.files[i].parser, errors: f.files[i].errors, sinks: f.files[i].sinks}
			f.files[i].restartSearch()
		}
	}
}

// open is called when the user opens the job. If parts of a log were skipped and it is small enough, the job's files are read again.
func (f *follower) open(formats *trainlog.Formats) {
	if !f.readWhole && slices.ContainsFunc(f.files, func(old *file) bool { return old.skipped && old.offset <= wholeFile.head }) {
		f.files, f.readAt = nil, time.Time{}
		f.locate(f.output, formats)
	}
	f.readWhole = true
}

// restart is called when the job begins a new attempt.
func (f *follower) restart() {
	f.locatedAt, f.search, f.sawRestart = time.Time{}, nil, true
	for _, file := range f.files {
		file.restartSearch()
	}
}

// sizes returns how much to read of the job's files.
func (f *follower) sizes() []readSize {
	switch {
	case !f.readWhole:
		return readSizes
	case f.job.MayHaveFailed():
		return slices.Concat([]readSize{wholeFile}, failedSizes, readSizes)
	default:
		return slices.Concat([]readSize{wholeFile}, readSizes)
	}
}

// writeDelay is how long after a job's end its files may still change.
const writeDelay = 10 * time.Minute

// writtenLater reports whether a file changed long after the job had ended.
func (f *follower) writtenLater(file *file) bool {
	return !f.job.End.IsZero() && file.modifiedAt.Sub(f.job.End) > writeDelay
}

const writtenLaterProblem = "it was written after the job had ended, so it may be another's; to read it anyway, name it with --log"

// combine puts what the job's files give into log. It returns the file that has the steps, or nil if there are no files.
func (f *follower) combine(log *cluster.JobLog) *file {
	var read []*cluster.TrainingLog
	chosen := 0
	for i, file := range f.files {
		if !f.job.End.IsZero() {
			file.parser.Flush()
		}
		read = append(read, file.parser.Log())
		if Worth(read[i]) > Worth(read[chosen]) {
			chosen = i
		}
	}
	if read == nil {
		return nil
	}
	log.TrainingLog, log.ModifiedAt = *read[chosen], f.files[chosen].modifiedAt
	if len(read) != 2 {
		return f.files[chosen]
	}
	const stdout, stderr = 0, 1
	sameJob := f.writtenLater(f.files[stdout]) == f.writtenLater(f.files[stderr])
	if paired := f.pairs.log(); paired != nil && len(paired.Steps) > 0 && sameJob && !isNumbered(read[stdout]) {
		chosen, log.TrainingLog, log.ModifiedAt = stdout, *read[stdout], f.files[stderr].modifiedAt
		usePairs(&log.TrainingLog, paired, read[stderr])
	}
	other := f.files[1-chosen]
	log.Other = cluster.OutputFile{Path: other.path, Problem: other.problem, Bytes: other.offset}
	if f.writtenLater(other) {
		log.Other.Problem = writtenLaterProblem
	} else {
		log.Other.Tail = read[1-chosen].Tail
	}
	if sameJob {
		addHeader(&log.TrainingLog, read[1-chosen])
	}
	return f.files[chosen]
}

// report returns what has been read. named is set if the user gave the path.
func (f *follower) report(origin cluster.Origin, zone time.Duration, named bool) *cluster.JobLog {
	log := &cluster.JobLog{Origin: &origin, Comment: f.output.Comment, Zone: zone, Named: named}
	chosen := f.combine(log)
	if chosen == nil {
		log.Problem = "it has no output file; if it keeps its own log, name that with `gpuctl job " + f.job.ID + " --log FILE`"
		return log
	}
	origin.Via = "tail " + chosen.path
	log.Path, log.Problem, log.Bytes = chosen.path, chosen.problem, chosen.offset

	switch {
	case chosen.missing && f.output.Guessed:
		log.Path, log.Problem = "", "the scheduler has forgotten where it was written; name it with `gpuctl job "+f.job.ID+" --log FILE`"
	case !named && len(log.Steps) == 0 && f.writtenLater(chosen): // a log with steps is checked later, by their timestamps
		log.TrainingLog = cluster.TrainingLog{}
		log.Problem = writtenLaterProblem
	case len(log.Steps) > 0:
		if last := log.Steps[len(log.Steps)-1]; f.steppedAt.IsZero() || last.Start != f.lastStep.Start || last.Number != f.lastStep.Number {
			f.lastStep, f.steppedAt = last, log.ModifiedAt
		}
		log.SteppedAt = f.steppedAt
	}
	return log
}
