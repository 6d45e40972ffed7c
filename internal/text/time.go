package text

import "time"

// TimeOfDay gives a moment that is near, as in "15:04:05 UTC".
func TimeOfDay(t time.Time) string { return t.UTC().Format("15:04:05 UTC") }
