package move

import (
	"fmt"
	"time"
)

// Reason names an obstacle, in a move's conditions and in the output of kubectl berth.
type Reason string

// The obstacles that last until somebody changes a policy or the database.
const (
	NotAllowed      Reason = "NotAllowed"
	NotBerths       Reason = "OtherScheduler"
	CannotRebuild   Reason = "CannotRebuild"
	CaughtUpUnknown Reason = "CaughtUpUnknown"
	OnlyCopy        Reason = "OnlyCopy"
	NoneToSpare     Reason = "NoneToSpare"
	Incomplete      Reason = "Incomplete"
)

// The obstacles that can pass by themselves.
const (
	Paused        Reason = "Paused"
	AnotherMove   Reason = "AnotherMove"
	Maintenance   Reason = "Maintenance"
	Changing      Reason = "Changing"
	InUse         Reason = "InUse"
	NodeDown      Reason = "NodeDown"
	EarlierMember Reason = "EarlierMember"
	Unsettled     Reason = "Unsettled"
	NoQuorum      Reason = "NoQuorum"
	Primary       Reason = "Primary"
)

// Obstacle is why a member may not move now.
type Obstacle struct {
	Reason Reason
	// Message is for people. It names no time that is left, so it stays the same while the obstacle does.
	Message string
	// Until is when it may have passed, if time alone can remove it.
	Until time.Time
}

func obstacle(reason Reason, format string, args ...any) *Obstacle {
	return &Obstacle{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Lasts reports whether waiting will not remove the obstacle.
func (o *Obstacle) Lasts() bool {
	switch o.Reason {
	case NotAllowed, NotBerths, CannotRebuild, CaughtUpUnknown, OnlyCopy, NoneToSpare, Incomplete:
		return true
	default:
		return false
	}
}
