package skills

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/superstep-go/superstep/nodes/chat"
)

// A Sandbox runs skills' scripts. Implement it to run them in a container or elsewhere.
type Sandbox interface {
	// Run returns what the script printed. If the script itself failed, the error is
	// from [chat.Refuse], so that the model reads it.
	Run(ctx context.Context, script Script) (string, error)
}

// A Script is one run of a skill's script.
type Script struct {
	// Dir is the skill's folder, and Path the slash-separated name of a script in it.
	Dir, Path string
	// Args were written by a model.
	Args []string
}

// Local runs a script as a child process, with no shell, in an empty folder that is
// removed afterwards. Of the program's environment the script sees only PATH.
//
// It keeps a model from running code of its own. It does not confine a script, which
// has the program's rights to files and the network: use it for skills that you trust.
type Local struct {
	// Timeout is 30 seconds unless set.
	Timeout time.Duration
	// MaxOutput is how many bytes a script may print before it is stopped: 64 KiB unless set.
	MaxOutput int
	// Interpreters gives the program for each extension that may run. If it is nil,
	// that is python3 for .py, and node for .js and .mjs.
	Interpreters map[string]string
}

var defaultInterpreters = map[string]string{".py": "python3", ".js": "node", ".mjs": "node"}

// Run implements [Sandbox].
func (l Local) Run(ctx context.Context, script Script) (string, error) {
	argv, err := l.commandLine(script)
	if err != nil {
		return "", err
	}
	scratch, err := os.MkdirTemp("", "skill")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)

	timeout := cmp.Or(l.Timeout, 30*time.Second)
	running, stop := context.WithTimeout(ctx, timeout)
	defer stop()
	out := &cappedOutput{limit: cmp.Or(l.MaxOutput, 64<<10), stop: stop}

	cmd := exec.CommandContext(running, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = scratch, out, out
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + scratch, "TMPDIR=" + scratch, "LANG=C.UTF-8"}
	cmd.WaitDelay = time.Second // for a child of the script that holds its output open
	err = runWithChildren(cmd)

	printed := strings.TrimSpace(strings.ToValidUTF8(out.buffer.String(), "\uFFFD"))
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return "", ctx.Err()
	case out.overflowed:
		return "", chat.Refuse("the script was stopped for printing more than %d bytes", out.limit)
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return printed, nil
	case running.Err() != nil:
		return "", chat.Refuse("the script was stopped after %s", timeout)
	case exited:
		return "", chat.Refuse("the script failed (%s): %s", exit, printed)
	}
	return "", fmt.Errorf("skills: running %s: %w", script.Path, err)
}

func (l Local) commandLine(script Script) ([]string, error) {
	interpreters := l.Interpreters
	if interpreters == nil {
		interpreters = defaultInterpreters
	}
	interpreter, ok := interpreters[strings.ToLower(path.Ext(script.Path))]
	if !ok {
		return nil, chat.Refuse("only these kinds of script can run: %s", keysOf(interpreters))
	}
	if slices.ContainsFunc(script.Args, func(arg string) bool { return strings.ContainsRune(arg, 0) }) {
		return nil, chat.Refuse("an argument cannot hold a NUL character")
	}
	if len(strings.Join(script.Args, " ")) > 16<<10 {
		return nil, chat.Refuse("the arguments are longer than 16 KiB")
	}
	file, err := os.OpenInRoot(script.Dir, script.Path)
	if err != nil {
		return nil, refusal(script.Path, err)
	}
	defer file.Close()
	name, err := filepath.Abs(file.Name())
	return append([]string{interpreter, name}, script.Args...), err
}

// A cappedOutput keeps what a script prints, and stops one that prints too much.
type cappedOutput struct {
	buffer     bytes.Buffer
	limit      int
	stop       func()
	overflowed bool
}

func (o *cappedOutput) Write(p []byte) (int, error) {
	if o.buffer.Len()+len(p) > o.limit {
		o.overflowed = true
		o.stop()
		return len(p), nil
	}
	return o.buffer.Write(p)
}
