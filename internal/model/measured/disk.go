package measured

import (
	"fmt"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"berth.dev/berth/internal/model/storage"
)

const mebibyte = 1 << 20

// Disk is the state of one file system, in bytes.
type Disk struct {
	// Size and Free are what the file system reports. So Free is less all that anybody has written.
	Size, Free int64
	// Reserve is never promised.
	Reserve int64
	// Claimed is the sum of the sizes of its volumes, and Unwritten the part of that which they may still take.
	Claimed, Unwritten int64
	// Unread is the part of Unwritten that is in volumes which could not be read whole. It may have been written already.
	Unread int64
}

// Count adds a volume of a size. written is what it was seen to hold, and isWhole is true if all of it could be read.
//
// A volume that has outgrown its size has lowered Free, and leaves the others their whole claims.
func (d *Disk) Count(size, written int64, isWhole bool) {
	unwritten := max(size-written, 0)
	d.Claimed = storage.Plus(d.Claimed, size)
	d.Unwritten = storage.Plus(d.Unwritten, unwritten)
	if !isWhole {
		d.Unread = storage.Plus(d.Unread, unwritten)
	}
}

// Promisable returns the whole MiB that would be left beside the reserve, if every volume were full.
func (d *Disk) Promisable() int64 {
	left := max(d.Free-storage.Plus(d.Reserve, d.Unwritten), 0)
	return left - left%mebibyte
}

// HasDrifted reports whether Promisable is too far from a published figure to leave that standing. Logs and images move
// the free space all the time. A thousandth of the disk is let pass, but no fall that the reserve would not cover.
func (d *Disk) HasDrifted(published int64) bool {
	tolerance := d.Size / 1000
	change := d.Promisable() - published
	return change > tolerance || -change > min(tolerance, d.Reserve)
}

// Reserve is a share of a file system, or a number of bytes. It is the value of a flag.
type Reserve struct {
	text    string
	percent int64
	bytes   int64
}

// mostReserved is the largest share, in percent.
const mostReserved = 90

// DefaultReserve is the share below which a kubelet, by default, starts to free a disk that holds its images.
func DefaultReserve() Reserve { return Reserve{text: "15%", percent: 15} }

// Of returns the reserve of a file system of a size.
func (r *Reserve) Of(size int64) int64 { return r.bytes + size/100*r.percent + size%100*r.percent/100 }

// Set implements pflag.Value.
func (r *Reserve) Set(text string) error {
	number, isShare := strings.CutSuffix(text, "%")
	if isShare {
		percent, err := strconv.ParseInt(number, 10, 64)
		if err != nil || percent < 0 || percent > mostReserved {
			return fmt.Errorf("use a whole share from 0%% to %d%%, or a size such as 20Gi", mostReserved)
		}
		*r = Reserve{text: text, percent: percent}
		return nil
	}

	size, err := resource.ParseQuantity(text)
	if err != nil {
		return fmt.Errorf("use a share such as 15%%, or a size such as 20Gi: %w", err)
	}
	// Somebody who types 15 does not mean bytes.
	if size.CmpInt64(mebibyte) < 0 || size.CmpInt64(storage.MaxBytes) > 0 {
		return fmt.Errorf("use a share such as 15%%, or a size from 1Mi to %dPi", storage.MaxBytes>>50)
	}
	*r = Reserve{text: text, bytes: size.Value()}
	return nil
}

// String implements pflag.Value.
func (r *Reserve) String() string { return r.text }

// Type implements pflag.Value.
func (r *Reserve) Type() string { return "amount" }
