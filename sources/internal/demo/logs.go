package demo

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/formats/trainlog"
)

// Detail reports the record and the log of the open job, whose id may be empty. It also reports the logs that show a fault.
// A log is written as text, and then parsed like a real one.
func (s *Sim) Detail(id string, known *cluster.LogEndings, now time.Time) (u cluster.Update) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if id == "" && s.faultyLogs == nil {
		return u
	}
	s.advance(now)
	s.faultyLogs = slices.DeleteFunc(s.faultyLogs, func(j *job) bool { return !j.End.IsZero() })
	for _, j := range s.faultyLogs {
		s.addLog(&u, s.attemptsOf(j.ID), now)
	}
	if id == "" {
		return u
	}
	attempts := s.attemptsOf(id)
	u.Record = &cluster.JobDetail{ID: id, Origin: origin("accounting", now, time.Minute), Attempts: reportJobs(attempts)}
	if len(attempts) == 0 {
		return u
	}
	last := attempts[len(attempts)-1]
	ran := cmp.Or(last.End, now).Sub(last.Start)
	u.Record.CPUSeconds = s.load(last, last.Start.Add(ran/2)).cpu / 100 * float64(last.CPUs) * ran.Seconds()
	u.Record.PeakMemoryBytes = last.MemoryBytes * (0.05 + last.tensor)
	s.addLog(&u, attempts, now)
	if last.MayHaveFailed() && known.Of(last.Key) == nil {
		u.Endings = append(u.Endings, last.ending(now))
	}
	return u
}

func (s *Sim) attemptsOf(id string) []*job {
	return slices.DeleteFunc(slices.Concat(s.ended, s.running), func(j *job) bool { return j.ID != id })
}

// addLog writes a job's log up to the present, and adds it to an update.
func (s *Sim) addLog(u *cluster.Update, attempts []*job, now time.Time) {
	if len(attempts) == 0 {
		return
	}
	last := attempts[len(attempts)-1]
	w := s.logWriterOf(last.ID)
	for _, j := range attempts {
		w.write(s, j, now)
	}
	if u.Logs == nil {
		u.Logs = map[string]*cluster.JobLog{}
	}
	u.Logs[last.ID] = &cluster.JobLog{
		TrainingLog: *w.parser.Log(), Origin: origin("log", now, time.Minute), Path: last.logPath(),
		Bytes: w.bytes, ModifiedAt: w.printedAt, SteppedAt: w.printedAt,
	}
}

// logWriterOf returns a job's writer. Only the latest few are kept, and a new one writes the log again from its start.
func (s *Sim) logWriterOf(id string) *logWriter {
	const kept = 8
	if at := slices.IndexFunc(s.logWriters, func(w *logWriter) bool { return w.id == id }); at >= 0 {
		return s.logWriters[at]
	}
	w := &logWriter{id: id, parser: new(trainlog.Formats).NewParser()}
	s.logWriters = append(s.logWriters[max(0, len(s.logWriters)+1-kept):], w)
	return w
}

// spoilLog has a job's log written again, with the fault that has just been set on the job, and followed from now on.
func (s *Sim) spoilLog(j *job) {
	s.logWriters = slices.DeleteFunc(s.logWriters, func(w *logWriter) bool { return w.id == j.ID })
	s.faultyLogs = append(s.faultyLogs, j)
}

const sequenceLength, stepsPerLine = 4096, 5

// batch returns how many sequences each of a job's GPUs trains on in one step, and the work that this takes.
// A smaller model has a larger batch, so a step always takes a few seconds.
func (j *job) batch() (sequences int, tflop float64) {
	const flopPerParameterAndToken, leastTFLOP = 6, 800
	each := flopPerParameterAndToken * j.parameters * sequenceLength / 1000
	count := max(1, math.Exp2(math.Ceil(math.Log2(leastTFLOP/each))))
	return int(count), count * each
}

// tflops returns the model TFLOP/s of one GPU. A little of the tensor cores' work is padding, which does not count.
func (l load) tflops() float64 {
	const peak, rated, useful = 989.4, 1830, 0.95
	return useful * peak * l.tensor * l.clock() / rated
}

// plannedSteps returns how many steps the job's owner has asked one attempt to train.
func (j *job) plannedSteps() int {
	training := (j.length - j.startupTime).Seconds() * (1 - j.saveTime.Seconds()/saveEvery.Seconds())
	switch {
	case j.neverSaves:
		training = 2 * j.TimeLimit.Seconds()
	case j.hasReservation:
		training = 8 * time.Hour.Seconds()
	case j.scripted:
		training = 0.8 * j.length.Seconds()
	case j.finalState != cluster.Completed:
		training = max(training, min(3*training, 0.7*j.TimeLimit.Seconds()))
	}
	_, stepTFLOP := j.batch()
	return 100 * (1 + int(max(0, training)*load{util: 100, tensor: j.tensor}.tflops()/stepTFLOP/100))
}

// stepsTrained returns how many steps the log of an ended attempt has.
func (s *Sim) stepsTrained(j *job) int {
	var tflop float64
	for at := j.Start.Add(time.Second); !at.After(j.End); at = at.Add(time.Second) {
		tflop += s.load(j, at).tflops()
	}
	_, stepTFLOP := j.batch()
	return stepsPerLine * int(tflop/(stepsPerLine*stepTFLOP))
}

// loss returns the training loss at a step, without noise. A larger model reaches a lower loss, and fine-tuning starts near its final loss.
func (j *job) loss(step int) float64 {
	final, excess := 1.7+0.8*math.Pow(j.parameters, -0.34), 9.0
	if j.Account == "alignment" || j.Account == "speech" {
		final, excess = final/2, 1.2
	}
	return final + excess*math.Pow(float64(step), -0.3)
}

// A logWriter prints a job's log in Megatron-LM's format, up to the present.
type logWriter struct {
	id      string
	parser  *trainlog.Parser
	bytes   int64
	crashed bool // the current attempt's error has been printed

	attemptStart       time.Time // when the current attempt started
	at                 time.Time // how far the log has been written
	printedAt          time.Time // when the last line was printed
	saving             bool
	step, saved, total int
	progress           float64 // the TFLOP done since the last step that was printed
	work, seconds      float64 // the TFLOP done since the last line, and the time that they took
}

func (w *logWriter) print(format string, args ...any) {
	n, _ := fmt.Fprintf(w.parser, format+"\n", args...) // a parser never fails
	w.bytes += int64(n)
	w.printedAt = w.at
}

func (w *logWriter) stamp() string { return "[" + w.at.UTC().Format(time.DateTime) + "]" }

// write prints one attempt of a job, from where the log ends. It does nothing for an attempt before the current one.
func (w *logWriter) write(s *Sim, j *job, now time.Time) {
	trains := j.phaseAt(j.Start).tensor > 0 && !j.waitsForInput
	if j.Start.After(w.attemptStart) {
		w.attemptStart, w.at = j.Start, j.Start
		w.step, w.saving, w.crashed = w.saved, false, false
		w.progress, w.work, w.seconds = 0, 0, 0
		w.print("starting %s on %s", j.Name, hostlist.Fold(j.Nodes))
		if trains {
			w.beginTraining(s, j)
		}
	}
	if !j.Start.Equal(w.attemptStart) {
		return
	}
	for end := cmp.Or(j.End, now); trains && !w.at.Add(time.Second).After(end); {
		w.trainOneSecond(s, j)
	}
	if text := j.crashText(); text != "" && !w.crashed {
		w.print("%s", strings.TrimSuffix(text, "\n"))
		w.crashed = true
	}
}

func (w *logWriter) beginTraining(s *Sim, j *job) {
	switch {
	case j.State == cluster.Completed:
		w.total = w.saved + s.stepsTrained(j)
	case w.total == 0 || !j.scripted:
		w.total = w.saved + j.plannedSteps()
	}
	w.print("  seq_length ...................................... %d", sequenceLength)
	if w.saved > 0 {
		w.print("  successfully loaded checkpoint from %s/ckpt at iteration %d", j.WorkDir, w.saved)
	}
}

func (w *logWriter) trainOneSecond(s *Sim, j *job) {
	w.at = w.at.Add(time.Second)
	l := s.load(j, w.at)
	w.save(j, l.writes > 0)
	if l.tensor == 0 {
		return
	}
	w.progress += l.tflops()
	w.work += l.tflops()
	w.seconds++
	sequences, stepTFLOP := j.batch()
	if w.progress < stepsPerLine*stepTFLOP {
		return
	}
	w.step += stepsPerLine
	loss := j.loss(w.step) + 0.02*s.noise(w.step, j.GPUs)
	if j.Start.Before(j.divergedAt) && w.at.After(j.divergedAt) {
		loss = math.NaN()
	}
	tflops := w.work / w.seconds
	w.print(" %s iteration %8d/%8d | elapsed time per iteration (ms): %.1f |"+
		" throughput per GPU (TFLOP/s/GPU): %.1f | global batch size: %5d | lm loss: %E |",
		w.stamp(), w.step, w.total, 1000*stepTFLOP/tflops, tflops, sequences*j.GPUs, loss)
	w.progress -= stepsPerLine * stepTFLOP
	w.work, w.seconds = 0, 0
}

func (w *logWriter) save(j *job, saving bool) {
	switch {
	case saving && !w.saving && w.step > w.saved:
		w.saving = true
		w.print("%s saving checkpoint at iteration %7d to %s/ckpt in torch_dist format", w.stamp(), w.step, j.WorkDir)
	case !saving && w.saving:
		w.saving = false
		w.saved = w.step
		w.print("  %s successfully saved checkpoint from iteration %7d to %s/ckpt", w.stamp(), w.step, j.WorkDir)
	}
}
