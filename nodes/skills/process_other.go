//go:build !unix

package skills

import "os/exec"

// runWithChildren runs cmd. With no process groups, its children may outlive it.
func runWithChildren(cmd *exec.Cmd) error { return cmd.Run() }
