package demo

// A lesson holds a scenario's texts. The brief gives only symptoms, and the last hint gives the fix.
// A name after $ is a variable of the exercise, and a name in braces is a key binding. Each text must fit in two lines of 76 columns.
type lesson struct {
	title, brief string
	hints        []string
	takeaway     string
}

const (
	overviewHint        = "The Overview, {1}, lists what needs attention, costliest first. {open} on a finding shows its evidence."
	drainAndRequeueHint = "Select the finding, and drain $nodes with {drain}. " +
		"Then select job $job in Jobs, {3}, and requeue it with {requeue}: it restarts elsewhere."
	callHint = " {snooze} on the finding, with a note, stands for the call; so does {palette} call "
)

var (
	calmLesson = lesson{
		title: "On call", brief: "You are on call for a simulated cluster, and its big job is running well. Keep an eye on what needs attention.",
		hints:    []string{"Something breaks 20 seconds in. Until then, the digits lead to the views."},
		takeaway: "Nothing had broken yet.",
	}
	healthyLesson = lesson{
		title: "A quiet day", brief: "Learn what normal looks like. Is there anything to drain? When you have decided, type {palette} debrief.",
		hints: []string{
			"Open a busy node from Nodes, {2}. GPUs at their power cap, with clocks that differ a little, are working as designed.",
			"Jobs, {3}, differ in MFU by their kind. Goodput, {6}, is under 100% on every cluster. Neither is a fault.",
			"There is no finding, so leave the cluster alone. {palette} inject breaks something when you are ready.",
		},
		takeaway: "Nothing was wrong. A power cap, a few old errors and a queue are all normal, and every needless drain costs GPU-hours.",
	}
	xidLesson = lesson{
		title: "A job has stopped",
		brief: "$user writes: \"$name (job $job) has stopped logging, but Slurm says it is running.\" Get its $gpus GPUs back to work.",
		hints: []string{
			overviewHint, "One GPU is gone, and the others wait for it. If you only requeue the job, it may land on the same node again.", drainAndRequeueHint,
		},
		takeaway: "Xid 79: a GPU of $nodes fell off the bus. A drain keeps jobs off the node, and only a requeue frees the one that is stuck.",
	}
	stragglerLesson = lesson{
		title: "A job has slowed down",
		brief: "$user writes: \"$name (job $job) takes far longer a step, and I changed nothing.\" Find out why, and get its speed back.",
		hints: []string{
			"Open the job from Jobs, {3}. Its log shows when the steps got longer, and its GPUs' clocks should all be alike.",
			"Every step waits for the slowest GPU. One on $nodes is at its thermal limit, and a reboot will not cool it.", drainAndRequeueHint,
		},
		takeaway: "One hot GPU on $nodes set the pace of all $gpus. Losing the work since a checkpoint is cheaper than running slowly for hours.",
	}
	linkFlapLesson = lesson{
		title: "The network is slow", brief: "$user writes: \"$name (job $job) has lost speed, and its GPUs look fine.\" Find out why, and get its speed back.",
		hints: []string{
			"Fabric, {5}, shows every port by switch and rail. Is it one port, or many?",
			"One port of $nodes keeps dropping while its neighbours hold, so it is that cable and not the switch.", drainAndRequeueHint,
		},
		takeaway: "One flapping link on $nodes slowed every collective. A lone bad port is the node's own fault: drain it until it has a new cable.",
	}
	leafFlapLesson = lesson{
		title: "Links are dropping", brief: "Links are dropping on many nodes, and job $job has slowed. A colleague wants to drain them all. Should you?",
		hints: []string{
			"Fabric, {5}, shows every port by switch and rail. What do the bad ones share?",
			"They all lead to $leaf. Cables do not fail together, and no drain mends a switch.",
			"Tell the network team." + callHint + "network.",
		},
		takeaway: "When many nodes fail at once, call the owner of what they share: here the switch $leaf. The finding stays until its drops have aged.",
	}
	hangLesson = lesson{
		title: "Busy, but silent", brief: "$user writes: \"$name (job $job) shows 100% utilisation, but its log has gone quiet.\" Is it working?",
		hints: []string{
			"Open the job from Jobs, {3}, and compare its GPUs' utilisation with their power.",
			"A GPU that spins in a collective is 100% busy and draws little. No node has a fault, so there is nothing to drain.",
			"Select the finding, and {requeue} requeues job $job. Its own watchdog would wait half an hour.",
		},
		takeaway: "The job hung in a collective, on sound hardware. Utilisation only says that a kernel runs: power and the log say whether it works.",
	}
	idleHogLesson = lesson{
		title: "Full, but not busy", brief: "People are waiting for GPUs, yet the cluster draws less power than a full one should. Find the waste, and end it.",
		hints: []string{
			"Allocated is not the same as used. Jobs, {3}, shows each job's utilisation.",
			"Job $job holds $gpus GPUs and does nothing. Its nodes are well, and only its owner knows whether it may go.",
			"Select job $job, and ask $user with {tell}. If an owner does not answer, {cancel} cancels the job.",
		},
		takeaway: "Job $job held $gpus GPUs idle. That is a matter for its owner, not for a drain; a time limit on such jobs prevents it.",
	}
	storageLesson = lesson{
		title: "Everything has stopped", brief: "Every team writes at once: their jobs still run, but none makes progress. Find the one cause.",
		hints: []string{
			overviewHint, "/scratch answers on no node. A requeued job would stall again, and lose its work since the last checkpoint too.",
			"Tell the storage team." + callHint + "storage.",
		},
		takeaway: "The shared file system had stalled. Jobs that are left alone go on where they stopped once it is back, so patience beats a requeue.",
	}
	repairLesson = lesson{
		title: "Back to service",
		brief: "A GPU has a memory error, and job $job is stuck. Get the job running again, and the node tested and back in service.",
		hints: []string{
			overviewHint, "A reset of the GPU retires its bad memory. A repair drains the node, resets the GPU, tests the node, and returns it on a pass.",
			"Select the finding, and start the repair with {repair}. It waits for the job, so requeue that with {requeue}. Watch in Repairs, {repairs}.",
		},
		takeaway: "Xid 48 on $nodes needed only a reset. A drain stops the harm, but the node is lost until it is fixed, tested and returned.",
	}
	queueJamLesson = lesson{
		title: "Nothing starts", brief: "No job has started for hours, though most GPUs are free and no hardware is at fault. Get the queue moving.",
		hints: []string{
			"Queue, {4}, lists the waiting jobs by priority. Every free node is being saved for the first. What does it lack?",
			"Job $job needs $gpus GPUs, more than are in service. Events, {8}, shows which nodes are out, why, and since when.",
			"The work on $nodes is over. Find them in Nodes, {2}, with {filter} BIOS. {mark} marks each. Press {undrain}, and type force.",
		},
		takeaway: "$nodes stayed drained after an update, so job $job could not fit, and all else waited behind it. A drain needs an end.",
	}
)
