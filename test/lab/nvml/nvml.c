// A stand-in for libnvidia-ml.so.1, with just what gpuctl-agent calls.
//
// Its GPUs are the lines of nvml.txt, beside the library, which it reads again
// whenever a reading starts. Each line appended to xids.txt ("INDEX CODE") is an
// event. Built with -DOLD_DRIVER it lacks the functions of later drivers.
// From its start to its shutdown it has a shared flock on its folder, which stands
// for the open GPUs.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

enum { OK, NOT_SUPPORTED = 3, DRIVER_NOT_LOADED = 9, TIMEOUT = 10, CORRUPTED_INFOROM = 14, LOST = 15 };
enum { MAX_GPUS = 8, LINKS = 18 };

typedef struct {
	unsigned index, minor, bus, util, tensor, clock, temp, watts, reasons, ecc, pending, failed, links, pid, lost, hung;
	unsigned repair, corrupt, recovery, replays;
	char uuid[64];
} gpu;

static gpu gpus[MAX_GPUS];
static long xids_read;
static unsigned samples_used;
static FILE *held;

static FILE *open_state(const char *name) {
	Dl_info self;
	char path[4096];
	dladdr((void *)open_state, &self);
	snprintf(path, sizeof path, "%.*s/%s", (int)(strrchr(self.dli_fname, '/') - self.dli_fname), self.dli_fname, name);
	return fopen(path, "r");
}

// load returns how many GPUs there are, and refreshes the one asked for.
static unsigned load(unsigned index) {
	FILE *f = open_state("nvml.txt");
	unsigned count = 0;
	gpu g;
	while (f && fscanf(f, "%u %u %u %u %u %u %u %u %u %u %u %u %u %u %u %u %u %u %u %u %63s", &g.index, &g.minor, &g.bus, &g.util, &g.tensor, &g.clock,
			&g.temp, &g.watts, &g.reasons, &g.ecc, &g.pending, &g.failed, &g.links, &g.pid, &g.lost, &g.hung,
			&g.repair, &g.corrupt, &g.recovery, &g.replays, g.uuid) == 21)
		if (count++ == index && index < MAX_GPUS) gpus[index] = g;
	if (f) fclose(f);
	return count;
}

#define CALL(name, body, ...) int nvmlDevice##name(gpu *g, __VA_ARGS__) { if (g->lost) return LOST; body; return OK; }
#define NUMBER(name, value) CALL(name, *out = value, unsigned *out)
#define TEXT(name, ...) CALL(name, snprintf(out, size, __VA_ARGS__), char *out, unsigned size)

int nvmlInit_v2(void) {
	if (!load(MAX_GPUS)) return DRIVER_NOT_LOADED;
	held = open_state(".");
	flock(fileno(held), LOCK_SH);
	return OK;
}

int nvmlShutdown(void) { fclose(held); samples_used = 0; return OK; }
int nvmlEventSetFree(void *set) { return OK; }
const char *nvmlErrorString(int code) { return code == LOST ? "GPU is lost" : "Unknown Error"; }
int nvmlSystemGetDriverVersion(char *out, unsigned size) { snprintf(out, size, "570.124.06"); return OK; }
int nvmlDeviceGetCount_v2(unsigned *out) { *out = load(MAX_GPUS); return OK; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, gpu **out) { load(index); *out = &gpus[index]; return gpus[index].lost ? LOST : OK; }

int nvmlDeviceGetUtilizationRates(gpu *g, unsigned out[2]) {
	for (load(g->index); g->hung; load(g->index)) usleep(50000);
	out[0] = g->util, out[1] = 0;
	return g->lost ? LOST : OK;
}

typedef struct { char legacy[16]; unsigned domain, bus, device; } pci_info;
typedef struct { unsigned pid; uint64_t memory; } process;
typedef struct { unsigned id, scope; int64_t time, latency; unsigned type, status; uint64_t value; } field;

TEXT(GetUUID, "%s", g->uuid)
TEXT(GetName, "NVIDIA H100 80GB HBM3")
TEXT(GetSerial, "165000000000%u", g->minor)
TEXT(GetVbiosVersion, "96.00.A5.00.01")
NUMBER(GetMinorNumber, g->minor)
NUMBER(GetPowerUsage, 1000 * g->watts)
NUMBER(GetEnforcedPowerLimit, 700000)
NUMBER(GetCurrPcieLinkWidth, 16)
NUMBER(GetCurrPcieLinkGeneration, g->util ? 5 : 1)
NUMBER(GetMaxPcieLinkGeneration, 5)
NUMBER(GetPcieReplayCounter, 0)
CALL(GetPciInfo, (out->domain = 0, out->bus = g->bus, out->device = 0), pci_info *out)
CALL(GetMemoryInfo, (out[0] = 81559ULL << 20, out[2] = g->util ? 70000ULL << 20 : 0), uint64_t *out)
CALL(GetClockInfo, *out = g->clock, int kind, unsigned *out)
CALL(GetMaxClockInfo, *out = 1980, int kind, unsigned *out)
CALL(GetTemperature, *out = g->temp, int sensor, unsigned *out)
CALL(GetTemperatureThreshold, *out = 89, int kind, unsigned *out)
CALL(GetCurrentClocksThrottleReasons, *out = g->reasons, uint64_t *out)
CALL(GetTotalEccErrors, *out = uncorrected ? g->ecc : 0, int uncorrected, int lifetime, uint64_t *out)
CALL(GetNvLinkState, if (link >= LINKS) return NOT_SUPPORTED; *out = link < g->links, unsigned link, unsigned *out)
CALL(GetComputeRunningProcesses, (*count = g->pid != 0, out->pid = g->pid, out->memory = 1 << 30), unsigned *count, process *out)
CALL(RegisterEvents, , uint64_t kinds, void *set)

int nvmlDeviceValidateInforom(gpu *g) { return g->lost ? LOST : g->corrupt ? CORRUPTED_INFOROM : OK; }

int nvmlDeviceGetFieldValues(gpu *g, int count, field *f) {
	enum { CRC_TOTAL = 38, REPLAY_TOTAL = 52, RECOVERY_TOTAL = 59, MEMORY_TEMP = 82, DL_REPLAY = 161, DL_RECOVERY, DL_CRC, RECOVERY_ACTION = 230 };
	enum { UNSIGNED_LONG_LONG = 3 };
	for (field *end = f + count; f < end; f++) {
		f->status = OK, f->type = UNSIGNED_LONG_LONG, f->value = 0;
		switch (f->id) {
		case MEMORY_TEMP: f->value = g->temp + 6; break;
		case RECOVERY_ACTION: f->value = g->recovery; break;
		case DL_REPLAY: f->value = f->scope == LINKS - 1 ? g->replays : 0; break;
		case DL_RECOVERY: case DL_CRC: break;
		case CRC_TOTAL: case REPLAY_TOTAL: case RECOVERY_TOTAL: break; // as on Hopper, these stay zero
		default: f->status = NOT_SUPPORTED;
		}
	}
	return g->lost ? LOST : OK;
}

int nvmlEventSetCreate(void **set) {
	FILE *f = open_state("xids.txt"); // there is no history from before now
	if (f) fseek(f, 0, SEEK_END), xids_read = ftell(f), fclose(f);
	*set = &xids_read;
	return OK;
}

int nvmlEventSetWait(void *set, struct { gpu *device; uint64_t kind, data; } *event, unsigned ms) {
	enum { XID = 8 };
	FILE *f = open_state("xids.txt");
	unsigned index, code;
	int found = f && fseek(f, xids_read, SEEK_SET) == 0 && fscanf(f, "%u %u", &index, &code) == 2;
	if (found) xids_read = ftell(f), event->device = &gpus[index], event->kind = XID, event->data = code;
	if (f) fclose(f);
	return found ? OK : TIMEOUT;
}

#ifndef OLD_DRIVER
typedef struct { unsigned version; uint8_t cluster[16]; unsigned status, clique; uint8_t state; } fabric;
typedef struct { unsigned id, status; double value; char *names[3]; } metric;
typedef struct { unsigned version, count; gpu **first, **second; metric metrics[]; } metrics;

CALL(GetCurrentClocksEventReasons, *out = g->reasons, uint64_t *out)
CALL(GetMarginTemperature, out[1] = 87 - g->temp, int *out)
CALL(GetRemappedRows, (*corrected = *rows = 0, *pending = g->pending, *failed = g->failed), unsigned *corrected, unsigned *rows, unsigned *pending, unsigned *failed)
CALL(GetRepairStatus, (out[1] = g->repair, out[2] = 0), unsigned *out)
CALL(GetMigMode, *now = *next = 0, unsigned *now, unsigned *next)
CALL(GetGpuFabricInfoV, out->state = 3, fabric *out)

static gpu *samples[2 * MAX_GPUS];

int nvmlGpmQueryDeviceSupport(gpu *g, unsigned out[2]) { out[1] = 1; return OK; }
int nvmlGpmSampleAlloc(gpu ***out) { *out = &samples[__sync_fetch_and_add(&samples_used, 1)]; return OK; }
int nvmlGpmSampleFree(gpu **sample) { return OK; }
int nvmlGpmSampleGet(gpu *g, gpu **sample) { *sample = g; return OK; }

int nvmlGpmMetricsGet(metrics *m) {
	enum { SM = 2, TENSOR = 5 };
	for (metric *one = m->metrics; one < m->metrics + m->count; one++) {
		one->status = one->id == SM || one->id == TENSOR ? OK : NOT_SUPPORTED;
		one->value = one->id == SM ? (*m->second)->util : (*m->second)->tensor;
	}
	return OK;
}
#endif
