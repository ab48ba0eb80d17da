package benchmarks_test

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	"gpuctl/scoring/internal/judge"
)

// files holds texts by file name.
type files map[string]string

// with returns a copy in which one file is added or replaced, or removed if its text is "-".
func (f files) with(name, text string) files {
	f = maps.Clone(f)
	f[name] = text
	if text == "-" {
		delete(f, name)
	}
	return f
}

func (f files) edit(name, old, replacement string) files {
	return f.with(name, strings.ReplaceAll(f[name], old, replacement))
}

type verdict struct {
	want  judge.Result
	says  string
	files files
}

const pass, fail, unknown = judge.Pass, judge.Fail, judge.Unknown

func one(text string) files { return files{"result": text} }

func verdicts(t testing.TB) map[string][]verdict {
	t.Helper()
	const big = 16 << 30
	raw := files{"a": nccl("all_reduce_perf", 4, big, 360), "old_allgather.log": nccl("", 4, big, 400), "c": nccl("alltoall_perf", 4, big, 80)}
	torch := raw.with("d", deepspeed("all_reduce", "GBps", big/4, 350)).
		with("e", deepspeed("all_gather", "Gbps", big/4/32, 3000)).
		with("f", deepspeed("all_to_all", "GBps", big/4, 90))
	rails := files{}
	for _, d := range []string{"mlx5_0", "mlx5_1"} {
		rails[d+"w"] = bandwidth("RDMA_Write BW", d, "Gb/sec", 1<<20, 390)
		rails[d+"r"] = bandwidth("RDMA_Read BW", d, "MB/sec", 1<<16, 43000)
		rails[d+"l"] = latency(d, 1.8)
	}
	// The captured run reads and writes at once. The test uses each half as a separate run.
	fio := func(rw string) string {
		return strings.ReplaceAll(testdata(t, "fio-clients.json"), `"rw" : "rw"`, `"rw" : "`+rw+`"`)
	}
	disks := files{"seq": fio("read"), "random": testdata(t, "fio-random.json")}
	slowText := regexp.MustCompile(`BW=[\d.]+MiB`).ReplaceAllString(strings.ReplaceAll(testdata(t, "fio-clients.txt"), "rw=rw", "rw=read"), "BW=10.0MiB")
	tiers := files{"a": importTime("/home", 1.5), "b": importTime("/scratch", 5)}
	const requested, connected = "NCCL_COLLNET_ENABLE set by environment to 1.", "CollNet 00/0 : 0 [send] via COLLNET/SHARP/0/GDRDMA"

	client, server := bothEnds("mlx5_1", 390)
	crashed, _, _ := strings.Cut(client, " #bytes")
	return map[string][]verdict{
		"networking.collective-speed": {
			{pass, "all-reduce 360 GB/s at 16 GiB on 4 nodes, 90% of 400", raw},
			{pass, "all-to-all", raw.with("a", raw["a"]+raw["c"]).with("c", "-")},
			{pass, "all-reduce 360", raw.with("solo", nccl("all_reduce_perf", 1, big, 100))},
			{pass, "all-to-all 80", raw.edit("c", "sum      -1", "         -1")},
			{fail, "a: all-reduce 359", raw.with("a", nccl("all_reduce_perf", 4, big, 359))},
			{fail, "all-gather 200", files{"all_gather": nccl("", 4, big, 200)}},
			{fail, "wrong results", raw.edit("c", ": 0 OK", ": 3 FAILED").edit("c", "       0\n", "      12\n")},
			{unknown, "the reference is for 4", raw.with("a", nccl("all_reduce_perf", 1, big, 480))},
			{unknown, "too small", raw.with("a", nccl("all_reduce_perf", 4, 128<<20, 100))},
			{unknown, "still rising", raw.with("a", nccl("all_reduce_perf", 4, 1<<30, 340))},
			{unknown, "no usable result for all-to-all", raw.with("c", "-")},
			{unknown, "does not name", one(raw["old_allgather.log"])},
			{unknown, "c: the run did not finish", raw.edit("c", "# Out of", "n2: Test NCCL failure")},
			{unknown, "all_reduce.log: it is empty", raw.with("all_reduce.log", "")},
		},
		"networking.framework-speed": {
			{pass, "all-gather 375 GB/s against 400", torch},
			{fail, "all-gather 50 GB/s", torch.with("e", deepspeed("all_gather", "Gbps", big/4/32, 400))},
			{unknown, "no result of nccl-tests", torch.with("a", "-")},
			{unknown, "no all-reduce of about 16 GiB", torch.with("d", deepspeed("all_reduce", "GBps", big/16, 100))},
		},
		"networking.sharp": {
			{pass, "through SHARP on 4 nodes", one(sharpLog(requested, connected, "AllReduce: 1048576 Bytes -> Algo COLLNET_DIRECT proto SIMPLE"))},
			{fail, "no connection", one(sharpLog(requested, "16 coll channels, 16 collnet channels, 0 nvls channels"))},
			{fail, "failed to start", one(sharpLog(requested, connected) + "[GENERAL] error - unable to connect to AM\n")},
			{
				unknown, "also logged an error",
				one(sharpLog(connected, "1048576 Bytes -> Algo 2 proto 2") + "n2:1:2 [0] NCCL WARN NET/IB : SHARP coll init error\n"),
			},
			{unknown, "other algorithms", one(sharpLog(requested, connected, "AllReduce: 1048576 Bytes -> Algo NVLS_TREE proto SIMPLE"))},
			{unknown, "was requested", one(sharpLog())},
		},
		"networking.rail-speed": {
			{pass, "mlx5_0 ib_read_bw 360.7 Gb/s, 90% of 400", rails},
			{fail, "mlx5_1 ib_write_bw 195", rails.with("mlx5_1w", bandwidth("RDMA_Write Bidirectional BW", "mlx5_1", "Gb/sec", 1<<20, 390))},
			{fail, "335.5", one(bandwidth("RDMA_Write BW", "mlx5_1", "MiB/sec", 1<<20, 40000))},
			{pass, "90% of 400", rails.with("mlx5_1w", waitingBanner+interleave(client, server))},
			{fail, "mlx5_1 ib_write_bw 200", rails.with("mlx5_1w", interleave(bothEnds("mlx5_1", 200)))},
			{pass, "90% of 400", rails.with("mlx5_1w", strings.TrimSuffix(client, perftestRule)+waitingBanner+server)},
			{unknown, "did not finish", rails.with("mlx5_1w", crashed+server)},
			{unknown, "too small", one(bandwidth("RDMA_Write BW", "mlx5_1", "Gb/sec", 512, 20))},
			{unknown, "to itself", rails.edit("mlx5_1w", "0x12", "0x11")},
			{unknown, "that is high", rails.with("mlx5_1l", latency("mlx5_1", 35))},
			{unknown, "cover 1 of 2 rails", rails.with("mlx5_1w", "-").with("mlx5_1r", "-").with("mlx5_1l", "-")},
		},
		"networking.training-run": {
			{pass, "MFU 40.4% on 32 GPUs", one(titan(32, 400))},
			{fail, "MFU 30.3%", one(titan(32, 300))},
			{unknown, "one node", one(titan(8, 400))},
			{unknown, "did not finish", one(titan(32, 400)).edit("result", "Training completed", "Killed")},
		},
		"storage.io-speed": {
			{pass, "sequential read 0.042 GB/s from 2 clients", disks},
			{fail, "sequential read 0.021", one(slowText)},
			{fail, "I/O errors", one(testdata(t, "fio-error.txt"))},
			{unknown, "set direct=1", disks.edit("seq", `"direct" : "1"`, `"direct" : "0"`)},
			{unknown, "does not rule out the page cache", disks.with("seq", testdata(t, "fio-clients.txt"))},
			{unknown, "no usable result for 4 KiB", disks.with("random", "-")},
		},
		"lifecycle.download-speed": {
			{pass, "from models.example at 4 Gbit/s", one(curl(4e9, 8, 200, 0))},
			{fail, "3.2 Gbit/s", one(curl(4e9, 10, 200, 0))},
			{fail, "0.008 Gbit/s", one(curl(3e8, 300, 200, 28))},
			{unknown, "too little", one(curl(1e6, 1, 200, 0))},
			{unknown, "status was 401", one(curl(90, 1, 401, 0))},
		},
		"lifecycle.cold-start": {
			{pass, "took 5 s (/scratch/site-packages)", tiers},
			{fail, "took 12 s", tiers.with("b", importTime("/scratch", 12))},
			{unknown, "cover 1 of 2 tiers", tiers.with("b", "-")},
			{unknown, "import failed", tiers.with("b", tiers["b"]+"Traceback (most recent call last):\n")},
		},
		"orchestration.inference-run": {
			{pass, "9500 output tokens/s", one(vllm(500, 0, 2000) + vllm(2048, 0, 9500))},
			{fail, "80% of 10000", one(vllm(2048, 0, 8000))},
			{unknown, "48 of its requests failed", one(vllm(2000, 48, 9500))},
			{unknown, "too few", one(vllm(10, 0, 300))},
		},
		"orchestration.gpu-assignment": {
			{pass, "sees no other", one(gpuList(1) + oneGPUJob)},
			{fail, "sees 8 GPUs", one(gpuList(8) + oneGPUJob)},
			{fail, `DEVICES=""`, one(gpuList(1)+oneGPUJob).edit("result", "CUDA_VISIBLE_DEVICES=0\n", "")},
			{unknown, "lacks the output", one(oneGPUJob)},
			{unknown, "did not ask", one(gpuList(2)+oneGPUJob).edit("result", "=1", "=2")},
		},
		"orchestration.quick-start": {
			{pass, "took 2.5 s", one(timed(8, 2.5))},
			{fail, "took 30 s", one(timed(8, 30))},
			{unknown, "its node has 8", one(timed(1, 2.5))},
			{unknown, "that a job ran", one("srun: error: Unable to allocate resources\nreal 0.02\nuser 0.00\nsys 0.00\n")},
		},
		"reliability.reboot-return": {
			{pass, "new boot id", one(firstBoot + secondBoot + gpuList(1) + shown("IDLE"))},
			{fail, "ran no job", one(firstBoot + shown("DOWN+REBOOT_ISSUED"))},
			{fail, "saw no GPU", one(firstBoot + secondBoot + "No devices found.\n" + shown("IDLE"))},
			{unknown, "did not reboot", one(firstBoot + firstBoot + gpuList(1) + shown("IDLE"))},
			{unknown, "does not show", one(firstBoot + "sudo: a password is required\n" + shown("IDLE"))},
		},
	}
}
