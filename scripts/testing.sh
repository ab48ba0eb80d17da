# shellcheck shell=bash
# What scripts/test and scripts/test-upstream share. They source it from the top of the clone.

sudo=()
((EUID == 0)) || sudo=(sudo)
as_root=() # for go test
race=()
[[ $(go env CGO_ENABLED) == 0 ]] || race=(-race)
failed=()

say() { echo "$0: $*" >&2; }

# why_no_debian_labs prints why this machine cannot run the labs made of Debian's servers, or nothing if it can.
why_no_debian_labs() {
	if ! grep -qsx VERSION_CODENAME=bookworm /etc/os-release; then
		echo "this is not Debian 12"
	elif ! "${sudo[@]}" true 2>/dev/null; then
		echo "there is no root or sudo"
	elif ! "${sudo[@]}" unshare --pid --fork --mount --uts --net true 2>/dev/null; then
		echo "root may not make namespaces here, as in a container that is not privileged"
	fi
}

# use_debian_labs installs the servers that are missing, and turns on the tests that need them.
use_debian_labs() {
	local package missing=() policy=/usr/sbin/policy-rc.d
	local packages=(gcc libc6-dev slurmctld slurmd slurm-client slurmdbd slurmrestd slurm-wlm-jwt-plugin munge mariadb-server
		openssh-server openssh-client libpam-oath tcsh zsh fish sudo procps debootstrap
		prometheus prometheus-alertmanager prometheus-node-exporter victoria-metrics
		fio curl python3 shellcheck tmux
		python3-{keystone,placement,nova,ironic,cinder} iproute2)
	for package in "${packages[@]}"; do
		[[ $(dpkg-query -W -f '${Status}' "$package" 2>/dev/null) == *"ok installed" ]] || missing+=("$package")
	done
	if ((${#missing[@]})); then
		say "installing ${missing[*]}"
		# The labs start their own servers, on loopback. Debian would start the
		# machine's own servers too, on every address, unless a policy forbids it.
		(
			if [[ ! -e $policy ]]; then
				printf '#!/bin/sh\nexit 101\n' | "${sudo[@]}" install -m 755 /dev/stdin $policy
				trap '"${sudo[@]}" rm -f /usr/sbin/policy-rc.d' EXIT
			fi
			"${sudo[@]}" apt-get update -qq
			"${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
		)
	fi
	export GPUCTL_LAB=1
	race=(-race) # there is a C compiler now
	((EUID == 0)) || as_root=(-exec "sudo --preserve-env env PATH=$PATH")
}

# why_no_kubernetes_lab prints why this machine cannot run the Kubernetes lab, or nothing if it can. Its servers come from conda-forge.
why_no_kubernetes_lab() {
	if [[ ${GPUCTL_KUBE_BIN:-} ]]; then
		return
	elif [[ $(uname -s) != Linux ]]; then
		echo "this is not Linux"
	elif [[ ! -e bin/kubernetes/provided ]] && ! command -v micromamba >/dev/null; then
		echo "micromamba is not on the PATH, and GPUCTL_KUBE_BIN is not set"
	fi
}

use_kubernetes_lab() {
	if [[ -z ${GPUCTL_KUBE_BIN:-} ]]; then
		GPUCTL_KUBE_BIN=$(scripts/provide kubernetes kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd)/bin
	fi
	export GPUCTL_KUBE_BIN
}

# run_tests TITLE ARGUMENT... runs go test, and lists the tests that skipped, with their reasons.
# A failure does not end the script: finish reports it. Under CI=true, a skip is a failure unless the samples are missing.
run_tests() {
	local title=$1 version=v1.13.0 events
	local runner=bin/gotestsum-$version/gotestsum
	shift
	[[ -x $runner ]] || GOBIN=$PWD/${runner%/*} go install gotest.tools/gotestsum@$version
	echo "== $title"
	events=$(mktemp)
	if ! $runner --format standard-quiet --jsonfile "$events" -- ${race[@]+"${race[@]}"} ${as_root[@]+"${as_root[@]}"} -timeout 40m "$@"; then
		failed+=("$title")
	elif [[ ${CI:-} == true ]] && (($(grep -c '"Action":"skip".*"Test":' "$events") > $(grep -c 'GPUCTL_SAMPLES is not set' "$events"))); then
		failed+=("$title: under CI=true, only a test that needs GPUCTL_SAMPLES may skip")
	fi
	rm -f "$events"
}

# version_in ROOT PACKAGE prints the upstream version of one of a Debian root's packages.
version_in() { dpkg-query "--admindir=$1/var/lib/dpkg" -W -f '${source:Upstream-Version}' "$2"; }

# run_slurm_tests SUITE [ARGUMENT...] runs each test that starts the Slurm lab, on the servers of a Debian suite.
# It leaves out the test of gpuctl's own packages, which is slow and does not depend on Slurm's release.
run_slurm_tests() {
	local root files names
	root=$("${sudo[@]}" scripts/slurm-root "$1")
	shift
	files=$(grep -rlE --include='*_test.go' '\<lab\.Start\(' cmd internal scoring sources test)
	# shellcheck disable=SC2086 # no path has a space
	names=$(awk -F '[ (]' '/^func /{name = $2} /[^a-z]lab\.Start\(/ && name ~ /^Test/ {print name}' $files | sort -u | paste -sd '|')
	# These tests mostly wait, so three run at once. The reverse order starts test/e2e, the longest, first.
	# shellcheck disable=SC2046,SC2086
	GPUCTL_SLURM_ROOT=$root run_tests "Slurm $(version_in "$root" slurmctld)" -parallel 3 "$@" -run "^($names)\$" -skip '^TestInstalling$' \
		$(dirname $files | sort -ru | sed 's|^|./|')
}

# finish ends the script, with a failure if any run of tests failed.
finish() {
	local title
	for title in ${failed[@]+"${failed[@]}"}; do say "FAILED: $title"; done
	exit $((${#failed[@]} > 0))
}
