package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// ticksPerSecond is USER_HZ, the unit of the times in /proc.
const ticksPerSecond = 100

// cpuSeconds returns the user and system time that a process has used.
func cpuSeconds(pid int) (float64, error) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		return 0, err
	}
	return parseCPUSeconds(string(stat))
}

func parseCPUSeconds(stat string) (float64, error) {
	// The second field is the program's name in brackets, and may hold spaces. The times are the 14th and 15th.
	fields := strings.Fields(stat[strings.LastIndexByte(stat, ')')+1:])
	if len(fields) < 13 {
		return 0, fmt.Errorf("no CPU times in %q", stat)
	}
	user, userErr := strconv.ParseFloat(fields[11], 64)
	system, systemErr := strconv.ParseFloat(fields[12], 64)
	return (user + system) / ticksPerSecond, errors.Join(userErr, systemErr)
}

// peakMemory returns the most bytes that a process has had resident.
func peakMemory(pid int) (int64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	return parseBytes(string(status), "VmHWM")
}

func parseBytes(text, key string) (int64, error) {
	kibibytes, err := strconv.ParseInt(strings.TrimSuffix(procField(text, key), " kB"), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("reading %s: %w", key, err)
	}
	return kibibytes << 10, nil
}

// procField returns the value of the first line that reads "key: value".
func procField(text, key string) string {
	for line := range strings.Lines(text) {
		if name, value, _ := strings.Cut(line, ":"); strings.TrimSpace(name) == key {
			return strings.TrimSpace(value)
		}
	}
	return ""
}

// awaitIdle waits until a process uses at most one tick between two looks. One that stays busy for half a minute is
// taken as it is, since that work is then part of its cost.
func awaitIdle(ctx context.Context, pid int) error {
	last := -1.0
	giveUp := time.Now().Add(30 * time.Second)
	return await(ctx, "the scheduler to fall idle", 250*time.Millisecond, func(context.Context) (bool, error) {
		now, err := cpuSeconds(pid)
		used := now - last
		last = now
		return used < 1.5/ticksPerSecond || time.Now().After(giveUp), err
	})
}

func describeMachine() (string, error) {
	cpus, cpuErr := os.ReadFile("/proc/cpuinfo")
	memory, memoryErr := os.ReadFile("/proc/meminfo")
	if err := errors.Join(cpuErr, memoryErr); err != nil {
		return "", fmt.Errorf("the benchmarks need Linux: %w", err)
	}
	total, err := parseBytes(string(memory), "MemTotal")
	return fmt.Sprintf("%d cores (%s), %d GiB of memory, %s/%s, %s", runtime.NumCPU(),
		cmp.Or(procField(string(cpus), "model name"), "model unknown"), total>>30, runtime.GOOS, runtime.GOARCH, runtime.Version()), err
}
