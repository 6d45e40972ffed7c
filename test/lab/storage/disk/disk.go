package disk

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
)

// The parameters of a storage class.
const (
	// PoolParameter names the pool. Classes that name the same one share its space.
	PoolParameter = "pool"
	// SizeParameter is the pool's size on each node. With a dot and a node's name after it, it is the size on that node.
	SizeParameter = "size"
)

// ErrNoRoom is the error for a volume that does not fit its pool.
var ErrNoRoom = errors.New("no room")

// Pool is the space that a storage class has on one node.
type Pool struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// PoolOf reads the parameters of a storage class.
func PoolOf(parameters map[string]string, node string) (Pool, error) {
	text := cmp.Or(parameters[SizeParameter+"."+node], parameters[SizeParameter])
	size, err := resource.ParseQuantity(text)
	if err != nil {
		return Pool{}, fmt.Errorf("the class's parameter %s is %q: give a size such as 100Gi", SizeParameter, text)
	}
	return Pool{Name: parameters[PoolParameter], Size: size.Value()}, nil
}

// record is what the disk knows of a volume.
type record struct {
	Pool Pool  `json:"pool"`
	Size int64 `json:"size"`
}

// Disk holds the volumes of one node. Each is a directory, whose size is counted and not enforced, and a record beside it.
// All that the disk knows is in those files, so it survives a restart. It is safe for concurrent use.
type Disk struct {
	// Dir is where the volumes are.
	Dir string

	mu sync.Mutex
}

// Path returns the directory of a volume.
func (d *Disk) Path(id string) string { return filepath.Join(d.Dir, filepath.Base(id)+".data") }

func (d *Disk) recordPath(id string) string { return filepath.Join(d.Dir, filepath.Base(id)+".json") }

// Free returns how much of a pool no volume has.
func (d *Disk) Free(pool Pool) (int64, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.free(pool)
}

// Create makes a volume. Asking again for one that exists changes nothing.
func (d *Disk) Create(id string, pool Pool, size int64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	volume, err := readRecord(d.recordPath(id))
	if errors.Is(err, fs.ErrNotExist) {
		volume = record{Pool: pool}
	} else if err != nil {
		return err
	}
	if err := d.grow(id, volume, size); err != nil {
		return err
	}
	return os.MkdirAll(d.Path(id), 0o755) //nolint:gosec // As the root of a new file system is.
}

// Expand grows a volume to at least the given size.
func (d *Disk) Expand(id string, size int64) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	volume, err := readRecord(d.recordPath(id))
	if err != nil {
		return err
	}
	return d.grow(id, volume, size)
}

// Delete removes a volume with its data, if it exists.
func (d *Disk) Delete(id string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := os.RemoveAll(d.Path(id)); err != nil {
		return err
	}
	return os.RemoveAll(d.recordPath(id))
}

func (d *Disk) grow(id string, volume record, size int64) error {
	growth := size - volume.Size
	if growth <= 0 {
		return nil
	}
	free, err := d.free(volume.Pool)
	if err != nil {
		return err
	}
	if growth > free {
		return fmt.Errorf("%w: %s requested, %s free", ErrNoRoom,
			resource.NewQuantity(growth, resource.BinarySI), resource.NewQuantity(free, resource.BinarySI))
	}
	volume.Size = size
	data, err := json.Marshal(volume)
	if err != nil {
		return err
	}
	// A node can be stopped at any moment, and must not find half a record.
	path := d.recordPath(id)
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (d *Disk) free(pool Pool) (int64, error) {
	paths, err := filepath.Glob(d.recordPath("*"))
	if err != nil {
		return 0, err
	}
	free := pool.Size
	for _, path := range paths {
		volume, err := readRecord(path)
		if err != nil {
			return 0, err
		}
		if volume.Pool.Name == pool.Name {
			free -= volume.Size
		}
	}
	return max(0, free), nil
}

func readRecord(path string) (volume record, err error) {
	data, err := os.ReadFile(filepath.Clean(path))
	if err != nil {
		return record{}, err
	}
	err = json.Unmarshal(data, &volume)
	return volume, err
}
