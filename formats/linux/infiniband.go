package linux

import (
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"gpuctl/cluster"
)

// InfiniBand holds a folder for each InfiniBand, RoCE or EFA device. It is described
// in the kernel's Documentation/ABI/stable/sysfs-class-infiniband.
const InfiniBand = "/sys/class/infiniband"

// VirtualFunction is a pattern, under [InfiniBand], of the link that only a virtual function has.
const VirtualFunction = "*/device/physfn"

// wordBytes is the size of the words that InfiniBand's data counters count, whatever the link's width.
const wordBytes = 4

// PortFiles returns the patterns, under [InfiniBand], of the files that [ParsePorts] reads.
func PortFiles() []string {
	patterns := []string{"*/board_id", "*/fw_ver", "*/ports/*/link_layer"}
	for _, info := range cluster.PortMetrics() {
		for _, f := range info.Sysfs {
			patterns = append(patterns, "*/ports/*/"+f.Path)
		}
	}
	return patterns
}

// IsCounter reports whether a file is a counter. A counter that gave EINVAL must not be read again, because each read can log a kernel error.
// The rate also gives EINVAL, but only while its link is down.
func IsCounter(path string) bool { return strings.Contains(path, "counters") }

// ParsePorts reads lines of PATH:VALUE. A value that is not a number, such as "N/A (no PMA)", leaves only that metric unknown.
func ParsePorts(out string, o *cluster.Origin) []cluster.Port {
	values, folders := splitPorts(out)
	var ports []cluster.Port
	for _, p := range folders {
		port := cluster.Port{
			Device: strings.Clone(p.device), Number: p.number,
			LinkLayer: strings.Clone(values[p.dir+"link_layer"]), Adapter: strings.Clone(values[p.device+"/board_id"]),
			Firmware: strings.Clone(values[p.device+"/fw_ver"]),
		}
		for _, info := range cluster.PortMetrics() {
			for _, f := range info.Sysfs {
				if v, ok := parsePortValue(values[p.dir+f.Path], f); ok {
					port.Readings[info.Metric] = o.Read(v)
				}
			}
		}
		ports = append(ports, port)
	}
	return ports
}

// A portFolder is the folder of one port, such as "mlx5_0/ports/1/".
type portFolder struct {
	dir, device string
	number      int
}

// splitPorts reads lines of PATH:VALUE, and returns the values by their path under [InfiniBand], and the ports that they belong to.
// Virtual functions are left out, because they come and go with virtual machines and duplicate their adapter's link.
func splitPorts(out string) (values map[string]string, ports []portFolder) {
	values = map[string]string{}
	var dirs []string
	for line := range strings.Lines(out) {
		path, value, _ := strings.Cut(strings.TrimPrefix(strings.TrimSpace(line), InfiniBand+"/"), ":")
		values[path] = value
		if dir, file := filepath.Split(path); (file == "state" || file == "link_layer") && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	for _, dir := range dirs {
		device, numberText, _ := strings.Cut(strings.TrimSuffix(dir, "/"), "/ports/")
		number, err := strconv.Atoi(numberText)
		if _, virtual := values[device+"/device/physfn"]; err == nil && !virtual {
			ports = append(ports, portFolder{dir, device, number})
		}
	}
	return values, ports
}

// parsePortValue reads the number at the start of a text such as "4: ACTIVE", "2.5 Gb/sec (1X)" or "17".
func parsePortValue(text string, f cluster.SysfsFile) (v float64, ok bool) {
	v, err := strconv.ParseFloat(text[:len(text)-len(strings.TrimLeft(text, "0123456789."))], 64)
	if f.InWords {
		return v * wordBytes, err == nil && v != math.MaxUint32 // a 32-bit counter stops at its maximum
	}
	return v, err == nil
}
