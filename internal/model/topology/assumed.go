package topology

import "strings"

// Assumed reports whether a domain only stands for one that may come. Its Value is then words, which no label can be.
func (d *Domain) Assumed() bool { return strings.Contains(d.Value, " ") }
