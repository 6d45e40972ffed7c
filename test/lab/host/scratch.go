package host

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// Scratch is a temporary directory for the hosts of one lab. It is removed however this program ends.
//
// This program and every host hold a lock on it. A janitor, which is a process of its own, waits for that lock and then
// removes the directory. It cannot reach what the hosts have mounted there, since those mounts are theirs alone.
type Scratch struct {
	// Dir is the directory. Its parent is private, which keeps the real machine's other users out.
	Dir string

	lock    *os.File
	janitor *exec.Cmd
}

// NewScratch makes the directory, and starts its janitor.
func NewScratch() (*Scratch, error) {
	parent, err := os.MkdirTemp("", "berth-lab-")
	if err != nil {
		return nil, err
	}
	s := &Scratch{Dir: filepath.Join(parent, "hosts")}
	if err := s.guard(parent); err != nil {
		return nil, errors.Join(err, os.RemoveAll(parent))
	}
	return s, nil
}

func (s *Scratch) guard(parent string) (err error) {
	if err := os.Mkdir(s.Dir, 0o700); err != nil {
		return err
	}
	lockPath := filepath.Join(parent, "lock")
	s.lock, err = os.Create(filepath.Clean(lockPath))
	if err != nil {
		return err
	}
	if err := syscall.Flock(int(s.lock.Fd()), syscall.LOCK_EX); err != nil {
		return err
	}
	//nolint:gosec,noctx // The path is this function's own, and the janitor must outlive this program.
	s.janitor = exec.Command("flock", lockPath, "rm", "-rf", "--one-file-system", parent)
	s.janitor.Dir = "/"
	s.janitor.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return s.janitor.Start()
}

// HandOver gives all that is in the directory to the hosts' root. Call it before the first host starts.
func (s *Scratch) HandOver() error {
	root, err := os.OpenRoot(s.Dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	return fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return root.Lchown(path, firstID, firstID)
	})
}

// Close waits until the hosts have ended and the directory is gone.
func (s *Scratch) Close() error {
	if err := s.lock.Close(); err != nil {
		return err
	}
	if err := s.janitor.Wait(); err != nil {
		return fmt.Errorf("removing %s: %w", s.Dir, err)
	}
	return nil
}
