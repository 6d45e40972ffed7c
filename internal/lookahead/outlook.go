package lookahead

import "berth.dev/berth/internal/layout"

// Outlook is the state that BerthPlacement leaves in a member's cycle, under its own name.
type Outlook interface {
	Outlook() (*layout.Layout, Decision)
}
