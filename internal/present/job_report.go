package present

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
	"gpuctl/cluster/textfmt"
	"gpuctl/internal/present/table"
	"gpuctl/scoring"
)

// A Field is a labelled paragraph, such as on a job's page. The label has at most 10 characters.
// It is empty if the field continues the previous one.
type Field struct {
	Label, Text string
	Tone        table.Tone

	LeadsWithMFU bool // the first word of Text is the job's MFU
}

type fields []Field

func (f *fields) add(label, text string) { f.addWithTone(table.Plain, label, text) }

func (f *fields) addWithTone(tone table.Tone, label, text string) {
	if text != "" {
		*f = append(*f, Field{Label: label, Text: textfmt.Printable(text), Tone: tone})
	}
}

// JobFields says what a job is, and how it is doing or why it waits.
func JobFields(a *scoring.Assessment, d *scoring.Dossier) []Field {
	var f fields
	f.addName(d.Job)
	f.addWithTone(jobState(d.Job).Tone, "State", stateText(d, a.Snapshot.Time))
	if d.Failure != nil && d.Start.IsZero() {
		f.add("Earlier", "It has run before. This is why its last attempt ended:")
	}
	f = append(f, FailureFields(d.Failure)...)
	f.addWithTone(table.Quiet, "Ranks", d.Ranks.Note)
	if d.Start.IsZero() {
		wants := textfmt.Count(d.GPUs, "GPU")
		if d.Shares > 0 { // the number of shares per GPU depends on the node that the job gets
			wants = textfmt.Count(d.Shares, "GPU share")
		}
		if d.Tasks > 1 {
			wants += " for each of " + textfmt.Count(d.Tasks, "task")
		}
		f.add("Asks for", wants)
		for _, field := range ExplanationFields(a, d.Job) {
			f.add(field[0], field[1])
		}
		return f
	}
	held := textfmt.Count(d.GPUs, "GPU")
	if model := shortModel(d.MFU.GPUModel); model != "" && d.GPUs > 0 {
		held += " (" + model + ")"
	}
	if worth := d.HeldGPUs(); d.SharesGPUs && worth != float64(d.GPUs) {
		held = fmt.Sprintf("shares worth %.2f of %s", worth, held)
	}
	label := "Runs on"
	if !d.End.IsZero() {
		label = "Ran on"
	}
	f.add(label, hostlist.Fold(d.Nodes)+", with "+held)
	f.addProgress(d.Job, a.Snapshot.Time)
	if d.GPUs > 0 {
		f.addMFU(d)
	}
	return f
}

func (f *fields) addName(j *scoring.Job) {
	f.add("Name", fmt.Sprintf("%s (user %s, account %s, partition %s, QOS %s)",
		j.Name, j.User, cmp.Or(j.Account, table.Dash), j.Partition, cmp.Or(j.QOS, table.Dash)))
}

func stateText(d *scoring.Dossier, now time.Time) string {
	text := string(d.State)
	switch {
	case d.State == cluster.Runaway:
		text += ": accounting lists it as running for " + textfmt.Duration(max(0, now.Sub(d.Start))) + ", but the scheduler does not know it"
	case !d.End.IsZero() && !d.Start.IsZero():
		text += " after " + textfmt.Duration(d.End.Sub(d.Start)) + " (" + textfmt.Duration(max(0, now.Sub(d.End))) + " ago)"
	case !d.End.IsZero():
		text += " before it started"
	case !d.Queued:
		text += ", according to accounting; it has left the queue, or the queue hides it"
	case !d.Start.IsZero():
		text += " for " + textfmt.Duration(max(0, now.Sub(d.Start)))
	case !d.Eligible.IsZero() && d.Eligible.Before(now):
		text += " for " + textfmt.Duration(now.Sub(d.Eligible))
	}
	if d.TimeLimit > 0 {
		text += ", time limit " + textfmt.Duration(d.TimeLimit)
	}
	if d.Restarts > 0 {
		text += ", " + textfmt.Count(d.Restarts, "restart")
	}
	if d.State == cluster.Running && d.Reason != "" {
		text += "; " + d.Reason
	}
	return text
}

// addMFU adds the job's MFU. It gives the basis, the precision, the peak and, if it is known, the formula.
func (f *fields) addMFU(d *scoring.Dossier) {
	own := d.MFU
	switch {
	case d.StoredMFUOver > 0:
		f.add("MFU", fmt.Sprintf("%s from gpuctl's history, based on its %s: the mean of the %s that gpuctl measured",
			JobMFU(d.Job), d.MFUBasis, textfmt.Duration(d.StoredMFUOver)))
	case d.MFUBasis == "":
		f.addWithTone(table.Quiet, "MFU", table.Dash+" "+whyNoMFU(d))
		if own.TFLOPSPerGPU > 0 {
			f.add("", fmt.Sprintf("Each GPU achieves %.4g TFLOP/s.", own.TFLOPSPerGPU))
		}
		return
	case d.MFUBasis == scoring.MFUBasisCounters && !d.End.IsZero():
		f.add("MFU", fmt.Sprintf("%s on average, estimated from the hardware counters of %s", JobMFU(d.Job), textfmt.Count(d.MFUGPUs, "GPU")))
	case d.MFUBasis == scoring.MFUBasisCounters:
		f.add("MFU", fmt.Sprintf("%s now, estimated from the hardware counters of %s%s",
			JobMFU(d.Job), textfmt.Count(d.MFUGPUs, "GPU"), peakNote(d)))
	default:
		text := fmt.Sprintf("%s from its %s: %.1f TFLOP/s per GPU, of a %s peak of %g",
			JobMFU(d.Job), own.Basis, own.TFLOPSPerGPU, own.Precision, own.PeakTFLOPS)
		if own.FormulaKnown() {
			text += ", by the " + own.Formula + " formula"
		}
		f.add("MFU", text)
	}
	(*f)[len(*f)-1].LeadsWithMFU = d.MFUPercent.Known
	f.addRecent(d.Job)
	switch {
	case own.Stale && own.Err == nil && own.SteppedAt.IsZero():
		f.addWithTone(table.Warning, "", fmt.Sprintf("Its description gives %.1f%%, but it is not computing now.", own.Percent))
	case own.Stale && own.Err == nil:
		text := fmt.Sprintf("Its log gave %.1f%% up to its last step, at %s.", own.Percent, own.SteppedAt.Local().Format(time.DateTime))
		if own.Still && d.Recent.Activity == "" {
			text += " Its tensor cores are idle now, as they are during a checkpoint or a hang."
		}
		f.addWithTone(table.Warning, "", text)
	case own.Err != nil && d.Log != nil && d.Log.Problem == "":
		f.addWithTone(table.Quiet, "", "gpuctl cannot calculate an exact MFU. "+sentence(own.Err.Error()))
	}
	f.addWithTone(table.Warning, "", sentence(d.Disagreement))
	for _, warning := range own.Warnings {
		f.addWithTone(table.Warning, "", sentence(warning))
	}
}

// addRecent adds what the list of jobs shows in place of the latest MFU.
func (f *fields) addRecent(j *scoring.Job) {
	switch j.Recent.Activity {
	case scoring.ActivitySaving:
		f.add("", "It is saving a checkpoint now.")
	case scoring.ActivityStalled:
		f.addWithTone(table.Warning, "", "It is stalled: its GPUs have stopped computing.")
	case scoring.ActivityIdle:
		f.addWithTone(table.Warning, "", "Its GPUs are idle.")
	}
	if mean := j.Recent.MFUPercent; mean.Known && j.MFUBasis == scoring.MFUBasisCounters && j.Recent.Activity == "" {
		f.addWithTone(table.Quiet, "", "The mean of the last "+textfmt.Duration(j.Recent.Over)+" is "+Estimate(mean.Value)+".")
	}
}

func peakNote(d *scoring.Dossier) string {
	if len(d.Devices) == 0 || d.Devices[0].PeakTFLOPS == 0 {
		return ""
	}
	return fmt.Sprintf(" (peak: %g TFLOP/s each)", d.Devices[0].PeakTFLOPS)
}

func whyNoMFU(d *scoring.Dossier) string {
	switch {
	case len(d.Devices) > 0 && d.Devices[0].PeakTFLOPS == 0 && !errors.Is(d.MFU.Err, scoring.ErrNoPeak):
		return fmt.Sprintf("No peak is known for the GPU %q; give it with --peak-tflops, and a rate from its log.", d.Devices[0].Model)
	case d.Log == nil:
		return "gpuctl has read neither its tensor activity nor its log."
	case d.Log.Problem != "" && d.MFU.Description == scoring.JobDescription{}:
		return "gpuctl has not read its tensor activity, and cannot read its log."
	default:
		return sentence(d.MFU.Err.Error())
	}
}

func sentence(text string) string {
	if text == "" {
		return ""
	}
	return Capitalised(strings.TrimSuffix(text, ".")) + "."
}

// RunFields says where a job's GPU time went, and how it checkpoints.
func RunFields(d *scoring.Dossier) []Field {
	t := d.Goodput
	if t == nil {
		return nil
	}
	var f fields
	var caveat string
	switch {
	case d.Log == nil || len(d.Log.Steps) == 0:
		caveat = "gpuctl has no steps from its log, so it cannot measure start-up and checkpoints."
	case d.Log.StepsLag:
		caveat = "Its steps are not from its log, so gpuctl cannot measure checkpoints and restarts."
	case d.Log.Gaps > 0:
		caveat = "Its log is too long to read whole, so checkpoints and restarts in the middle are missing."
	case slices.ContainsFunc(d.Run, func(a *scoring.Attempt) bool { return !a.Timed }):
		caveat = "Its log does not show how long every start-up took."
	}
	write := Percent
	if caveat != "" || t.Assumed.Sum() > 0 {
		write = Estimate
	}
	goodput := fmt.Sprintf("%s of its %s GPU-hours made lasting progress.", write(t.RuntimePercent()), Hours(t.Allocated()))
	if t.Attempts > 1 {
		goodput += " That covers " + textfmt.Count(t.Attempts, "attempt") + "."
	}
	if withQueue := write(t.ETTRPercent()); withQueue != write(t.RuntimePercent()) {
		goodput += " If time in the queue counts as wasted, goodput is " + withQueue + "."
	}
	if t.Interruptions > 0 && Percent(t.FloorPercent()) != Percent(t.RuntimePercent()) {
		goodput += " Without checkpoints, goodput would be " + Percent(t.FloorPercent()) + "."
	}
	f.add("Goodput", goodput)
	f.addWithTone(table.Quiet, "", caveat)

	s := d.Saves
	var saves []string
	if s.Interval > 0 {
		saves = append(saves, "It saves a checkpoint every "+textfmt.Duration(s.Interval)+".")
	}
	if s.Measured {
		saves = append(saves, "Each save pauses training for "+textfmt.Duration(s.Each)+".")
	}
	if s.Best > 0 && s.Best < d.Run[len(d.Run)-1].Ends().Sub(d.Run[0].Start) { // a job that is shorter than the best interval does not need to save
		best := fmt.Sprintf("A cluster fault ends a job of this size about every %s (based on %s). The best interval is about %s",
			textfmt.Duration(roughly(s.MTTF)), textfmt.Count(s.Failures, "failure"), textfmt.Duration(s.Best))
		if !s.Measured {
			best += ", if a save takes " + textfmt.Duration(s.Each)
		}
		saves = append(saves, best+".")
	}
	f.add("Saves", strings.Join(saves, " "))
	return f
}

// roughly rounds a long estimate to whole hours.
func roughly(d time.Duration) time.Duration {
	if d < 3*time.Hour {
		return d
	}
	return d.Round(time.Hour)
}

// HardwareFields says how a job uses its GPUs, its fabric and its hosts.
func HardwareFields(d *scoring.Dossier) []Field {
	var f fields
	if d.Start.IsZero() {
		return nil
	}
	var gpus []string
	if d.UtilPercent.Known {
		gpus = append(gpus, table.MarkStale(wholePercent(d.UtilPercent.Value), d.UtilPercent.Stale)+" busy now")
	}
	if d.Past.UtilPercent.Known {
		gpus = append(gpus, wholePercent(d.Past.UtilPercent.Value)+" busy on average")
	}
	if d.Past.KWh.Known {
		gpus = append(gpus, Hours(d.Past.KWh.Value)+" kWh used")
	}
	if unread := d.GPUs - len(d.Devices); unread > 0 && d.State == cluster.Running {
		gpus = append(gpus, textfmt.Thousands(unread)+" not read or not matched to this job")
	}
	f.add("GPUs", strings.Join(gpus, ", "))
	if g := d.Odd.GPU; g != nil {
		f.addWithTone(table.Warning, "Outlier", g.Node.Name+" "+g.Label()+": "+d.Odd.Why)
	}
	if sent := d.Fabric.BytesPerSecond; sent.Known && (len(d.Nodes) > 1 || sent.Value > 0) {
		text := fmt.Sprintf("each node sends %s, %.0f%% of its links' capacity", table.MarkStale(traffic(sent.Value), sent.Stale), d.Fabric.Percent)
		if d.Fabric.Shared {
			text += ", including other jobs' traffic"
		}
		f.add("Fabric", text)
	}
	var host []string
	if h := d.Host; h.CPUPercent.Known {
		host = append(host, fmt.Sprintf("it used %.0f%% of its %s on average", h.CPUPercent.Value, textfmt.Count(h.CPUs, "CPU")))
	}
	if h := d.Host; h.MemoryPercent.Known {
		host = append(host, fmt.Sprintf("it used at most %.0f%% of its %s of memory", h.MemoryPercent.Value, decimalBytes(h.MemoryBytes)))
	}
	f.add("Hosts", strings.Join(host, "; "))
	if host == nil {
		f.addWithTone(table.Quiet, "Hosts", table.Dash+" The scheduler has not reported its CPU and memory use.")
	}
	return f
}
