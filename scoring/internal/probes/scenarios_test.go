package probes

import (
	"gpuctl/scoring/internal/judge"
)

const (
	pass, fail, unknown, exempt = judge.Pass, judge.Fail, judge.Unknown, judge.NotApplicable
)

// A scenario is a change to a well-run login node and to one of three workers. For an exemption, it changes all of them.
type scenario struct {
	want     judge.Result
	evidence string
	edits    files
	declare  func(*judge.Declared)
}

func undeclared(d *judge.Declared) { *d = judge.Declared{} }
func withRoot(d *judge.Declared)   { d.Profile.TenantsRoot = "yes" }

func nfsIs(backend string) func(*judge.Declared) {
	return func(d *judge.Declared) { d.Profile.NFSBackend = backend }
}

func backport(component, version string, daysOld int) func(*judge.Declared) {
	return func(d *judge.Declared) {
		by := judge.Statement{Name: "Olga", Date: today().AddDate(0, 0, -daysOld), Reference: "DSA-1"}
		d.Backports = map[string]judge.Backport{component: {Statement: by, Version: version}}
	}
}

// scenarios returns the test cases by criterion. The pass of the well-run site is implied.
func scenarios() map[string][]scenario {
	var (
		noFabric    = files{ib: gone}
		noDriver    = files{"proc/driver": gone}
		noModules   = files{"profile": ""}
		badModules  = files{"profile": "module() { echo Lmod has detected an error >&2; return 1; }"}
		noBash      = files{"bin/bash": gone}
		noSlurmctld = files{"bin/scontrol": "echo 'Unable to contact slurm controller' >&2; exit 1"}
		asRoot      = files{"bin/id": "echo 0"}
		roce        = fabricOf("Ethernet", "4: ACTIVE")
		linksDown   = fabricOf("InfiniBand", "1: DOWN")
		closed      = files{"proc/driver/nvidia/version": "NVRM version: NVIDIA UNIX x86_64 Kernel Module  580.178.04  Tue Sep 23 10:11:16 UTC 2026"}
		peermem     = files{"sys/module/nvidia_peermem/version": ""}
		oldKernel   = files{"bin/uname": "echo 4.18.0-553.el8_10.x86_64"}
		defaultKey  = files{ib + "mlx5_1/ports/1/pkeys/1": "0xffff"}
		oldRunc     = files{"bin/runc": printScript("runc version 1.1.5+ds1")}
		oldMunge    = files{"bin/munged": printScript("munge-0.5.15 (2022-06-22)")}
		debianMunge = oldMunge.with(files{"bin/dpkg-query": "printf 0.5.15-2+deb12u1"})
		ipmi        = files{"dev/ipmi0": "", "bin/stat": "echo 600 0 0"}.with(asRoot)
		onlyNFS     = files{"proc/mounts": "files:/export /home nfs4 rw 0 0"}
		noWatches   = files{"watches": "| PCIe | Off |"}
		noHook      = config("/etc/slurm/health", "(null)")
		noDefaults  = []string{"DefCpuPerGPU=8,DefMemPerGPU=128000", "(null)"}
		noGPUTRES   = config("gres/gpu,", "")
	)
	driverAt := func(v string) files {
		return files{"proc/driver/nvidia/version": "NVRM version: NVIDIA UNIX x86_64 Kernel Module  " + v + "  Tue"}
	}
	firmwareAt := func(v string) files { return files{ib + "mlx5_1/fw_ver": v} }
	return map[string][]scenario{
		"security.ib-partitions": {
			{fail, "mlx5_1/1 is a full member", defaultKey, nil},
			{fail, "no key but the default", files{ib + "mlx5_0/ports/1/pkeys/0": "0x8000"}, nil},
			{unknown, "profile.tenants", defaultKey, undeclared},
			{unknown, "is slow", adapter("mlx5_9", "InfiniBand", "4: ACTIVE", "100").with(files{ib + "mlx5_9/ports/1/pkeys/0": "0xffff"}), nil},
			{unknown, "no InfiniBand port is active", linksDown, nil},
			{unknown, "probe partition-keys", files{ib + "mlx5_0/ports/1/pkeys": gone}, nil},
			{exempt, "no InfiniBand", roce, nil},
			{exempt, "one tenant", defaultKey, func(d *judge.Declared) { d.Profile.Tenants = "one" }},
		},
		"security.container-runtime-floor": {
			{fail, "runc 1.1.5+ds1 belongs to a release line", oldRunc, nil},
			{fail, "below the minimum version, 1.5.0-rc.3", files{"bin/runc": printScript("runc version 1.5.0-rc.2")}, nil},
			{pass, "", files{"bin/runc": printScript("runc version 1.5.0")}, nil},
			{fail, "docker 29.9.9 is below", files{"bin/dockerd": printScript("Docker version 29.9.9, build 1")}, nil},
			{pass, "", oldRunc, backport("runc", "1.1.5+ds1", 1)},
			{fail, "", oldRunc, backport("runc", "1.1.5", 1)},
			{fail, "has expired", oldRunc, backport("runc", "1.1.5+ds1", 400)},
			{unknown, "no line for runc 1.6.0", files{"bin/runc": printScript("runc version 1.6.0")}, nil},
			{unknown, "runc is not on the PATH", files{"bin/runc": gone}, nil},
			{exempt, "neither", files{"bin/runc": gone, "bin/docker": gone}, nil},
		},
		"security.container-toolkit-floor": {
			{fail, "1.17.8 is below", files{"bin/nvidia-container-cli": printScript("cli-version: 1.17.8")}, nil},
			{unknown, "shared libraries", files{"bin/nvidia-ctk": "echo error while loading shared libraries >&2; exit 127"}, nil},
			{exempt, "not installed", files{"bin/nvidia-c": gone}, nil},
		},
		"security.driver-floor": {
			{fail, "below the minimum version, 580.178.04", driverAt("580.95.05"), nil},
			{fail, "no fixed version", driverAt("550.163.01"), nil},
			{unknown, "no line for", driverAt("620.70.06"), nil},
			{unknown, "no NVIDIA driver", noDriver, nil},
		},
		"security.nic-firmware-floor": {
			{fail, "below the minimum version, 28.43.8002", firmwareAt("28.43.2026"), nil},
			{fail, "below the minimum version, 28.46.3008", firmwareAt("28.44.9999"), nil},
			{pass, "", firmwareAt("28.39.8002"), nil},
			{pass, "", firmwareAt("12.28.4702"), nil},
			{fail, "below the minimum version, 14.32.1908", firmwareAt("14.32.1010"), nil},
			{unknown, "has no floor", firmwareAt("226.0.145.0"), nil},
			{exempt, "no RDMA adapter", noFabric, nil},
		},
		"security.gpu-software-floor": {
			{fail, "dcgm-exporter 4.7.0 is below", files{"bin/dcgm-exporter": printScript("DCGM Exporter version 4.9.0-4.7.0")}, nil},
			{unknown, "container", files{"bin/dcgm-exporter": gone, "bin/pgrep": "true"}, nil},
			{exempt, "none of", files{"bin/dcgm": gone, "usr/local/cuda": gone}, nil},
		},
		"security.kernel-current": {
			{fail, "6.8.0-100-generic is installed", files{"boot/vmlinuz-6.8.0-100-generic": ""}, nil},
			{fail, "553.16.1", oldKernel.with(files{"boot/": gone, "lib/modules/4.18.0-553.16.1.el8_10.x86_64/vmlinuz": ""}), nil},
			{unknown, "flavour", files{"boot/vmlinuz-6.8.0-1030-nvidia": ""}, nil},
			{unknown, "no installed kernel", files{"boot/": gone}, nil},
		},
		"security.bmc-closed": {
			{fail, "open to every user", files{"dev/ipmi0": "open"}, nil},
			{fail, "open to this user", files{"dev/ipmi0": ""}, nil},
			{fail, "tenants have root", ipmi, withRoot},
			{pass, "", ipmi, nil},
			{unknown, "profile.tenants_have_root", ipmi, undeclared},
			{unknown, "more than root", ipmi.with(files{"bin/stat": "echo 660 0 44"}), nil},
			{unknown, "could load", files{"sys/firmware/dmi/entries/38-0/type": ""}, withRoot},
		},
		"security.dpu-closed": {
			{fail, "rshim0", files{"dev/rshim0": ""}, nil},
			{fail, "tmfifo_net0", files{"sys/class/net/tmfifo_net0": ""}, nil},
			{unknown, "profile.dpu_zero_trust", nil, undeclared},
			{unknown, "cannot be listed", files{"sys/bus": gone}, nil},
			{exempt, "no BlueField", files{"sys/bus/pci/devices/0000:03:00.0/device": "0x1021"}, nil},
		},
		"security.slurm-floor": {
			{fail, "slurm 24.11.7", config("25.11.8", "24.11.7"), nil},
			{fail, "on n2 for one", sinfo("%v %N %T", "25.11.8 n1 idle\n25.11.7 n2 mixed"), nil},
			{unknown, "Unable to contact", noSlurmctld, nil},
		},
		"security.munge-floor": {
			{fail, "below the minimum version, 0.5.18", oldMunge, nil},
			{fail, "below the minimum version, 0.5.18", debianMunge.with(files{"bin/gzip": "echo Update d/watch"}), nil},
			{pass, "", debianMunge.with(files{"bin/gzip": "echo Fix CVE-2026-25506"}), nil},
			{pass, "", debianMunge, backport("munge", "0.5.15-2+deb12u1", 1)},
			{unknown, "backports.munge", debianMunge, nil},
			{exempt, "without MUNGE", oldMunge.with(config("/munge", "/slurm")), nil},
		},
		"lifecycle.login-node": {
			{fail, "is the GPU worker n1", sinfo("%N %n %G", "n1 login1.example gpu:8"), nil},
			{unknown, "", files{"bin/sinfo": "exit 1"}, nil},
		},
		"lifecycle.ml-ready-defaults": {{fail, "lacks git, nano", files{"bin/git": gone, "bin/nano": gone}, nil}, {unknown, "not found", noBash, nil}},
		"lifecycle.gpudirect-enabled": {
			{pass, "", closed.with(peermem), nil},
			{fail, "not loaded", closed, nil},
			{fail, "no RDMA adapter", noFabric, nil},
			{unknown, "older than 5.12", oldKernel, nil},
		},
		"lifecycle.gpudirect-dmabuf": {{fail, "relies on nvidia_peermem", closed.with(peermem), nil}, {unknown, "no NVIDIA driver", noDriver, nil}},
		"lifecycle.drivers-ready": {
			{fail, "1 of its 8", files{"bin/nvidia-smi": "echo GPU 0: H100"}, nil},
			{fail, "mismatch", files{"bin/nvidia-smi": "echo Failed to initialize NVML: Driver/library version mismatch; exit 18"}, nil},
			{fail, "1 active RDMA port at its fastest rate, for 2 rails", files{ib + "mlx5_1": gone}, nil},
			{fail, "1 active RDMA port", files{ib + "mlx5_1/ports/1/state": "1: DOWN"}, nil},
			{fail, "1 active RDMA port", files{ib + "mlx5_1/ports/1/rate": "25 Gb/sec (1X EDR)"}, nil},
			{unknown, "this session", files{"bin/nvidia-smi": "echo GPU 0: H100", "proc/self/cgroup": "0::/slurmstepd.scope/job_7/step_extern"}, nil},
			{unknown, "references.rails_per_node", nil, undeclared},
		},
		"orchestration.chargeback": {{fail, "lacks gres/gpu", noGPUTRES, nil}, {unknown, "", noSlurmctld, nil}},
		"orchestration.slurm-commands": {
			{fail, "lacks salloc", files{"bin/salloc": gone}, nil},
			{unknown, "squeue: denied", files{"bin/squeue": "echo denied >&2; exit 1"}, nil},
			{unknown, "work for root", asRoot, nil},
			{pass, "", asRoot, withRoot},
		},
		"orchestration.slurm-defaults": {
			{fail, "no DefCpuPerGPU", config(noDefaults...), nil},
			{fail, "no default memory", config(",DefMemPerGPU=128000", ""), nil},
			{fail, "72 CPUs", files{"slurm/partition": "PartitionName=train JobDefaults=DefCpuPerGPU=9"}, nil},
			{fail, "1024008 MB", config("128000", "128001"), nil},
			{pass, "", config(noDefaults...).with(files{"slurm/partition": "PartitionName=train OverSubscribe=EXCLUSIVE"}), nil},
			{unknown, "job_submit.lua", config(append(noDefaults, "Plugins        = (null)", "Plugins = lua")...), nil},
		},
		"orchestration.modules": {
			{fail, "no module command", noModules, nil},
			{fail, "Lmod lists no", files{"modules": "pycuda/2024.1\ngcc/14"}, nil},
			{unknown, "detected an error", badModules, nil},
		},
		"orchestration.pyxis-enroot": {
			{fail, "no --container-image", files{"bin/srun": "echo '  --container  Path to OCI container bundle'"}, nil},
			{fail, "lacks enroot", files{"bin/enroot": gone}, nil},
			{unknown, "", files{"bin/srun": "exit 1"}, nil},
		},
		"orchestration.other-runtimes": {
			{fail, "lacks apptainer or singularity", files{"bin/apptainer": gone}, nil},
			{pass, "", files{"bin/apptainer": gone, "modules": "tools/Apptainer/1.4"}, nil},
			{unknown, "may be in a module", badModules.with(files{"bin/apptainer": gone}), nil},
		},
		"orchestration.build-tools": {
			{pass, "", files{"usr/local/cuda": gone}, nil},
			{fail, "lacks nvcc", noModules.with(files{"usr/local/cuda": gone}), nil},
			{fail, "lacks NCCL", files{"libs/libnccl.so": gone}, nil},
			{unknown, "", files{"bin/ldconfig": gone}, nil},
		},
		"storage.parallel-fs": {
			{fail, "no shared file system", files{"proc/mounts": "/dev/sda1 / ext4 rw 0 0\nsystemd-1 /proc/sys/fs/binfmt_misc autofs rw 0 0"}, nil},
			{fail, "plain", onlyNFS, nfsIs("plain")},
			{pass, "", onlyNFS, nfsIs("parallel")},
			{unknown, "profile.nfs_backend", onlyNFS, nil},
			{unknown, "autofs at /fs", files{"proc/mounts": "auto.fs /fs autofs rw 0 0"}, nil},
		},
		"storage.shared-home": {
			{fail, "local ext4", files{"bin/findmnt": "echo ext4 /dev/sda1"}, nil},
			{fail, "no data directory", files{"data/": gone}, nil},
			{unknown, "comes from", files{"bin/findmnt": "echo nfs4 other:/export"}, nil},
			{unknown, "profile.data_path", nil, undeclared},
			{unknown, "one of them", asRoot.with(files{"home/": gone}), nil},
		},
		"storage.local-scratch": {
			{fail, "no local NVMe", files{"bin/lsblk": "echo sda disk"}, nil},
			{fail, "no local NVMe", files{"bin/lsblk": printScript(`nvme0n1 disk Amazon\x20Elastic\x20Block\x20Store`)}, nil},
			{unknown, "cannot write to it", asRoot, nil},
			{unknown, "cannot be identified", files{"bin/lsblk": gone}, nil},
		},
		"networking.topology": {
			{fail, "n3: it is under no switch", files{"slurm/topology": "SwitchName=leaf Level=0 LinkSpeed=1 Nodes=n[1-2]"}, nil},
			{fail, "no switch or block", files{"slurm/topology": ""}, nil},
			{pass, "", files{"slurm/topology": "BlockName=b1 BlockIndex=0 Nodes=n[1-3] BlockSize=4"}, nil},
			{unknown, "", noSlurmctld, nil},
		},
		"networking.rdma-fabric": {
			{pass, "", roce, nil},
			{fail, "no RDMA adapter", noFabric, nil},
			{fail, "none of its 2", linksDown, nil},
			{unknown, "front-end", linksDown.with(adapter("mlx5_2", "Ethernet", "4: ACTIVE", "100")), nil},
			{unknown, "neither", fabricOf("Unspecified", "4: ACTIVE"), nil},
		},
		"networking.mpi": {
			{pass, "", files{"bin/mpirun": gone}, nil},
			{fail, "lacks MPI", noModules.with(files{"bin/mpirun": gone}), nil},
			{fail, "no PMIx", files{"bin/srun": "echo pmi2"}, nil},
			{unknown, "does not recognise", noModules.with(files{"bin/mpirun": "echo HYDRA build details:"}), nil},
		},
		"networking.roce-gid": {
			{pass, "", roce, nil},
			{pass, "", roce.with(files{"etc/nccl.conf": gone}), nil},
			{fail, "NCCL 2.18.3", roce.with(files{"etc/nccl.conf": gone, "libs/": gone, "libs/libnccl.so.2.18.3": ""}), nil},
			{fail, "not a RoCE v2", roce.with(files{"profile": "export NCCL_IB_GID_INDEX=2"}), nil},
			{fail, "waiver", roce.with(files{"etc/nccl.conf": "NCCL_IB_GID_INDEX=5"}), nil},
			{unknown, "no NCCL version", roce.with(files{"etc/nccl.conf": gone, "libs/": gone}), nil},
			{exempt, "InfiniBand", adapter("mlx5_2", "Ethernet", "4: ACTIVE", "100"), nil},
		},
		"networking.nccl-untouched": {
			{fail, "NCCL_PROTO is set to Simple", files{"etc/nccl.conf": "NCCL_PROTO=Simple"}, nil},
			{fail, "NCCL_ALGO is set to Tree", files{"home/alice/.nccl.conf": "NCCL_ALGO=Tree"}, nil},
			{fail, "NCCL_ALGO", files{"profile": "export NCCL_ALGO=Ring"}, nil},
			{unknown, "cut short", files{"bin/bash": "echo Your account has expired"}, nil},
		},
		"networking.nccl-telemetry": {
			{pass, "", files{"libs/": gone, "etc/nccl.conf": "NCCL_PROFILER_PLUGIN=inspector"}, nil},
			{unknown, "images may", files{"libs/": gone, "etc/nccl.conf": "NCCL_PROFILER_PLUGIN=none"}, nil},
		},
		"networking.adapter-names": {
			{fail, "ibp24s0 is not", adapter("ibp24s0", "InfiniBand", "4: ACTIVE", "400"), nil},
			{fail, "n1: it has mlx5_0, which differs", files{ib + "mlx5_1": gone}, nil},
			{unknown, "", files{"sys/class": gone}, nil},
		},
		"reliability.pkey-agreement": {
			{fail, "n1: it has", defaultKey, undeclared},
			{unknown, "different tenants", defaultKey, nil},
			{unknown, "", linksDown, nil},
			{exempt, "no InfiniBand", noFabric, nil},
		},
		"reliability.version-drift": {
			{fail, "n1: it has driver 570.211.01", driverAt("570.211.01"), nil},
			{pass, "", driverAt("570.211.01").with(files{"sys/bus/pci/drivers/nvidia/0000:18:00.0/device": "0x20b2"}), nil},
			{unknown, "", noDriver, nil},
		},
		"monitoring.gpu-profiling": {
			{fail, "RmProfilingAdminOnly is 1", files{"proc/driver/nvidia/params": "RmProfilingAdminOnly: 1"}, nil},
			{unknown, "could not be read", files{"proc/driver/nvidia/params": gone}, nil},
		},
		"monitoring.dashboards": {
			{fail, "none is named", files{"web/dashboards": `[{"title": "Node Exporter Full"}]`}, nil},
			{unknown, "401", files{"web/dashboards": gone}, nil},
			{unknown, "cannot be read", files{"web/grafana-health": "<html>Sign in"}, nil},
		},
		"monitoring.passive-checks": {
			{pass, "", noWatches, nil},
			{pass, "", noWatches.with(noHook, files{"bin/pgrep": "true"}), nil},
			{fail, "no DCGM watch", noWatches.with(noHook), nil},
			{unknown, "Unable to connect", noHook.with(files{"watches": "Error: Unable to connect to host engine."}), nil},
			{unknown, "cannot be seen", noWatches.with(noHook, files{"proc/1/": gone}), nil},
		},
		"monitoring.alerts": {
			{fail, "not on the fabric", files{"web/alert-rules": alertsOn("DCGM_FI_DEV_GPU_TEMP > 85", "process_open_fds > 9")}, nil},
			{fail, "no Alertmanager", files{"web/alert-managers": `{"data": {"activeAlertmanagers": []}}`}, nil},
			{unknown, "elsewhere", files{"web/alert-rules": alertsOn(`up{job=\"gpu\"} == 0`, "up == 0")}, nil},
		},
		"monitoring.debug-tools": {
			{fail, "perf_event_paranoid is 4", files{"proc/sys/kernel/perf_event_paranoid": "4"}, nil},
			{fail, "lacks perf", files{"bin/perf": "echo WARNING: perf not found for kernel >&2; exit 2"}, nil},
			{unknown, "could not be read", files{"proc/sys": gone}, nil},
		},
		"monitoring.job-accounting": {{fail, "lacks gres/gpu", noGPUTRES, nil}, {unknown, "no GPU job", files{"bin/sacct": "true"}, nil}},
		"monitoring.scheduler-health-hook": {
			{pass, "", files{"etc/slurm/health": "exec nhc", "etc/nhc/nhc.conf": "* || check_cmd_status dcgmi health -c"}, nil},
			{fail, "no HealthCheckProgram", noHook, nil},
			{fail, "300 s", config("60 sec", "300 sec"), nil},
			{unknown, "cannot be read", files{"etc/slurm/health": gone}, nil},
			{unknown, "not on the PATH", files{"bin/dcgmi": gone}, nil},
			{unknown, "does not itself call", files{"etc/slurm/health": "# dcgmi health -c"}, nil},
		},
	}
}
