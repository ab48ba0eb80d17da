package probes

import (
	"slices"
	"strings"

	"gpuctl/cluster"
	"gpuctl/scoring/internal/judge"
)

// The probe prints one mount of each type, and accesses none. It skips binfmt_misc and the boot partitions, which systemd
// automounts everywhere.
var mountTypes = script("mount-types", cluster.OnNodes, `
awk '$2 !~ "^/(proc|sys|boot|efi)(/|$)" && !seen[$3]++ { print "mount=" $3, $2 }' /proc/mounts || exit`)

// sharedPaths accesses each path once, to trigger any automounter. Root's home is local by design, so for root it checks /home.
func sharedPaths(name string, on cluster.Place, dataPath string) cluster.Probe {
	return script(name, on, `
where() {
  if said=$(ls -d -- "$2/." 2>&1); then echo "$1=$(findmnt -rno FSTYPE,SOURCE -T "$2/." | tail -n 1)"
  else case $said in *"No such file"*) echo "$1=missing" ;; esac; fi
}
if [ "$(id -u)" = 0 ]; then echo root=yes; where home /home; else where home "$HOME"; fi
data=`+quote(dataPath)+`
[ -z "$data" ] || { printf 'data-path=%s\n' "$data"; where data "$data"; }`)
}

func storageRules(dataPath string) []rule {
	onLogin, onNodes := sharedPaths("login-shared-paths", cluster.OnLogin, dataPath), sharedPaths("shared-paths", cluster.OnNodes, dataPath)
	return []rule{{
		id: "storage.parallel-fs", aboutJobs: true, probes: []cluster.Probe{mountTypes},
		remedy: "Mount Lustre, WEKA, GPFS or BeeGFS on every node. If a parallel system such as VAST serves your NFS, declare profile.nfs_backend.",
		judge:  func(s *site) judge.Outcome { return s.onReplies("", mountTypes, s.parallel) },
	}, {
		id: "storage.shared-home", slurm: true, probes: []cluster.Probe{onLogin, onNodes},
		remedy: "Mount the home and data directories from the same servers, at the same paths, on the login node and every worker.",
		judge: func(s *site) judge.Outcome {
			return s.onLogin(onLogin, func(login reply) judge.Outcome {
				return s.onReplies("the home and data directories are the same as on the login node", onNodes, func(r reply) judge.Outcome {
					home, data := sameSource(login, r, "home"), sameSource(login, r, "data")
					if home.Result == judge.Fail && (r.has("root") || login.has("root")) {
						home = r.unknown("/home is not shared, but users' homes may be elsewhere; run gpuctl as one of them")
					}
					if path := strings.TrimSpace(dataPath); path == "" {
						data = r.unknown("home is shared; declare profile.data_path to have data checked too")
					} else if r.first("data-path") != path || login.first("data-path") != path {
						data = r.unknown("it has not been probed for %s", path)
					}
					return all(home, data)
				})
			})
		},
	}}
}

func (s *site) parallel(r reply) judge.Outcome {
	var nfs, other string
	for _, mount := range r.facts["mount"] {
		switch w := words(mount, 2); w[0] {
		case "lustre", "wekafs", "gpfs", "beegfs":
			return r.pass("%s is mounted", w[0])
		case "nfs", "nfs4":
			nfs = w[1]
		default:
			if w[0] == "autofs" || slices.Contains(cluster.SharedTypes(), w[0]) {
				other = w[0] + " at " + w[1]
			}
		}
	}
	switch backend := s.declared.Profile.NFSBackend; {
	case nfs != "" && backend == "parallel":
		return attested(r.pass("NFS is mounted, from a backend that is declared to be parallel"))
	case nfs != "" && backend == "":
		return r.unknown("%s is NFS, which a parallel system may serve; declare profile.nfs_backend", nfs)
	case other != "":
		return r.unknown("gpuctl cannot tell what is behind %s", other)
	case nfs != "":
		return attested(r.fail("it has only NFS, which is declared to be plain"))
	case !r.has("mount"):
		return r.unknown("it lists no mounts")
	default:
		return r.fail("it mounts no shared file system")
	}
}

// sameSource checks that a directory has the same network source on a node and on the login node. Different sources give an
// unknown, not a fail: one server may have many addresses, and the login node may be that server.
func sameSource(login, r reply, which string) judge.Outcome {
	here, there := words(r.first(which), 2), words(login.first(which), 2)
	switch {
	case here[0] == "missing":
		return r.fail("it has no %s directory", which)
	case there[0] == "missing":
		return login.fail("the login node has no %s directory", which)
	case slices.Contains([]string{"ext3", "ext4", "xfs", "btrfs", "zfs", "tmpfs", "overlay"}, here[0]):
		return r.fail("its %s directory is on a local %s", which, here[0])
	case here[0] == "" || there[0] == "":
		return r.unknown("the %s directory cannot be reached, on it or on the login node", which)
	case here[1] != there[1]:
		return r.unknown("its %s directory comes from %s, and the login node's from %s", which, here[1], there[1])
	case !slices.Contains(cluster.SharedTypes(), here[0]):
		return r.unknown("its %s directory is on %s, which may not be shared", which, here[0])
	default:
		return all(r.pass(""), login.pass(""))
	}
}
