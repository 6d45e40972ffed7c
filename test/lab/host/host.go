package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"berth.dev/berth/test/internal/process"
)

// Users 0 to 65535 of the lab are these of the real machine: above those that useradd and systemd hand out.
const (
	firstID = 1_900_000_000
	idCount = 65536
)

// firstProcess makes the namespaces, and runs cat as process 1 in them. Ignoring SIGCHLD has the kernel reap orphans for it.
var firstProcess = []string{
	"unshare", "--mount", "--net", "--uts", "--ipc", "--pid", "--fork", "--mount-proc",
	"env", "--ignore-signal=CHLD", "cat",
}

// Host is one running machine.
type Host struct {
	scratch *Scratch
	// env is the whole environment of every command.
	env []string
	// unshare is in all the host's namespaces but that of processes, which only its children are in.
	unshare *exec.Cmd
	// lifeline is the input of the first process, which ends when that is closed.
	lifeline io.Closer
	closing  sync.Once
}

// Start starts the first host of a lab, in a new user namespace. It sees the real machine's files.
func Start(scratch *Scratch, env []string) (*Host, error) {
	h := &Host{scratch: scratch, env: env}
	return h, h.start(firstProcess, newUserNamespace())
}

// StartAnother starts a host in the same user namespace as h, with a copy of h's mounts.
func (h *Host) StartAnother() (*Host, error) {
	another := &Host{scratch: h.scratch, env: h.env}
	return another, another.start(slices.Concat(h.nsenter("--user", "--mount"), firstProcess), &syscall.SysProcAttr{})
}

func (h *Host) start(args []string, attributes *syscall.SysProcAttr) error {
	var stderr strings.Builder
	cmd := exec.Command(args[0], args[1:]...) //nolint:gosec,noctx // The arguments are constant, and the lifeline ends it.
	cmd.Dir = "/"
	cmd.Stderr = &stderr
	cmd.SysProcAttr = attributes
	cmd.SysProcAttr.Setsid = true // Ctrl-C is for this program, which then closes the hosts in order.
	cmd.ExtraFiles = []*os.File{h.scratch.lock}
	stdin, stdinErr := cmd.StdinPipe()
	stdout, stdoutErr := cmd.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return fmt.Errorf("making namespaces: %w", err)
	}
	h.unshare = cmd
	h.lifeline = stdin

	// Once cat echoes a byte, the namespaces are there.
	echo := []byte{'\n'}
	_, writeErr := stdin.Write(echo)
	_, readErr := io.ReadFull(stdout, echo)
	if writeErr != nil || readErr != nil {
		h.Close()
		return fmt.Errorf("making namespaces: %s", strings.TrimSpace(stderr.String()))
	}
	return nil
}

// Close kills every process of the host, and waits until they are gone. It may be called more than once.
func (h *Host) Close() {
	if h.unshare == nil {
		return
	}
	h.closing.Do(func() {
		_ = h.lifeline.Close() // A pipe has nothing to flush.
		_ = h.unshare.Wait()   // However it ended, the host is gone.
	})
}

// Command returns a command line that runs args on the host, as its root.
func (h *Host) Command(args ...string) []string {
	enter := h.nsenter("--user", "--mount", "--net", "--uts", "--ipc", "--pid="+h.namespace("pid_for_children"))
	return slices.Concat(enter, []string{"env", "--ignore-environment"}, h.env, args)
}

// Run runs commands on the host one after another, until one fails.
func (h *Host) Run(ctx context.Context, commands ...[]string) error {
	for _, args := range commands {
		if err := (process.Command{Args: h.Command(args...)}).Run(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Share shows a directory of the real machine, with the mounts below it, at another path on this host only. The real
// root makes the mount, so the lab's users need no right to the directories above the source.
func (h *Host) Share(ctx context.Context, source, target string) error {
	return process.Command{Args: append(h.nsenter("--mount"), "mount", "--no-mtab", "--rbind", source, target)}.Run(ctx)
}

// Cable joins h to another host with a pair of virtual Ethernet devices, which get the given names.
func (h *Host) Cable(ctx context.Context, name string, other *Host, otherName string) error {
	// The command stays among the real machine's processes, where the other host's id has its meaning.
	args := slices.Concat(h.nsenter("--user", "--mount", "--net"), []string{"env"}, h.env,
		[]string{"ip", "link", "add", name, "type", "veth", "peer", "name", otherName, "netns", other.pid()})
	return process.Command{Args: args}.Run(ctx)
}

func (h *Host) nsenter(namespaces ...string) []string {
	return append([]string{"nsenter", "--target=" + h.pid()}, namespaces...)
}

func (h *Host) pid() string { return strconv.Itoa(h.unshare.Process.Pid) }

func (h *Host) namespace(kind string) string { return "/proc/" + h.pid() + "/ns/" + kind }
