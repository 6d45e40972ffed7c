package lab

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	"berth.dev/berth/test/lab/image"
)

var startLabs = flag.Bool("lab", false, "run the tests that start a lab")

// ownerVariable makes a second copy of the test binary play the program that owns a lab. It also marks every process
// that the copy starts outside the lab's hosts.
const ownerVariable = "BERTH_TEST_OWN_A_LAB"

func TestNodeNamesAreCheckedBeforeAnythingStarts(t *testing.T) {
	for names, want := range map[string]string{
		"a-1 a-2 b-1":                 "",
		"":                            "name 1 to 6",
		"a-1 a-2 a-3 a-4 a-5 a-6 a-7": "name 1 to 6",
		"a-1 a-1":                     "two nodes are named a-1",
		"a1":                          `"a1"`,
		"eu-west-1":                   `"eu-west-1"`,
		"abcdefghijk-1":               `"abcdefghijk-1"`,
		`a"-1`:                        `"a\"-1"`,
	} {
		_, err := newNodes(strings.Fields(names))
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", names, err, want)
		}
	}
}

func TestCheckSaysInOneLineWhatIsMissing(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if got := fmt.Sprint(Check()); !strings.HasPrefix(got, "the lab cannot run here: ") || strings.Contains(got, "\n") {
		t.Errorf("with no programs at all, Check says %q", got)
	}
}

func TestALabLeavesNothingBehind(t *testing.T) {
	if !*startLabs {
		t.Skip("This needs root. make test-lab runs it.")
	}
	if os.Getenv(ownerVariable) != "" {
		ownALab(t)
		return
	}
	for name, end := range map[string]func(owner *exec.Cmd, input io.Writer) error{
		"Close":   func(_ *exec.Cmd, input io.Writer) error { _, err := fmt.Fprintln(input, "close"); return err },
		"panic":   func(_ *exec.Cmd, input io.Writer) error { _, err := fmt.Fprintln(input, "panic"); return err },
		"Ctrl-C":  func(owner *exec.Cmd, _ io.Writer) error { return syscall.Kill(-owner.Process.Pid, syscall.SIGINT) },
		"SIGKILL": func(owner *exec.Cmd, _ io.Writer) error { return owner.Process.Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			temp, before := t.TempDir(), machineState(t)
			owner, input, userNamespace := startOwner(t, temp)
			if running := processesOf(userNamespace, temp); !slices.Contains(running, "idle") || !slices.Contains(running, "flock") {
				t.Fatalf("the lab's processes are %v, want a container and the janitor among them", running)
			}
			if diff := cmp.Diff(before, machineState(t)); diff != "" {
				t.Errorf("the running lab has changed the machine (-before +now):\n%s", diff)
			}

			if err := end(owner, input); err != nil {
				t.Fatal(err)
			}
			if err := owner.Wait(); (err == nil) != (name == "Close") {
				t.Errorf("the owner ended with %v", err)
			}
			var left []string
			err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
				files, err := filepath.Glob(filepath.Join(temp, "*"))
				left = slices.Concat(files, processesOf(userNamespace, temp))
				return len(left) == 0, err
			})
			if err != nil {
				t.Errorf("%v are left: %v", left, err)
			}
			if diff := cmp.Diff(before, machineState(t)); diff != "" {
				t.Errorf("the lab has changed the machine (-before +after):\n%s", diff)
			}
		})
	}
}

// startOwner returns once the owner's lab runs a container.
func startOwner(t *testing.T, temp string) (owner *exec.Cmd, input io.Writer, userNamespace string) {
	t.Helper()
	owner = exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestALabLeavesNothingBehind$", "-lab") //nolint:gosec // This binary.
	owner.Env = append(os.Environ(), ownerVariable+"="+temp, "TMPDIR="+temp)
	owner.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // As a shell would.
	input, err := owner.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	stdout, err := owner.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := owner.Start(); err != nil {
		t.Fatal(err)
	}
	output := bufio.NewReader(stdout)
	line, _ := output.ReadString('\n') // What it says is checked.
	if !strings.HasPrefix(line, "user:") {
		rest, _ := io.ReadAll(output) // Whatever there is helps.
		t.Fatalf("the owner started no lab:\n%s%s", line, rest)
	}
	return owner, input, strings.TrimSpace(line)
}

// ownALab starts a lab with one pod, prints its user namespace, and ends as its input says.
func ownALab(t *testing.T) {
	t.Helper()
	l, err := Start(t.Context(), Options{Nodes: []string{"a-1"}})
	if err != nil {
		t.Fatal(err)
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "idle"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "idle", Image: image.Idle.Reference(image.LocalRegistry)}}},
	}
	if _, err := l.Client.CoreV1().Pods(metav1.NamespaceDefault).Create(t.Context(), pod, metav1.CreateOptions{}); err != nil {
		t.Fatal(err)
	}
	if _, err := l.Kubectl(t.Context(), "wait", "--for=condition=Ready", "--timeout=2m", "pod/idle"); err != nil {
		t.Fatal(err)
	}
	readlink := l.hub.Command("readlink", "/proc/self/ns/user")
	userNamespace, err := exec.CommandContext(t.Context(), readlink[0], readlink[1:]...).Output() //nolint:gosec // The command is above.
	if err != nil {
		t.Fatal(err)
	}
	fmt.Printf("%s", userNamespace)

	if order, _ := bufio.NewReader(os.Stdin).ReadString('\n'); order == "panic\n" {
		panic("as asked")
	}
	if err := l.Close(); err != nil {
		t.Fatal(err)
	}
}

// processesOf names the live processes that are in a user namespace, or that have an owner's mark.
func processesOf(userNamespace, mark string) (names []string) {
	dirs, _ := filepath.Glob("/proc/[0-9]*") // The pattern is well formed.
	for _, dir := range dirs {
		// A process that has ended cannot be read, or has no command line.
		namespace, _ := os.Readlink(dir + "/ns/user")
		environment, _ := os.ReadFile(filepath.Clean(dir + "/environ"))
		command, _ := os.ReadFile(filepath.Clean(dir + "/cmdline"))
		ours := namespace == userNamespace || strings.Contains(string(environment), ownerVariable+"="+mark)
		if ours && len(command) > 0 {
			program, _, _ := strings.Cut(string(command), "\x00")
			names = append(names, filepath.Base(program))
		}
	}
	return names
}

// machineState returns what kubelets, containerd and kube-proxy change on a machine that they have to themselves.
func machineState(t *testing.T) map[string]string {
	t.Helper()
	state := map[string]string{}
	for _, path := range []string{
		"/proc/self/mountinfo", "/proc/net/route", "/proc/sys/kernel/hostname", "/proc/sys/kernel/panic", "/proc/sys/kernel/panic_on_oops",
		"/proc/sys/vm/overcommit_memory", "/proc/sys/net/ipv4/ip_forward", "/proc/sys/net/netfilter/nf_conntrack_max",
	} {
		content, err := os.ReadFile(filepath.Clean(path))
		state[path] = fmt.Sprint(string(content), err)
	}
	for _, pattern := range []string{"/sys/fs/cgroup/*kube*", "/sys/fs/cgroup/*/*k8s*", "/sys/fs/cgroup/*/*kube*", "/var/lib/*", "/srv/*"} {
		paths, err := filepath.Glob(pattern)
		state[pattern] = fmt.Sprint(paths, err)
	}
	links, err := net.Interfaces()
	state["links"] = fmt.Sprint(links, err)
	return state
}
