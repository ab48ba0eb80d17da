package nvsmi

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"strings"

	"gpuctl/internal/cluster"
)

// smiLog is the part of "nvidia-smi -q -x" that the CSV cannot supply. Names
// change within one DOCTYPE version, so every known spelling is read.
type smiLog struct {
	Driver string `xml:"driver_version"`
	GPUs   []struct {
		UUID   string `xml:"uuid"`
		Name   string `xml:"product_name"`
		Serial string `xml:"serial"`
		Minor  string `xml:"minor_number"`
		BusID  string `xml:"id,attr"`

		Width   string `xml:"pci>pci_gpu_link_info>link_widths>current_link_width"`
		Replays string `xml:"pci>replay_counter"`

		ECC struct {
			Counters []struct {
				XMLName xml.Name
				Count   string `xml:",chardata"`
				Total   string `xml:"total"` // before Turing
			} `xml:",any"`
		} `xml:"ecc_errors>volatile"`

		Remapped     string `xml:"remapped_rows>remapped_row_unc"`
		RemapPending string `xml:"remapped_rows>remapped_row_pending"`
		RemapFailure string `xml:"remapped_rows>remapped_row_failure"`

		RecoveryAction string `xml:"gpu_recovery_action"` // from 570
		ResetRequired  string `xml:"gpu_reset_status>reset_required"`

		Temp string `xml:"temperature>gpu_temp"`
		Util string `xml:"utilization>gpu_util"`
	} `xml:"gpu"`
}

// eccCounters add up to the two totals. A driver has only some of them.
var eccCounters = map[string]cluster.GPUMetric{
	"single_bit": cluster.ECCCorrected, "dram_correctable": cluster.ECCCorrected, "sram_correctable": cluster.ECCCorrected,
	"double_bit": cluster.ECCUncorrected, "dram_uncorrectable": cluster.ECCUncorrected, "sram_uncorrectable": cluster.ECCUncorrected,
	"sram_uncorrectable_parity": cluster.ECCUncorrected, "sram_uncorrectable_secded": cluster.ECCUncorrected,
}

func parseXML(out string, o *cluster.Origin) ([]cluster.GPU, error) {
	start := strings.Index(out, "<nvidia_smi_log") // warnings may come first
	if start < 0 {
		return nil, errors.New("no XML in nvidia-smi's reply")
	}
	var log smiLog
	// Process names are their owners' text, and nvidia-smi does not always escape them.
	decoder := xml.NewDecoder(strings.NewReader(strings.Map(xmlSafe, out[start:])))
	decoder.Strict = false
	if err := decoder.Decode(&log); err != nil {
		return nil, fmt.Errorf("read nvidia-smi's XML: %w", err)
	}

	driver, _, _ := strings.Cut(word(log.Driver), " ")
	gpus := make([]cluster.GPU, len(log.GPUs))
	for i, x := range log.GPUs {
		g := &gpus[i]
		*g = cluster.GPU{
			Index: i, Minor: read(o, x.Minor, 1), UUID: word(x.UUID), Model: word(x.Name),
			Serial: word(x.Serial), BusID: cluster.BusID(x.BusID), Driver: driver,
		}
		r := &g.Readings
		r[cluster.PCIeWidth], r[cluster.PCIeReplays] = read(o, x.Width, 1), read(o, x.Replays, 1)
		for _, counter := range x.ECC.Counters {
			m, ok := eccCounters[counter.XMLName.Local]
			if count := read(o, cmp.Or(counter.Total, counter.Count), 1); ok && count.Known() {
				r[m] = o.Read(r[m].Value + count.Value)
			}
		}
		r[cluster.RemappedRows] = read(o, x.Remapped, 1)
		r[cluster.RemapPending], r[cluster.RemapFailed] = readFlag(o, x.RemapPending), readFlag(o, x.RemapFailure)
		r[cluster.NeedsReset] = readFlag(o, x.ResetRequired)
		if action := word(x.RecoveryAction); action != "" {
			r[cluster.NeedsReset] = o.Flag(action != "None")
		}
		judgeGauges(g, o, x.Temp, x.Util)
	}
	return gpus, nil
}

func xmlSafe(r rune) rune {
	if r < ' ' && r != '\n' && r != '\t' || r == 0xfffe || r == 0xffff {
		return ' '
	}
	return r
}
