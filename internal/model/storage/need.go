package storage

import (
	"slices"
)

// Need is what a pod asks of the pool of one class.
type Need struct {
	Class string
	// Claims are the names of the claims, and Bytes is the sum of their sizes.
	Claims []string
	Bytes  int64

	// beside are the other classes whose claims are among them, because they draw on the same disks.
	beside []string
	// largestClaim is the largest of those that are of Class itself.
	largestClaim string
	largestBytes int64
}

// Add adds a claim of a class, which is the need's own or one that shares its pool.
func (n *Need) Add(class, claim string, bytes int64) {
	n.Claims = append(n.Claims, claim)
	n.Bytes = Plus(n.Bytes, bytes)
	switch {
	case class == n.Class && bytes >= n.largestBytes:
		n.largestClaim = claim
		n.largestBytes = bytes
	case class != n.Class && !slices.Contains(n.beside, class):
		n.beside = append(n.beside, class)
	}
}

// Largest returns the need of the largest claim alone. If that fits a figure, so does each of the others.
func (n *Need) Largest() *Need {
	largest := &Need{Class: n.Class}
	largest.Add(n.Class, n.largestClaim, n.largestBytes)
	return largest
}

// Unmet returns the shortfall of the whole need.
func (n *Need) Unmet(obstacle Obstacle) Shortfall {
	return Shortfall{Obstacle: obstacle, Class: n.Class, Beside: n.beside, Claims: n.Claims, Needed: n.Bytes}
}
