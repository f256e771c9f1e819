package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// demonstrate runs this program once for each command. The processes share only a file.
func demonstrate(commands ...string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "approval")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, command := range commands {
		fmt.Println("$ approval orders.db", command)
		process := exec.Command(self, filepath.Join(dir, "orders.db"), command)
		process.Stdout, process.Stderr = os.Stdout, os.Stderr
		if err := process.Run(); err != nil {
			return err
		}
	}
	return nil
}
