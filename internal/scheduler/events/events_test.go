package events

import (
	"strings"
	"testing"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
)

func TestAWarningIsCutToWhatTheAPIServerAccepts(t *testing.T) {
	t.Parallel()
	longest := strings.Repeat("x", noteLimit)
	for name, test := range map[string]struct{ message, want string }{
		"a percent sign is no format": {message: "100%s full", want: "100%s full"},
		"the longest is kept":         {message: longest, want: longest},
		"a longer one is cut":         {message: longest + "x", want: longest[:noteLimit-3] + "..."},
	} {
		recorder := events.NewFakeRecorder(1)
		Warn(recorder, &v1.Pod{}, PlacementDegraded, test.message)
		got := <-recorder.Events
		if want := "Warning PlacementDegraded " + test.want; got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
