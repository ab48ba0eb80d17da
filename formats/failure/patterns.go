package failure

import "gpuctl/cluster"

// A role says what a line means for the search. A cause with a higher role replaces an earlier one with a lower role.
type role uint8

const (
	none      role = iota
	traceback      // Python begins a traceback
	handling       // Python says that the next exception came while it handled the last
	finished       // the job reached its end, so it survived the errors before
	notice         // a launcher reports that a process has ended
	echo           // a process reports that another has gone
	vague          // an error that has many possible causes
	stopped        // as vague, and an exception that follows is a result of it
	link           // a fabric error, which the death of a peer also gives
	exception      // an error of the program that no pattern describes further
	scheduler      // the scheduler ended the job
	specific       // an error that names its cause
	decisive       // as specific, and it is never a result of another error, even if it is printed last
)

// A blame says who must act.
type blame uint8

const (
	theJob blame = iota
	theCluster
	theNode
)

// A pattern describes one kind of line.
type pattern struct {
	role          role
	kind          cluster.FailureKind
	blame         blame
	cause, advice string
	// A line matches if it has one of the phrases, in any case. A * stands for any text. The part before it needs four characters.
	phrases []string
}

// known returns the pattern of a failure that a job's state can also show.
func known(r role, f cluster.Failure, phrases ...string) pattern {
	p := pattern{role: r, kind: f.Kind, cause: f.Cause, advice: f.Advice, phrases: phrases}
	if f.Infrastructure {
		p.blame = theCluster
	}
	return p
}

const (
	resubmit     = "Resubmit the job, and tell the cluster's operators."
	changeCode   = "Change the code or its settings. The job will fail again if it is resubmitted as it is."
	moreMemory   = "Ask for more memory with --mem, or use fewer data loader workers."
	findTheRank  = "Look for an error in the other ranks' logs. Set TORCH_NCCL_DUMP_ON_TIMEOUT=1 to get dumps that name the rank."
	runAgain     = "Run it again with CUDA_LAUNCH_BLOCKING=1 and NCCL_DEBUG=WARN. If it fails only on one node, tell the cluster's operators."
	fromLastSave = "Resubmit the job from its last checkpoint."
)

// patterns are tried in order, and the first that matches a line describes it.
var patterns = []pattern{
	{
		decisive, cluster.HardwareFailure, theNode, "A GPU had an uncorrectable memory (ECC) error.", resubmit,
		[]string{
			"uncorrectable ecc error encountered", "error: uncorrectable ecc error", "cudaerroreccuncorrectable", "cuda_error_ecc_uncorrectable",
			"hiperroreccnotcorrectable",
		},
	},
	{
		decisive, cluster.HardwareFailure, theNode, "A GPU fell off the bus.", resubmit,
		[]string{"fallen off the bus", "gpu is lost", "gpuislost", "unable to determine the device handle for gpu", "gpu requires reset"},
	},
	{
		specific, cluster.HardwareFailure, theNode, "An NVLink had an uncorrectable error.", resubmit,
		[]string{"uncorrectable nvlink error detected", "cudaerrornvlinkuncorrectable", "cuda_error_nvlink_uncorrectable"},
	},
	{
		specific, cluster.HardwareFailure, theNode, "The node's GPU driver or fabric manager does not work.", resubmit,
		[]string{"driver/library version mismatch", "error*system not yet initialized", "couldn't communicate with the nvidia driver"},
	},
	{
		specific, cluster.HardwareFailure, theNode, "CUDA reported an unknown error, which usually means that a GPU or its driver failed.", resubmit,
		[]string{"cuda error: unknown error", "cuda unknown error", "cuda_error_unknown", "cuda failure 999", "cuda failure 'unknown error'"},
	},
	known(decisive, cluster.NodeFailure(), "cancelled at*due to node failure", "srun: error: node failure on"),

	known(decisive, cluster.OOMKill(),
		"detected*oom_kill event", "detected*oom-kill event", "srun: error:*: out of memory", "exceeded job memory limit", "oomkilled",
		"out of memory: killed process", "killed due to the node running low on memory", "killed due to memory pressure",
	),
	{
		specific, cluster.MemoryFailure, theJob, "The job ran out of shared memory.", "Make /dev/shm larger, or use fewer data loader workers.",
		[]string{
			"out of shared memory", "insufficient shared memory", "unable to write to file </torch_", "unable to allocate shared memory",
			"error while creating shared memory segment", "failed to extend /dev/shm",
		},
	},
	{
		specific, cluster.MemoryFailure, theJob, "A GPU ran out of memory.",
		"Use a smaller batch, activation checkpointing or more sharding, or ask for GPUs with more memory.",
		[]string{
			"cuda out of memory", "hip out of memory", "cuda error: out of memory", "cuda failure*out of memory", "cuda_error_out_of_memory",
			"cudaerrormemoryallocation", "cublas_status_alloc_failed", "cudnn_status_alloc_failed", "resource_exhausted: out of memory",
			"resourceexhaustederror*oom when", "failed to cuda calloc", "torch.outofmemoryerror", "cuda.outofmemoryerror",
			"no available memory for the cache blocks", "cuda runtime error*out of memory",
		},
	},
	{
		specific, cluster.MemoryFailure, theJob, "The job ran out of host memory.", moreMemory,
		[]string{"memoryerror", "std::bad_alloc", "defaultcpuallocator: can't allocate", "defaultcpuallocator: not enough", "[errno 12] cannot allocate"},
	},
	{
		specific, cluster.MemoryFailure, theJob, "A data loader worker was killed, which usually means that host memory ran out.", moreMemory,
		[]string{"dataloader worker*killed by signal: killed"},
	},

	{
		specific, cluster.StorageFailure, theJob, "The disk quota is used up.", "Delete files such as old checkpoints, or ask for a larger quota.",
		[]string{"disk quota exceeded"},
	},
	{
		specific, cluster.StorageFailure, theJob, "A file system is full.", "Free some space, or write to another file system.",
		[]string{"no space left on device", "not enough disk space"},
	},
	{
		specific, cluster.StorageFailure, theJob, "A checkpoint could not be written.", "Check the free space and the quota of its file system.",
		[]string{"pytorchstreamwriter failed writing file"},
	},
	{
		specific, cluster.StorageFailure, theCluster, "A file system failed to read or write.", resubmit,
		[]string{
			"stale file handle", "stale nfs file handle", "[errno 5] input/output error", "input/output error (os error 5)", "remote i/o error",
			"cannot send after transport endpoint shutdown", "transport endpoint is not connected: '",
		},
	},

	known(scheduler, cluster.TimeLimitReached(), "cancelled at*due to time limit", "job killed: walltime", "term_runlimit"),
	known(scheduler, cluster.Preemption(), "cancelled at*due to preemption"),
	known(scheduler, cluster.Requeueing(), "cancelled at*due to job requeue"),
	known(scheduler, cluster.Cancellation(), " job * on * cancelled at 2"),

	{
		specific, cluster.NetworkFailure, theNode, "A fabric port went down.", resubmit,
		[]string{"got async*event*port error", "async fatal event*catastrophic", "got async*event*local catastrophic"},
	},
	{
		link, cluster.NetworkFailure, theCluster, "A transfer over the fabric got no answer. The fault is at one end of the link, or between them.", resubmit,
		[]string{
			"got completion*status=12", "got completion*error 12", "ibv_wc_retry_exc_err", "transport retry count", "ibv_modify_qp failed*timed out",
		},
	},
	{
		link, cluster.NetworkFailure, theJob, "Memory could not be registered with the fabric's adapter.",
		"Check that `ulimit -l` is unlimited in the job, and that its nodes support GPUDirect RDMA.",
		[]string{"call to ibv_reg_mr*failed", "error ibv_reg_mr*failed"},
	},
	{
		link, cluster.NetworkFailure, theJob, "The job could not reach another machine.",
		"Check the address, and the interface in NCCL_SOCKET_IFNAME. Compute nodes often cannot reach the internet.",
		[]string{
			"no route to host", "error*network is unreachable", "error*temporary failure in name resolution", "error*name or service not known",
			"no socket interface found", "error*couldn't connect to 'https://",
		},
	},

	{
		exception, cluster.CodeFailure, theJob, "A CUDA kernel failed an assertion, often because an index was out of range.", changeCode,
		[]string{"device-side assert triggered"},
	},
	{
		exception, cluster.CodeFailure, theJob, "A CUDA kernel used an invalid address. This is usually a bug, and rarely a faulty GPU.", runAgain,
		[]string{"illegal memory access", "cuda error: misaligned address", "cuda_error_illegal_address"},
	},
	{
		exception, cluster.CodeFailure, theJob, "The software or its settings do not fit the node's GPUs.", changeCode,
		[]string{
			"no kernel image is available", "invalid device ordinal", "duplicate gpu detected", "driver version is insufficient",
			"error*is not compatible with the current pytorch", "cuda error: invalid configuration argument",
			"error*driver on your system is too old",
		},
	},
	{
		exception, cluster.CodeFailure, theJob, "The loss or a gradient became NaN or infinite.",
		"Resume from an earlier checkpoint with a lower learning rate, and check the data.",
		[]string{
			"nan detected*abort", "loss is nan*stop", "error*found nan in", "error*unexpected result nan", "error*unexpected result inf",
			"error*loss is nan", "loss scale already at minimum",
		},
	},
	{
		exception, cluster.CodeFailure, theJob, "A file ended too early, as an empty or half-written checkpoint does.", "Check the file that it was loading.",
		[]string{"eoferror: ran out of input", "eoferror: compressed file ended"},
	},
	{
		exception, cluster.CodeFailure, theJob, "The rendezvous port is already in use.",
		"Choose another MASTER_PORT, such as one made from the job's id.",
		[]string{"error*address already in use"},
	},
	{
		exception, cluster.CodeFailure, theJob, "A process crashed with a segmentation fault.", "Run it with PYTHONFAULTHANDLER=1 to get a Python traceback.",
		[]string{"segmentation fault", "signal 11 (sigsegv)", "signal sigsegv"},
	},
	{
		exception, cluster.CodeFailure, theJob, "The program could not be started.", "Check its path, its arguments and its environment.",
		[]string{
			"execve():", "can't open file*[errno", "error while loading shared libraries", "error: unrecognized arguments", ": error: argument ",
			"error: the following arguments are required", "slurm_script: line*command not found",
		},
	},

	{
		stopped, cluster.UnknownFailure, theJob, "A collective timed out, because a rank stopped or the fabric failed. The log does not say which.",
		findTheRank,
		[]string{
			"collective operation timeout", "watchdog got stuck", "timed out waiting*operation to complete", "failed to pass monitoredbarrier",
			"timed out in call to wait",
		},
	},
	{
		stopped, cluster.UnknownFailure, theJob, "A process was killed with SIGKILL. The log does not say by what.",
		"The usual reason is a lack of host memory. `gpuctl job ID` shows how much the job used.",
		[]string{
			"signal 9 (sigkill)", "exitcode: -9)", "signal sigkill", "signals.sigkill", "return code = -9", "line * killed  ",
		},
	},
	{stopped, cluster.UnknownFailure, theJob, "The job was interrupted by a signal.", fromLastSave, []string{"keyboardinterrupt"}},
	{
		stopped, cluster.UnknownFailure, theJob, "The launcher got SIGHUP, which usually means that its terminal was closed.",
		"Start it with sbatch, or in tmux. torchrun does not survive a closed terminal, even under nohup.",
		[]string{"sighup death signal", "received 1 death signal"},
	},

	{role: traceback, phrases: []string{"traceback (most recent call last)"}},
	{role: handling, phrases: []string{"during handling of the above exception"}},
	{role: notice, phrases: []string{
		"srun: error:", "failed (exitcode:", "childfailederror", "exits with return code", "calledprocesserror", "processexitedexception",
		"exited with non-zero status", "mpirun noticed that", "cancelled at 2",
	}},
	{role: echo, phrases: []string{
		"connection closed by", "connection reset by peer", "broken pipe", "brokenpipeerror", "remote process exited", "ncclremoteerror",
		" sigterm", "(sigterm)", "signals.sigterm", "sigterm received",
		"communicator was aborted", "signalexception", "death signal", "killing subprocess", "failed to recv, got 0 bytes",
		"connection was likely closed", "rendezvousconnectionerror", "rendezvousclosederror", "taking the entire process down",
		"got completion*status=5", "got completion*error 5", "dump signal", "connection refused", "eoferror", "socket closed",
	}},
	{
		vague, cluster.UnknownFailure, theJob, "CUDA reported an error that a bug, a lack of memory or a faulty GPU can cause.", runAgain,
		[]string{
			"cuda error", "cuda failure", "cuda_error_", "cublas_status_", "cudnn_status_", "cudnn error", "hip error", "error*no cuda gpus are available",
			"memory access fault by gpu", "error*triton error [cuda]",
		},
	},
	{
		vague, cluster.UnknownFailure, theJob, "The ranks could not communicate. The log does not say why.",
		"Look for an error in the other ranks' logs, or run it again with NCCL_DEBUG=WARN.",
		[]string{
			"nccl error", "ncclsystemerror", "ncclinternalerror", "ncclunhandledcudaerror", "distbackenderror", "distnetworkerror", "diststoreerror",
			"rendezvoustimeouterror", "error*gloo/transport", "error*socket timeout", "error*connectfullmesh", "got completion*vendor err",
		},
	},
	{
		vague, cluster.UnknownFailure, theJob, "A process ended or did not answer. The log does not say why.", "Look for an error in the other ranks' logs.",
		[]string{
			"dataloader worker*exited unexpectedly", "dataloader worker*killed by signal", "brokenprocesspool", "actordiederror", "rayactorerror",
			"workercrashederror", "enginedeaderror", "error*initialization failed", "error* died", "error*timed out", "timeouterror", "connectionerror",
			"bus error", "error*abruptly", "error*pin memory thread exited",
		},
	},
	{role: finished, phrases: []string{"training completed", "training complete", "training finished", "'train_runtime'", "after training is done"}},
}

// anyException describes a line that begins with the name of an exception, and matches no pattern.
var anyException = pattern{role: exception, kind: cluster.CodeFailure, cause: "The program raised an exception.", advice: changeCode}

// exceptionWords are in every line that names an exception.
var exceptionWords = []string{"error", "exception"}

// harmless are phrases of a line that only warns, gives advice, or says that the program goes on.
var harmless = []string{
	"warning", "[warn", "nccl info", "retrying", "will retry", "skipping", "falling back", "fall back", "ignoring", "recovering", "trying again",
	"reducing batch", "to avoid cuda", "if you ", "non-fatal", "wandb: ", "cannot be retrieved (gai error",
}
