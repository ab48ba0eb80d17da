package probes

import (
	"gpuctl/cluster"
	"gpuctl/scoring/internal/judge"
)

// The probe follows each mounted block device down through RAID and LVM. Clouds also attach network disks as NVMe, and only
// the model name shows that. The probe writes nothing and looks into no other mount. When run as root, it does not assume that
// users can write where root can.
var scratch = script("scratch", cluster.OnNodes, `
uid=$(id -u) user=$(id -un) mounts=$(cat /proc/mounts) || exit
echo "$mounts" | grep -q ' zfs ' && echo untraced=ZFS
echo "$mounts" | awk '$1 ~ "^/dev/" && $1 !~ /loop/ && $2 !~ "^/(boot|efi)" && $4 ~ /^rw/ && !seen[$1]++ { print $1, $2 }' |
while read -r device mount; do
  disks=$(lsblk -snro NAME,TYPE,MODEL "$device") || { echo "untraced=$mount"; continue; }
  echo "$disks" | grep '^nvme[^ ]* disk' | grep -qvE 'Elastic|nvme_card-pd|Accelerator' || continue
  echo "nvme=$mount"
  for d in "$mount" "${mount%/}/$user" "${mount%/}/scratch" "${mount%/}/tmp"; do
    [ "$d" != "$mount" ] && echo "$mounts" | grep -qF " $d " && continue
    [ ! -L "$d" ] && [ -d "$d" ] || continue
    case $(stat -c %a "$d") in *[37]) ;; *) [ "$uid" != 0 ] && [ -w "$d" ] || continue ;; esac
    echo "writable=$d"
  done
done`)

func scratchRules() []rule {
	return []rule{{
		id: "storage.local-scratch", aboutJobs: true, probes: []cluster.Probe{scratch},
		remedy: "Mount each worker's NVMe drives at a path that all users can write to, such as /scratch with mode 1777.",
		judge: func(s *site) judge.Outcome {
			return s.onReplies("users can write to local NVMe", scratch, func(r reply) judge.Outcome {
				switch {
				case r.has("writable"):
					return r.pass("")
				case r.has("nvme"):
					return r.unknown("%s is NVMe, but users cannot write to it, though a prolog may open it to each job", r.first("nvme"))
				case r.has("untraced"):
					return r.unknown("the disks behind %s cannot be identified", r.first("untraced"))
				default:
					return r.fail("it mounts no local NVMe drive")
				}
			})
		},
	}}
}
