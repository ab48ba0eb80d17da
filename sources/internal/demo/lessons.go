package demo

// A lesson holds a scenario's texts. The brief gives only symptoms, and the last hint gives the fix.
// A name after $ is a variable of the exercise, and a name in braces is a key binding.
// The brief and each hint must fit in two lines of 78 columns.
type lesson struct {
	title, brief string
	hints        []string
	takeaway     string
}

const (
	overviewHint        = "The Overview ({1}) lists the problems, worst first. Press {open} on a finding to see its evidence."
	drainAndRequeueHint = "Select the finding, and press {drain} to drain $nodes. Then select job $job in Jobs ({3}), and press {requeue} to requeue it."
	callHint            = " Press {snooze} on the finding and write a note, or type {palette}call "
)

var (
	calmLesson = lesson{
		title: "On call", brief: "You are on call for this simulated cluster. Watch for new problems.",
		hints:    []string{"Something will break after 20 seconds. Until then, press the digits to look at the views."},
		takeaway: "Nothing had broken yet.",
	}
	healthyLesson = lesson{
		title: "A quiet day", brief: "Does any node need a drain? When you have decided, type {palette}debrief.",
		hints: []string{
			"Open a busy node from Nodes ({2}). It is normal for GPUs to reach their power cap, and for their clocks to differ a little.",
			"In Jobs ({3}), MFU depends on the kind of job. Goodput ({6}) is under 100% on every cluster. Neither is a fault.",
			"There are no findings, so change nothing. Type {palette}inject to break something when you are ready.",
		},
		takeaway: "Nothing was wrong. A power cap, a few old errors and a queue are all normal. Draining a healthy node wastes GPU-hours.",
	}
	xidLesson = lesson{
		title: "A job has stopped",
		brief: "$user writes: \"My job $job has stopped logging, but Slurm says that it is running.\" Find the cause, and get the job running again.",
		hints: []string{
			overviewHint,
			"One GPU has failed, and the others are waiting for it. If you only requeue the job, it may start on the same node again.",
			drainAndRequeueHint,
		},
		takeaway: "A GPU of $nodes fell off the bus (Xid 79). The drain keeps new jobs off the node, and the requeue restarts the stuck job.",
	}
	stragglerLesson = lesson{
		title: "A job has slowed down",
		brief: "$user writes: \"Each step of my job $job takes much longer than before, and I changed nothing.\" Find the cause, and make the job fast again.",
		hints: []string{
			"Open job $job from Jobs ({3}). Its step time shows when it slowed down. Check whether one GPU differs from the others.",
			"Every step waits for the slowest GPU. One GPU of $nodes is too hot, so it has lowered its clock. A reboot will not fix that.",
			drainAndRequeueHint,
		},
		takeaway: "One hot GPU of $nodes slowed all $gpus GPUs. A requeue loses the work since the last checkpoint, but hours of slow steps lose more.",
	}
	linkFlapLesson = lesson{
		title: "The network is slow",
		brief: "$user writes: \"My job $job has slowed down, but its GPUs look fine.\" Find the cause, and make the job fast again.",
		hints: []string{
			"Fabric ({5}) shows every port by switch and rail. Is one port bad, or are many?",
			"One port of $nodes keeps going down. The other ports on its switch stay up, so the fault is probably in its cable.",
			drainAndRequeueHint,
		},
		takeaway: "One flapping link of $nodes slowed the whole job. When only one port is bad, drain its node until the cable is replaced.",
	}
	leafFlapLesson = lesson{
		title: "Links are going down",
		brief: "Links keep going down on many nodes, and job $job has slowed down. A colleague wants to drain all those nodes. Is that the right fix?",
		hints: []string{
			"Fabric ({5}) shows every port by switch and rail. What do the bad ports have in common?",
			"All the bad ports connect to the switch $leaf. The fault is in the switch, so draining the nodes will not fix it.",
			"Tell the network team." + callHint + "network.",
		},
		takeaway: "The switch $leaf was faulty. When many nodes fail together, look for what they share. The finding clears after 12 hours.",
	}
	hangLesson = lesson{
		title: "Busy, but no progress",
		brief: "$user writes: \"My job $job shows 100% GPU utilisation, but its log has stopped.\" Find out whether it is still training.",
		hints: []string{
			"Open job $job from Jobs ({3}). Compare its GPUs' utilisation with their power.",
			"A GPU that waits in a collective shows 100% utilisation, but uses little power. No node has a fault, so there is nothing to drain.",
			"Select the finding, and press {requeue} to requeue job $job. Otherwise its watchdog restarts it after 30 minutes.",
		},
		takeaway: "The job hung in a collective, and the hardware was fine. Utilisation only shows that a kernel is running. Check the power and the log.",
	}
	idleHogLesson = lesson{
		title: "Full, but not busy",
		brief: "Jobs are waiting for GPUs, but the cluster uses less power than a full cluster should. Find the unused GPUs, and free them.",
		hints: []string{
			"A job can hold GPUs without using them. Jobs ({3}) shows each job's utilisation.",
			"Job $job holds $gpus GPUs and uses none. Its nodes are healthy. Only its owner knows whether it is still needed.",
			"Select job $job, and press {tell} to ask $user. If an owner does not answer, {cancel} cancels the job.",
		},
		takeaway: "$user reserved $gpus GPUs to debug a job, and forgot them. Ask the owner; do not drain. A short time limit prevents this.",
	}
	storageLesson = lesson{
		title: "Everything has stopped", brief: "Every team reports that their jobs are running but make no progress. Find the cause that they share.",
		hints: []string{
			overviewHint,
			"/scratch does not respond on any node. A requeued job would stall again, and would also lose its work since the last checkpoint.",
			"Tell the storage team." + callHint + "storage.",
		},
		takeaway: "The shared file system had stalled. Jobs continue by themselves when it is back, so do not requeue them.",
	}
	repairLesson = lesson{
		title: "Back to service",
		brief: "A GPU has a memory error, and job $job is stuck. Get the job running again. Then get the node tested and back in service.",
		hints: []string{
			overviewHint,
			"A reset of the GPU retires its bad memory. A repair drains the node, resets the GPU, tests the node, and returns it to service if it passes.",
			"Press {repair} on the finding to start the repair. It waits for the job, so requeue the job with {requeue}. Watch in Repairs ({repairs}).",
		},
		takeaway: "The memory error (Xid 48) on $nodes needed only a GPU reset. A drained node does no work until it is fixed, tested and returned.",
	}
	queueJamLesson = lesson{
		title: "No job starts", brief: "No job has started for hours. Most GPUs are free, and no hardware has failed. Get the queue moving.",
		hints: []string{
			"Queue ({4}) lists the waiting jobs by priority. Slurm is holding every free node for the first job. Why can that job not start?",
			"Job $job needs $gpus GPUs, and too few are in service. Repairs ({repairs}) shows which nodes are drained, why, and since when.",
			"The update is over. In Nodes ({2}), type {filter}BIOS and press enter. Press {mark-all} to mark them, then {undrain}. " +
				"Type force, and press enter twice.",
		},
		takeaway: "$nodes stayed drained after an update. Job $job could not start without them, and all other jobs waited behind it.",
	}
	deadJobLesson = lesson{
		title: "Your job has died",
		brief: "Your job $job died, and its log ends with network errors. Find the real cause. Then type {palette}resubmit and choose the fix.",
		hints: []string{
			"Type {palette}job $job to open the job. Jobs ({3}) also lists it, with the other jobs that have ended.",
			"When one rank dies, the others report network errors. Only the first error matters. The job's page shows it under Cause.",
			"One rank ran out of GPU memory on a large batch. It will fail again unless the batch is smaller. Type {palette}resubmit " + fixingChange + ".",
		},
		takeaway: "One rank ran out of GPU memory, and the network errors followed from that. On a real log, gpuctl diagnose finds the first error.",
	}
)
