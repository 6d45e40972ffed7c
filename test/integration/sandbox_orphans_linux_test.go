package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/wait"

	"berth.dev/berth/test/sandbox"
)

// parentVariable makes a second copy of the test binary play the parent that is killed.
const parentVariable = "BERTH_TEST_PLAY_PARENT"

func TestSandboxDiesWithAKilledParent(t *testing.T) {
	if os.Getenv(parentVariable) != "" {
		playParent(t)
		return
	}
	t.Parallel()
	takePrivateSlot(t)

	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$") //nolint:gosec // This binary.
	parent.Env = append(os.Environ(), parentVariable+"=1", "TMPDIR="+t.TempDir())
	if _, err := parent.StdinPipe(); err != nil {
		t.Fatal(err)
	}
	stdout, err := parent.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	var children []int
	decoder := json.NewDecoder(stdout)
	if err := decoder.Decode(&children); err != nil || len(children) == 0 {
		output, _ := io.ReadAll(io.MultiReader(decoder.Buffered(), stdout)) // Whatever there is helps.
		t.Fatalf("the parent named no children: %v\n%s", err, output)
	}

	if err := parent.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = parent.Wait() // It reports the kill.
	for _, pid := range children {
		err := wait.PollUntilContextTimeout(t.Context(), pollInterval, patience, true,
			func(context.Context) (bool, error) { return isDead(pid), nil })
		if err != nil {
			t.Errorf("process %d outlived its parent", pid)
		}
	}
}

// playParent starts a sandbox, prints its children's ids and waits until its input is closed.
func playParent(t *testing.T) {
	t.Helper()
	var children []int
	for _, process := range privateCluster(t, sandbox.Options{}).Processes() {
		children = append(children, process.PID())
	}
	if err := json.NewEncoder(os.Stdout).Encode(children); err != nil {
		t.Fatal(err)
	}
	if _, err := io.Copy(io.Discard, os.Stdin); err != nil {
		t.Fatal(err)
	}
}

// isDead counts a zombie as dead, because in a container nothing may reap it.
func isDead(pid int) bool {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err != nil || strings.Contains(string(stat), ") Z ")
}
