package image

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTheLabFollowsTheRealDockerfile(t *testing.T) {
	text, err := os.ReadFile("../../../Dockerfile")
	if err != nil {
		t.Fatal(err)
	}
	got, err := parseDockerfile(string(text))
	if err != nil {
		t.Fatal(err)
	}
	want := &dockerfile{
		command: "make static PLATFORMS=linux/" + runtime.GOARCH +
			` PROGRAMS="$(echo ./cmd/berth-*)"`,
		copies:     map[string]string{"bin/static/linux/" + runtime.GOARCH + "/berth-*": "/", "LICENSE": "/"},
		user:       "65532:65532",
		entrypoint: []string{"/berth-scheduler"},
	}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(dockerfile{})); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestTheLabRefusesALastStageThatItCannotFollow(t *testing.T) {
	for _, line := range []string{
		"ENV GOGC=50",
		"RUN touch /ready",
		"COPY config.yaml /",
		"COPY --from=build /src/LICENSE /licence.txt",
		"ENTRYPOINT /berth-scheduler",
	} {
		_, err := parseDockerfile("FROM golang AS build\nRUN make\nFROM scratch\n" + line + "\n")
		if err == nil || !strings.Contains(err.Error(), line) {
			t.Errorf("%s: got %v, want an error that names the line", line, err)
		}
	}
}
