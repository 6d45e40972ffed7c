package exit

import "errors"

// The exit statuses.
const (
	// OK is for a command that has worked, and has found nothing wrong.
	OK = 0
	// Findings is for a command that has worked, and has reported something wrong.
	Findings = 1
	// Error is for a command that could not answer.
	Error = 2
)

// ErrFindings ends a command with the status [Findings]. The command has said all there is to say, so it is not printed.
var ErrFindings = errors.New("the report has findings")

// Status returns the exit status for what a command has returned.
func Status(err error) int {
	switch {
	case err == nil:
		return OK
	case errors.Is(err, ErrFindings):
		return Findings
	default:
		return Error
	}
}
