package pending

// A wording is the text for one reason. In advice, {job} stands for the job's id.
type wording struct {
	why     string
	outlook Outlook
	until   string
	advice  string
}

const (
	untilChanged  = "It waits until the job, or the rule, is changed."
	untilReleased = "It waits until it is released."
	untilTurn     = "It starts when its turn comes and enough resources are free."

	adviseBackfill  = "A shorter time limit or a smaller request may let it start sooner, between larger jobs (backfill)."
	adviseAsk       = "If this continues, ask an administrator."
	adviseEvents    = "If this continues, `kubectl describe` shows what went wrong."
	adviseNothing   = "You do not need to do anything."
	adviseRelease   = "Release it with `scontrol release {job}`."
	adviseLookFirst = "Find out why from its log or an administrator, and then run `scontrol release {job}`."
	adviseMove      = "Move it with `scontrol update jobid={job} partition=NAME`, or ask an administrator."
	adviseAccount   = "See what you may use with `sacctmgr show assoc user=$USER`, and submit it again with that."
)

var noImage = wording{
	"It has its nodes, but its image cannot be pulled.", Uncertain,
	"It holds its GPUs, and starts if a later pull works.",
	"Check the image's name, and the secret that it is pulled with.",
}

// reasons are keyed by prefix. [limitKind] builds the text for the reasons that name a limit of a QOS or an account.
var reasons = map[string]wording{
	"None":       {"The scheduler has not looked at it yet.", Clears, "That usually takes about a minute.", adviseNothing},
	"SchedDefer": {"The scheduler has postponed its decision.", Clears, "That usually takes about a minute.", adviseNothing},
	"Priority":   {"Jobs of higher priority are ahead of it.", Clears, untilTurn, adviseBackfill},
	"Resources": {
		"It is next in line, and there is no room for it yet.", Clears,
		"It starts when running jobs free enough resources.",
		adviseBackfill,
	},
	"Prolog":   {"Its nodes are being prepared.", Clears, "It starts when they are ready.", adviseNothing},
	"Cleaning": {"Its last attempt is still being cleaned up.", Clears, "It rejoins the queue when that is done.", adviseNothing},
	"Licenses": {
		"A licence that it needs is not free.", Clears,
		"It starts when another job gives one back.",
		"`scontrol show licenses` lists how many are in use.",
	},
	"BeginTime": {
		"It has a later start time, by request or after a requeue.", Clears,
		"It joins the queue when that time comes.",
		"To end the delay, run `scontrol update jobid={job} starttime=now`.",
	},
	"JobArrayTaskLimit": {
		"Its array already runs as many tasks at once as its limit (%N) allows.", Clears,
		"A task starts as another ends.",
		"Raise the limit with `scontrol update jobid={job} arraytaskthrottle=N`.",
	},

	"Dependency": {
		"It waits for another job.", Uncertain, "It joins the queue when that job meets the dependency.",
		"To go ahead without it, run `scontrol update jobid={job} dependency=`.",
	},
	"DependencyNeverSatisfied": {
		"A job that it depends on did not end as required.", Stuck, "The dependency can never be met.",
		"Cancel it, or go ahead anyway with `scontrol update jobid={job} dependency=`.",
	},

	"JobHeldUser":                {"It is held, and its owner can release it.", Stuck, untilReleased, adviseRelease},
	"JobHeldAdmin":               {"It is held, and only an administrator can release it.", Stuck, untilReleased, "Ask an administrator to release it."},
	"JobHoldMaxRequeue":          {"It was requeued too often, and is now held.", Stuck, untilReleased, adviseLookFirst},
	"launch failed requeued":     {"It failed to start on a node, and is now held.", Stuck, untilReleased, adviseLookFirst},
	"user env retrieval failed":  {"Its owner's environment could not be loaded, and it is now held.", Stuck, untilReleased, adviseLookFirst},
	"job requeued in held state": {"It was requeued and held.", Stuck, untilReleased, adviseRelease},

	"ReqNodeNotAvail": {
		"Nodes that it needs are down, drained or reserved.", Uncertain, "It can start once they are back in service.",
		"Do not name nodes unless it needs them, or try another partition.",
	},
	"ReqNodeNotAvail, Reserved for maintenance": {
		"Its time limit would run into planned maintenance.", Clears, "It can start once the maintenance is over.",
		"A limit that ends sooner lets it start first: `scontrol update jobid={job} timelimit=TIME`.",
	},
	"Nodes required for job are DOWN": {
		"Nodes that it needs are down, drained, or kept for a partition that ranks higher.", Uncertain, "It can start once they are available.", adviseBackfill,
	},
	"Reservation": {
		"Its reservation cannot be used yet.", Clears, "It can start once the reservation begins and has room.", "`scontrol show reservation` gives its times.",
	},
	"ReservationDeleted": {"Its reservation was deleted, and it is now held.", Stuck, untilReleased, "Submit it again without that reservation."},
	"ReservationInvalid": {"Its reservation is not valid for it.", Stuck, untilChanged, "Submit it again without that reservation."},

	"PartitionTimeLimit": {
		"It asks for more time than its partition allows.", Stuck, untilChanged,
		"Shorten it with `scontrol update jobid={job} timelimit=TIME`, or use another partition.",
	},
	"PartitionNodeLimit": {
		"Its number of nodes does not fit its partition.", Uncertain, "Unless nodes are only out of service, the job or the partition must change.",
		"Ask for a number of nodes that the partition allows, or use another.",
	},
	"PartitionConfig":   {"It asks for something that its partition does not have or allow.", Stuck, untilChanged, adviseMove},
	"PartitionDown":     {"Its partition is down, and starts no jobs.", Stuck, "It waits until an administrator opens the partition.", adviseMove},
	"PartitionInactive": {"Its partition is closed.", Stuck, "It waits until an administrator opens the partition.", adviseMove},
	"MaxMemPerLimit":    {"It asks for more memory for each CPU or node than is allowed.", Stuck, untilChanged, "Submit it again with less memory."},
	"BadConstraints": {
		"No node can match what it asks for.", Stuck,
		untilChanged,
		"Check its constraints, and its GPUs, CPUs and memory for each node, and submit it again.",
	},

	"InvalidAccount":              {"Its account is not valid for its owner.", Stuck, untilChanged, adviseAccount},
	"InvalidQOS":                  {"Its QOS is not valid for its owner.", Stuck, untilChanged, adviseAccount},
	"AccountNotAllowed":           {"Its partition does not allow its account.", Stuck, untilChanged, adviseMove},
	"QOSNotAllowed":               {"Its partition does not allow its QOS.", Stuck, untilChanged, adviseMove},
	"Job's account not permitted": {"Its partition does not allow its account.", Stuck, untilChanged, adviseMove},
	"Job's QOS not permitted":     {"Its partition does not allow its QOS.", Stuck, untilChanged, adviseMove},

	"Unschedulable": {
		"No node has room for it, or none matches what it asks for.", Uncertain,
		"It starts when a matching node has enough free resources.",
		"Check its requests, selectors and tolerations against the reason.",
	},
	"SchedulingGated": {
		"A scheduling gate blocks it.", Uncertain,
		"It joins the queue when the controller that set the gate removes it.",
		adviseAsk,
	},
	"WaitingForQuota": {
		"Its queue has not admitted it yet.", Uncertain,
		"It starts when its turn comes and its queue has enough quota free.",
		"A smaller request may fit sooner.",
	},
	"AdmissionChecks":  {"It has its quota, and waits for its queue's admission checks.", Uncertain, "It starts when they pass.", adviseAsk},
	"Inadmissible":     {"Its queue is missing, or admits nothing.", Stuck, untilChanged, "Check the name of its queue, or ask an administrator."},
	"ExceedsMaxQuota":  {"It asks for more than its queue's whole quota.", Stuck, untilChanged, "Ask for less, or ask an administrator for more quota."},
	"NoMatchingFlavor": {"Its queue has no flavor that suits it.", Stuck, untilChanged, "Check its resources, selectors and tolerations."},
	"RequeueBackoff": {
		"It was evicted, and is kept out of its queue for now.", Uncertain,
		"It rejoins the queue when the delay or the hold ends.",
		adviseAsk,
	},
	"Deactivated": {"Its workload has been deactivated.", Stuck, untilReleased, "Find out why, and then set its Workload's spec.active to true."},
	"Suspended": {
		"It is suspended.", Uncertain,
		"It creates its pods once its owner, or a queue, resumes it.",
		"If no queue manages it, set its spec.suspend to false.",
	},
	"NoPods":            {"It has no pods yet.", Uncertain, "A quota or a policy of its namespace may be refusing them.", adviseEvents},
	"ContainerCreating": {"It has its nodes, and its containers are being prepared.", Clears, "It starts when they are ready.", adviseEvents},
	"CreateContainer":   {"It has its nodes, but a container cannot be created.", Stuck, untilChanged, adviseEvents},
	"CrashLoopBackOff":  {"It has its nodes, but an init container keeps failing.", Uncertain, "It starts if that container succeeds.", adviseEvents},
	"ErrImage":          noImage,
	"ImagePullBackOff":  noImage,
	"InvalidImageName":  noImage,
}

// wordingFor finds the longest matching prefix, because a reason may end with the names of nodes.
func wordingFor(reason string) (w wording, known bool) {
	if reason == "" {
		reason = "None"
	}
	for ; reason != ""; reason = reason[:len(reason)-1] {
		w, known = reasons[reason]
		if known {
			return w, true
		}
	}
	return wording{}, false
}
