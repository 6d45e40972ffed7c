package placement

import (
	"berth.dev/berth/internal/layout"
	"berth.dev/berth/internal/lookahead"
)

var _ lookahead.Outlook = (*preFilterState)(nil)

// Outlook lets a simulation read what PreFilter has decided.
func (s *preFilterState) Outlook() (*layout.Layout, lookahead.Decision) { return s.layout, s.Decision }
