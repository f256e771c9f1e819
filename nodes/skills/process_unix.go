//go:build unix

package skills

import (
	"os/exec"
	"syscall"
)

// runWithChildren runs cmd in a process group, which ends when cmd does.
func runWithChildren(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Start(); err != nil {
		return err
	}
	defer cmd.Cancel() //nolint:errcheck // the group is usually gone already
	return cmd.Wait()
}
