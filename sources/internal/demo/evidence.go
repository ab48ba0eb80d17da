package demo

import (
	"fmt"
	"strings"
	"time"

	"gpuctl/cluster"
	"gpuctl/cluster/hostlist"
)

// benchmarkHosts are the nodes that the simulated site ran its benchmarks on.
var benchmarkHosts = []string{"gpu0001", "gpu0002", "gpu0003", "gpu0004"}

// An evidenceFolder collects the files that the scorecard's recipes write.
type evidenceFolder struct {
	at    time.Time
	files []cluster.ResultFile
}

func (e *evidenceFolder) add(name string, hosts []string, output string) {
	text := fmt.Sprintf("%s\nhosts: %s\n%s", e.at.UTC().Format(time.RFC3339), hostlist.Fold(hosts), output)
	e.files = append(e.files, cluster.ResultFile{Name: name, Text: text})
}

// BenchmarkFiles returns the output of the benchmarks that the simulated site ran three days before now.
// Its file system writes more slowly than promised, and Python is slow to load from that file system.
func BenchmarkFiles(now time.Time) []cluster.ResultFile {
	e := &evidenceFolder{at: now.AddDate(0, 0, -3)}
	e.addSingleNodeRuns()
	e.addCollectives()
	e.addRails()
	e.addStorage()
	e.add("serving.txt", benchmarkHosts[:2], servingOutput)
	e.add("torchtitan.txt", benchmarkHosts, torchtitanOutput(e.at))
	return e.files
}

func (e *evidenceFolder) addSingleNodeRuns() {
	const (
		oneGPU  = "GPU 0: NVIDIA H100 80GB HBM3 (UUID: GPU-5d1c09a2-7b3e-4f60-9c84-2a6e0d47b1f3)\n"
		imports = "import time: self [us] | cumulative | imported package\nimport time:    181204 |     214630 |   torch._C\n" +
			"import time:     96512 | %10d | torch\n%s/lib/python3.12/site-packages/torch/__init__.py\n"
		download = `{"exitcode":0,"http_code":200,"remote_ip":"192.0.2.7","size_download":3945441440,"speed_download":612647739,` +
			`"time_total":6.44,"url":"https://models.example/model.safetensors"}` + "\n"
	)
	hosts, host := benchmarkHosts[:1], benchmarkHosts[0]
	e.add("download.txt", hosts, download)
	e.add("import-local.txt", hosts, fmt.Sprintf(imports, 1_420_881, "/opt/venv"))
	e.add("import-scratch.txt", hosts, fmt.Sprintf(imports, 11_730_409, DataPath+"/venv"))
	e.add("gpu-assignment.txt", hosts, oneGPU+"CUDA_VISIBLE_DEVICES=0\nSLURMD_NODENAME="+host+"\nSLURM_GPUS=1\nSLURM_GPUS_ON_NODE=1\nSLURM_JOB_ID=7\n")
	e.add("quick-start.txt", hosts, "SLURM_GPUS_ON_NODE=8\nSLURMD_NODENAME="+host+"\nreal 4.21\nuser 0.01\nsys 0.01\n")
	e.add("reboot-"+host+".txt", hosts, "3f6b1c52-90ad-4e17-b2c8-6d0e54a7f913\nc81e7a04-2d5f-49b6-8a31-f7b9026ce45d\n"+oneGPU+
		"NodeName="+host+" Arch=x86_64 CoresPerSocket=56\n   State=IDLE ThreadsPerCore=2 TmpDisk=0\n")
}

// largestMessage is the size at which the collectives are measured.
const largestMessage int64 = 16 * gibibyte

// sharpLog is what NCCL logs when an all-reduce runs through SHARP.
const sharpLog = `gpu0001:4711:4730 [0] NCCL INFO NCCL_COLLNET_ENABLE set by environment to 1.
gpu0001:4711:4730 [0] NCCL INFO CollNet 00/0 : 0 [send] via COLLNET/SHARP/0/GDRDMA
gpu0001:4711:4730 [0] NCCL INFO comm 0x5601 rank 0 nranks 32 cudaDev 0 - Init COMPLETE
gpu0001:4711:4711 [0] NCCL INFO AllReduce: 17179869184 Bytes -> Algo COLLNET_DIRECT proto SIMPLE
`

func (e *evidenceFolder) addCollectives() {
	ranks := len(benchmarkHosts) * gpusPerNode
	exchanged := float64(ranks-1) / float64(ranks) // the share of a message that crosses the links
	allReduce := collectiveRun{program: "all_reduce_perf", operation: "all_reduce", busGBps: 364.2, busFactor: 2 * exchanged, rankBytes: largestMessage}
	for _, c := range []collectiveRun{
		allReduce,
		{program: "all_gather_perf", operation: "all_gather", busGBps: 351.7, busFactor: exchanged, rankBytes: largestMessage / int64(ranks)},
		{program: "alltoall_perf", operation: "all_to_all", busGBps: 57.9, busFactor: exchanged, rankBytes: largestMessage},
	} {
		e.add("nccl-"+c.operation+".txt", benchmarkHosts, c.ncclTestsOutput(""))
		e.add("torch-"+c.operation+".txt", benchmarkHosts, c.deepSpeedOutput(ranks))
	}
	e.add("sharp.txt", benchmarkHosts, allReduce.ncclTestsOutput(sharpLog))
}

// A collectiveRun is one collective operation on all the GPUs of the benchmark's hosts.
type collectiveRun struct {
	program, operation string // as nccl-tests and DeepSpeed name it
	busGBps            float64
	busFactor          float64 // the bus bandwidth divided by the algorithm's
	rankBytes          int64   // the size of the message as DeepSpeed prints it
}

func (c collectiveRun) ncclTestsOutput(log string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "# Collective test starting: %s\n", c.program)
	fmt.Fprintf(&text, "# nThread 1 nGpus 1 minBytes %d maxBytes %[1]d step: 2(factor) validation: 1\n#\n# Using devices\n", largestMessage)
	for rank := range len(benchmarkHosts) * gpusPerNode {
		fmt.Fprintf(&text, "#  Rank %2d Group  0 Pid   4711 on %10s device %2d\n", rank, benchmarkHosts[rank/gpusPerNode], rank%gpusPerNode)
	}
	algorithm := c.busGBps / c.busFactor
	text.WriteString(log + "#\n#       size         count      type   redop    root     time   algbw   busbw #wrong\n")
	fmt.Fprintf(&text, "%12d  %12d     float     sum      -1  %7.0f  %6.2f  %6.2f      0\n",
		largestMessage, largestMessage/4, float64(largestMessage)/algorithm/1e3, algorithm, c.busGBps)
	fmt.Fprintf(&text, "# Out of bounds values : 0 OK\n# Avg bus bandwidth    : %.3f\n#\n", c.busGBps)
	return text.String()
}

func (c collectiveRun) deepSpeedOutput(ranks int) string {
	const efficiency = 0.97 // of PyTorch, compared with nccl-tests
	bus := efficiency * c.busGBps
	algorithm := bus / c.busFactor
	return fmt.Sprintf("---- Performance of %s on %d devices ----\nSize (Bytes)  Description  Duration  Throughput (GBps)  BusBW (GBps)\n"+
		"%.1f GB  %dx4  %.3f ms  %.3f  %.3f\n",
		c.operation, ranks, float64(c.rankBytes)/gibibyte, c.rankBytes/4, float64(largestMessage)/algorithm/1e6, algorithm, bus)
}

const latencyReport = `---------------------------------------------------------------------------------------
                    RDMA_Write Latency Test
 Dual-port       : OFF		Device         : %s
---------------------------------------------------------------------------------------
 #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]
 2       1000          1.61           4.87         1.74               1.76
---------------------------------------------------------------------------------------
`

func (e *evidenceFolder) addRails() {
	for rail, device := range portDevices[:gpusPerNode] {
		gbps := 388 + 0.5*float64(rail%4)
		write := fmt.Sprintf(perftestReport, device, 1.002*gbps, gbps, gbps*1e3/8/(1<<20))
		e.add("ib_write_bw-"+device+".txt", benchmarkHosts[:2], write)
		e.add("ib_read_bw-"+device+".txt", benchmarkHosts[:2], strings.Replace(write, "RDMA_Write", "RDMA_Read", 1))
		e.add("ib_write_lat-"+device+".txt", benchmarkHosts[:2], fmt.Sprintf(latencyReport, device))
	}
}

const fioReport = `{"fio version": "fio-3.36", "timestamp": %d, "jobs": [{"jobname": "client%d", "groupid": 0, "error": 0,
  "job options": {"directory": %q, "rw": %q, "bs": %q, "direct": %q},
  "read": {"bw": %.0f, "runtime": %d}, "write": {"bw": %.0f, "runtime": %d}}]}
`

func (e *evidenceFolder) addStorage() {
	flow := func(gbPerSecond float64) (kibPerSecond float64, milliseconds int) {
		if gbPerSecond == 0 {
			return 0, 0
		}
		return gbPerSecond * 1e9 / 1024, 60_000
	}
	for _, run := range []struct {
		pattern, block, direct string
		readGBps, writeGBps    float64 // of each client
	}{
		{"read", "1m", "1", 19.6, 0}, {"write", "1m", "1", 0, 9.3}, {"randrw", "4k", "0", 0.21, 0.21}, {"randrw", "64k", "1", 2.4, 2.4},
	} {
		read, readTime := flow(run.readGBps)
		write, writeTime := flow(run.writeGBps)
		var text strings.Builder
		for client := range benchmarkHosts {
			fmt.Fprintf(&text, fioReport, e.at.Unix(), client, DataPath+"/fio", run.pattern, run.block, run.direct, read, readTime, write, writeTime)
		}
		e.add("fio-"+run.pattern+"-"+run.block+".json", benchmarkHosts, text.String())
	}
}

const servingOutput = `============ Serving Benchmark Result ============
Successful requests:                     2048
Failed requests:                         0
Output token throughput (tok/s):         17412.60
==================================================
`

func torchtitanOutput(end time.Time) string {
	var text strings.Builder
	log := func(at time.Time, format string, args ...any) {
		fmt.Fprintf(&text, "[titan] %s,000 - root - INFO - %s\n", at.UTC().Format(time.DateTime), fmt.Sprintf(format, args...))
	}
	const steps, stepTime, tflops, peakTflops = 80, 1200 * time.Millisecond, 405.3, 989
	start := end.Add(-steps * stepTime)
	log(start, "Building device mesh with parallelism: pp=1, dp_replicate=1, dp_shard=%d, cp=1, tp=1, ep=1", len(benchmarkHosts)*gpusPerNode)
	log(start, "CUDA capacity: NVIDIA H100 80GB HBM3 with 79.10GiB memory")
	for step := 10; step <= steps; step += 10 {
		log(start.Add(time.Duration(step)*stepTime), "step: %d  loss:  %.4f  memory: 50.00GiB(63.21%%)  tps: 6,998  tflops: %.2f  mfu: %.2f%%",
			step, 9.5-0.03*float64(step), tflops, 100*tflops/peakTflops)
	}
	log(end, "Training completed")
	return text.String()
}
