package exit

import (
	"errors"
	"fmt"
	"testing"
)

func TestStatusTellsFindingsFromErrors(t *testing.T) {
	for want, err := range []error{nil, fmt.Errorf("wrapped: %w", ErrFindings), errors.New("no cluster")} {
		if got := Status(err); got != want {
			t.Errorf("%v: got %d, want %d", err, got, want)
		}
	}
}
