package v1

// The names of Berth's plugins in a profile.
const (
	BerthPlacement  = "BerthPlacement"
	BerthVolumes    = "BerthVolumes"
	BerthSeats      = "BerthSeats"
	BerthPreemption = "BerthPreemption"
)
