// Package storage owns the arithmetic of the storage rule: what claims ask for, whether a pool's published figures can
// meet that, how full a pool is, and which stage an expansion has reached.
//
// It has no clock and no lock, and does not know what has been promised to whom. The scheduler's ledger keeps that, and
// calls this package.
//
// A pool is one storage class in one topology segment, as a CSIStorageCapacity describes it. A site is a place, given
// as node labels. Sizes are in bytes. What a figure means, and which classes share their disks, is for package drivers to say.
//
// [Segments] and [Stocks] may be read by many goroutines at once, but a change needs exclusive access.
package storage
