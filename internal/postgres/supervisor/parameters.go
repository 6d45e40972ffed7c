package supervisor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// verdict is what PostgreSQL has said of the user's parameters.
type verdict struct {
	given    map[string]string
	accepted map[string]string
	// rejected is for people. It is empty if all are accepted.
	rejected string
	// at is when it was given.
	at time.Time
}

// checkParameters asks PostgreSQL about each parameter, without starting it. A running server passes over a bad value, and
// then never starts again. Every instance would have the same one.
func (e Environment) checkParameters(ctx context.Context, given map[string]string) (verdict, error) {
	v := verdict{given: given, accepted: map[string]string{}}
	var complaints []string
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if library := e.missingLibrary(name, given[name]); library != "" {
			complaints = append(complaints, fmt.Sprintf("the image has no library %q, for %s", library, name))
			continue
		}
		args := []string{"--config-file=" + os.DevNull, "-D", os.TempDir(), "-c", name + "=" + given[name], "-C", "port"}
		output, err := e.command(ctx, "postgres", args...).CombinedOutput()
		exit, hasExited := errors.AsType[*exec.ExitError](err)
		switch {
		case err == nil:
			v.accepted[name] = given[name]
		case hasExited && exit.Exited():
			complaints = append(complaints, complaintIn(string(output)))
		default:
			return verdict{}, fmt.Errorf("checking the parameter %s: %w", name, err)
		}
	}
	v.rejected = fmt.Sprintf("%.700s", strings.Join(complaints, "; "))
	v.at = time.Now()
	return v, nil
}

// missingLibrary returns "" unless the parameter would have the server load a library that is not there. One that is given by a
// path is taken on trust.
func (e Environment) missingLibrary(name, value string) string {
	if name != "shared_preload_libraries" && name != "session_preload_libraries" {
		return ""
	}
	for listed := range strings.SplitSeq(value, ",") {
		library := strings.Trim(listed, ` "`)
		_, err := os.Stat(filepath.Join(e.BinDir, "..", "lib", strings.TrimSuffix(library, ".so")+".so"))
		if err != nil && library != "" && !strings.Contains(library, "/") {
			return library
		}
	}
	return ""
}

// complaintIn leaves out the time and the process id, which would make it new each time.
func complaintIn(output string) string {
	var sentences []string
	for line := range strings.Lines(output) {
		if _, sentence, isLogged := strings.Cut(line, ":  "); isLogged {
			sentences = append(sentences, strings.TrimSpace(sentence))
		}
	}
	return strings.Join(sentences, ": ")
}
