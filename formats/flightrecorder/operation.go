package flightrecorder

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// An operation is one entry of a dump.
type operation struct {
	group, description string
	groupID            string // this process's own number for the group
	name               string // such as all_reduce
	seq                int64  // collectives and point-to-point operations are numbered apart
	p2p                bool
	peer               int   // of a send or a receive, its position in the group; otherwise -1
	elements           int64 // of its input
	issued             time.Time
	timeout            time.Duration
	completed, retired bool
}

var sendOrReceive = regexp.MustCompile(`^(send|recv) \d+(?:->|<-)(\d{1,7})$`)

func readOperation(entry map[string]any) operation {
	op := operation{
		groupID: fmt.Sprint(number(entry["pg_id"])), p2p: entry["is_p2p"] == true, peer: -1,
		seq:       cmp.Or(number(entry["collective_seq_id"]), number(entry["seq_id"])),
		timeout:   time.Duration(number(entry["timeout_ms"])) * time.Millisecond,
		completed: entry["state"] == "completed", retired: entry["retired"] == true,
	}
	if ns := number(entry["time_created_ns"]); ns > 0 {
		op.issued = time.Unix(0, ns)
	}
	op.group = op.groupID
	if group := list(entry["process_group"]); len(group) == 2 {
		op.group, op.description = text(group[0]), text(group[1])
	}
	name := text(entry["profiling_name"])
	op.name = name[strings.IndexByte(name, ':')+1:] // after the backend
	if m := sendOrReceive.FindStringSubmatch(op.name); m != nil {
		op.name, op.p2p = m[1], true
		op.peer, _ = strconv.Atoi(m[2]) // the pattern allows only a short number
	}
	if op.p2p {
		op.seq = number(entry["p2p_seq_id"])
	}
	for _, sizes := range list(entry["input_sizes"]) {
		elements := int64(1)
		for _, size := range list(sizes) {
			elements *= number(size)
		}
		op.elements += elements
	}
	return op
}

// needsAll reports whether no member can finish the operation until every member has issued it. That is not so for a broadcast.
func (op *operation) needsAll() bool {
	name := strings.ReplaceAll(op.name, "_", "")
	return slices.ContainsFunc([]string{"allreduce", "allgather", "reducescatter", "alltoall", "barrier"}, func(kind string) bool {
		return strings.Contains(name, kind)
	})
}

func (op *operation) String() string {
	const maxBytes = 60
	short := func(s string) string { return strings.ToValidUTF8(s[:min(len(s), maxBytes)], "") }
	where := "process group " + short(op.group)
	if op.description != "" && op.description != "undefined" {
		where += " (" + short(op.description) + ")"
	}
	if op.p2p {
		return short(op.name) + " in " + where
	}
	return fmt.Sprintf("%s #%d in %s", short(strings.TrimPrefix(op.name, "_")), op.seq, where)
}

// summarise works out which operations are open, and how far the rank has come in each group.
func (d *Dump) summarise(ops []operation, status map[string]any) {
	const maxRetired = 256
	last := map[string]*operation{} // by group
	ended := map[string]bool{}      // by group: a later operation has ended
	for i := range slices.Backward(ops) {
		op := &ops[i]
		last[op.group] = cmp.Or(last[op.group], op)
		if op.issued.After(d.latest) {
			d.latest = op.issued
		}
		// The members of a batch never get a state of their own. A later entry or the group's status shows that they ended.
		// The status mixes the two kinds of numbers, so it is used only where it agrees with the entries.
		counts := readStatus(status[op.groupID])
		counted := op.p2p == last[op.group].p2p && counts.issued == last[op.group].seq && op.seq <= counts.finished && counts.finished <= counts.issued
		ended[op.group] = ended[op.group] || op.completed || op.retired
		finished := ended[op.group] || counted
		if !finished {
			d.open = append(d.open, *op)
		}
		if op.p2p {
			continue
		}
		if op.retired && !op.completed && len(d.retired) < maxRetired {
			d.retired = append(d.retired, *op)
		}
		p := d.progress[op.group]
		p.issued = max(p.issued, op.seq)
		if finished {
			p.finished = max(p.finished, op.seq)
		} else if p.finished == 0 || p.finished >= op.seq {
			p.finished = op.seq - 1 // a dump may hold only the open operations
		}
		if op.completed && op.needsAll() {
			p.proven = max(p.proven, op.seq)
		}
		d.progress[op.group] = p
	}
	slices.Reverse(d.open)
	slices.Reverse(d.retired)
	d.addGroupsWithoutEntries(last, status)
}

func readStatus(v any) progress {
	return progress{issued: number(dict(v)["last_enqueued_collective"]), finished: number(dict(v)["last_completed_collective"])}
}

// addGroupsWithoutEntries takes the progress of the other groups from their status. The status is keyed by the process's own numbers,
// and only entries give the group of a number. But both numbers and names count up as groups are made, so the two lists pair off.
func (d *Dump) addGroupsWithoutEntries(last map[string]*operation, status map[string]any) {
	byNumber := func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) }
	groups, ids := slices.SortedFunc(maps.Keys(d.members), byNumber), slices.SortedFunc(maps.Keys(status), byNumber)
	if len(groups) != len(ids) {
		return
	}
	for i, group := range groups {
		if _, err := strconv.ParseUint(group, 10, 16); err != nil || last[group] != nil && last[group].groupID != ids[i] {
			return
		}
	}
	for i, group := range groups {
		if last[group] == nil {
			d.progress[group] = readStatus(status[ids[i]])
		}
	}
}

// age returns how long after an operation was issued the dump was written. A copy of a file may have lost its time.
func (d *Dump) age(op *operation) (age time.Duration, known bool) {
	const maxSkew = time.Minute
	age = d.Written.Sub(op.issued)
	return age, !d.Written.IsZero() && !op.issued.IsZero() && age > -maxSkew
}

// fresh reports whether the operation was issued just before the dump was written, as in a job that is running well.
func (d *Dump) fresh(op *operation) bool {
	age, known := d.age(op)
	return known && age < time.Second
}

// timedOut reports whether the dump was written when the operation's timeout ran out.
func (d *Dump) timedOut(op *operation) bool {
	age, known := d.age(op)
	return known && op.timeout > 0 && age >= op.timeout/10*9-time.Second && age <= op.timeout+time.Minute && !d.fresh(op)
}
