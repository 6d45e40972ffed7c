package planner

import "berth.dev/berth/internal/model/problem"

// Outlook is the state that BerthPlacement leaves in a member's cycle, under its own name.
type Outlook interface {
	Outlook() (*problem.Problem, Decision)
}
