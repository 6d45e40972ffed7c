package supervisor

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"
	"time"
)

var errStarved = errors.New("the primary's Patroni has not renewed its lock in time, and another instance may be promoted")

// openWatchdog makes the pipe that Patroni takes for a watchdog device. It is opened for writing too, so that it never ends.
func openWatchdog() (*os.File, error) {
	if err := os.RemoveAll(watchdogPath); err != nil {
		return nil, err
	}
	if err := syscall.Mkfifo(watchdogPath, 0o600); err != nil {
		return nil, err
	}
	return os.OpenFile(watchdogPath, os.O_RDWR, 0)
}

// watch calls bark if Patroni is silent for too long while it runs a primary. It returns when it cannot read on.
//
// Without this, a server whose Patroni is frozen would go on acknowledging commits after a standby has been promoted. Patroni
// sets a timeout before it promotes, which is five seconds less than the life of its lock. It feeds the watchdog whenever it has
// renewed that, and turns it off once the server takes no more writes.
func watch(device io.Reader, bark func()) error {
	const (
		setTimeout = 'C'
		feed       = '1'
		turnOff    = 'V'
	)
	var timeout time.Duration
	timer := time.AfterFunc(time.Hour, bark)
	timer.Stop()
	defer timer.Stop()

	reader := bufio.NewReader(device)
	for {
		command, err := reader.ReadByte()
		if err != nil {
			return fmt.Errorf("reading the watchdog: %w", err)
		}
		switch command {
		case setTimeout:
			var seconds int
			if _, err := fmt.Fscanf(reader, "timeout=%d\n", &seconds); err != nil {
				return fmt.Errorf("reading the watchdog's timeout: %w", err)
			}
			timeout = time.Duration(seconds) * time.Second
			timer.Reset(timeout)
		case feed:
			timer.Reset(timeout)
		case turnOff:
			timer.Stop()
		default:
			return fmt.Errorf("the watchdog got the unknown command %q; use an image with Patroni 4", command)
		}
	}
}
