package placement

import (
	"berth.dev/berth/internal/model/problem"
	"berth.dev/berth/internal/scheduler/planner"
)

var _ planner.Outlook = (*preFilterState)(nil)

// Outlook lets a simulation read what PreFilter has decided.
func (s *preFilterState) Outlook() (*problem.Problem, planner.Decision) { return s.layout, s.Decision }
