package scoring_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gpuctl/cluster"
	"gpuctl/test/clustertest"
	"gpuctl/test/expect"
)

func recoveryXid(action cluster.Recovery, ago time.Duration) cluster.Xid {
	return xid(154, ago, fmt.Sprintf("GPU recovery action changed from 0x0 (None) to 0x%x (Its Name)", uint32(action)))
}

func TestEachRecoveryActionHasItsOwnAdvice(t *testing.T) {
	for action, advice := range map[cluster.Recovery]string{
		1: "and test the node", 2: "to reboot and test the node", 3: "Stop the jobs that use the GPU's NVLinks", 4: "Running jobs can finish",
		6: "resets the bus", 7: "The whole machine needs a reboot", 9: "names the action",
	} {
		read, logged := newWorld(), newWorld()
		read.log(readings{cluster.NeedsReset: float64(action)})
		logged.log(nil, recoveryXid(action, time.Minute))
		for w, want := range map[*world]string{read: "drain gpu-needs-reset/n1", logged: "drain xid/n1"} {
			a := w.look(0)
			expect.Equal(t, found(a), []string{want})
			expect.Contains(t, a.Findings[0].Advice, advice)
		}
	}
}

func TestARequestForARebootReplacesAdviceToReset(t *testing.T) {
	read, logged := newWorld(), newWorld()
	read.log(readings{cluster.ECCUncorrected: 1, cluster.NeedsReset: float64(cluster.RecoveryReboot)})
	logged.log(nil, xid(48, time.Minute, ""), recoveryXid(cluster.RecoveryReboot, time.Minute))
	for _, w := range []*world{read, logged} {
		a := w.look(0)
		expect.Equal(t, found(a), []string{"drain ecc-uncorrectable/n1"})
		expect.Contains(t, a.Findings[0].Advice, "to reboot and test", "not enough", "may be wrong")
	}
}

// rack has four nodes in one NVLink domain, each with the readings and the Xids on GPU 5.
func rack(values readings, xids ...cluster.Xid) *world {
	w := newWorld(clustertest.Job("1", "n1", "n2"))
	w.every = func(gpus, _ *cluster.Report) {
		for i := range gpus.GPUs {
			gpus.GPUs[i].Domain = "rack1"
		}
		for m, v := range values {
			gpus.GPUs[5].Readings[m] = gpus.Origin.Read(v)
		}
		for _, x := range xids {
			x.Origin = gpus.Origin
			gpus.Xids = append(gpus.Xids, x)
		}
	}
	return w
}

func TestAnIMEXDomainIsOneFindingAndDrainsNoNode(t *testing.T) {
	const minute = time.Minute
	asks, logged := readings{cluster.NeedsReset: 5}, recoveryXid(cluster.RecoveryIMEXDomain, minute)
	domain := []string{"watch imex-domain/rack1"}
	for name, c := range map[string]struct {
		w    *world
		want []string
	}{
		"read":                      {rack(asks), domain},
		"logged":                    {rack(nil, logged), domain},
		"with its NVLink error":     {rack(asks, xid(149, minute, "Fatal"), xid(45, minute, ""), logged), domain},
		"with Xids that lack text":  {rack(asks, xid(145, minute, ""), xid(154, minute, "")), domain},
		"with an unhealthy fabric":  {rack(readings{cluster.NeedsReset: 5, cluster.SwitchFabric: float64(cluster.FabricUnhealthy)}), domain},
		"withdrawn in the log":      {rack(nil, logged, recoveryXid(cluster.RecoveryNone, time.Second)), nil},
		"withdrawn by the readings": {rack(readings{cluster.NeedsReset: 0}, logged), nil},
	} {
		t.Run(name, func(t *testing.T) {
			a := c.w.look(0)
			expect.Equal(t, found(a), c.want)
			if c.want != nil {
				expect.Equal(t, a.Findings[0].Nodes(), []string{"n1", "n2", "n3", "n4"})
				expect.Contains(t, a.Findings[0].Advice, "draining these nodes will not fix it")
			}
		})
	}
}

func TestANodesOwnFaultIsNotLostInItsIMEXDomain(t *testing.T) {
	w := rack(readings{cluster.NeedsReset: 5})
	w.log(nil, xid(119, time.Minute, ""), recoveryXid(cluster.RecoveryIMEXDomain, time.Minute))
	expect.Equal(t, found(w.look(0)), []string{"drain xid/n1", "watch imex-domain/rack1"})
}

func TestAnUnknownXidIsNeverCalledHarmless(t *testing.T) {
	unknown := xid(999, time.Minute, "")
	for _, xids := range [][]cluster.Xid{
		{unknown},
		{xid(92, time.Minute, ""), xid(13, time.Minute, ""), unknown},
		{xid(92, 20*time.Minute, ""), unknown},
	} {
		w := newWorld()
		w.log(nil, xids...)
		f := w.look(0).Findings[0]
		expect.Contains(t, f.Summary, "Xid 999")
		expect.Contains(t, f.Advice, "cannot tell whether the GPU is safe", "Xid 999 in NVIDIA's Xid catalog")
	}
}

func TestTheCatalogsCodesAreKnown(t *testing.T) {
	for _, span := range [][2]int{{37, 41}, {70, 80}, {82, 86}, {92, 110}, {119, 176}} {
		for code := span[0]; code <= span[1]; code++ {
			w := newWorld()
			w.log(nil, xid(code, time.Minute, ""))
			for _, e := range w.look(0).Events() {
				if strings.Contains(e.Summary, "does not know") {
					t.Error(e.Summary)
				}
			}
		}
	}
}

func TestAnAMDErrorIsAFindingAndAnEvent(t *testing.T) {
	fatal, reset := xid(0, time.Minute, ""), xid(0, time.Minute, "")
	fatal.Message, reset.Message = cluster.AMDUncorrectable, cluster.AMDReset
	w := newWorld()
	w.log(nil, fatal, reset)
	a := w.look(0)
	expect.Equal(t, found(a), []string{"drain xid/n1"})
	expect.Equal(t, a.Events()[0].Summary, "GPU 5 had an uncorrectable hardware error (amdgpu RAS error), with amdgpu reset")
}

func TestACorruptInfoROMHidesNoOtherFault(t *testing.T) {
	w := newWorld()
	w.log(readings{cluster.InfoROMValid: 0})
	expect.Equal(t, found(w.look(0)), []string{"watch inforom-corrupt/n1"})
	w.log(readings{cluster.InfoROMValid: 0}, xid(119, 0, ""))
	expect.Equal(t, found(w.look(time.Second)), []string{"drain xid/n1"})
}

func TestEFA(t *testing.T) {
	for _, c := range []struct {
		metric cluster.PortMetric
		rise   float64
		want   []string
	}{
		{cluster.Retransmits, 1e6, nil},
		{cluster.UnresponsivePeers, 32, nil}, // as when one peer dies
		{cluster.UnresponsivePeers, 500, []string{"watch port-errors/n1"}},
	} {
		w := newWorld()
		w.setPort("n1", c.metric, 0)
		w.look(0)
		w.setPort("n1", c.metric, c.rise)
		a := w.look(time.Minute)
		expect.Equal(t, found(a), c.want)
		if c.want != nil {
			expect.Contains(t, a.Findings[0].Advice, "EFA has no cable")
		}
	}
}
