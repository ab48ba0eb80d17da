//go:build unix

package attest_test

import (
	"os"
	"syscall"
	"testing"

	"gpuctl/internal/config/yamlfile/yamltest"
	"gpuctl/test/expect"
)

func TestSavingAsRootKeepsTheFilesOwnerAndGroup(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file to another user")
	}
	path := yamltest.Save(t, good)
	expect.OK(t, os.Chown(path, 1234, 2345))
	expect.OK(t, editor(path).SetProfile("tenants", "one"))
	var stat syscall.Stat_t
	expect.OK(t, syscall.Stat(path, &stat))
	expect.Equal(t, stat.Uid, 1234)
	expect.Equal(t, stat.Gid, 2345)
}
