package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"

	"berth.dev/berth/test/lab/host"
	"berth.dev/berth/test/lab/supply"
)

// Check says in one line what this machine lacks to run a lab, if anything. It fetches nothing.
func Check() error {
	for _, check := range []func() error{checkSystem, supply.CheckDebian, checkPrograms, checkNamespaces} {
		if err := check(); err != nil {
			return cannotRun(err)
		}
	}
	return nil
}

func cannotRun(reason error) error { return fmt.Errorf("the lab cannot run here: %w", reason) }

func checkSystem() error {
	if runtime.GOOS != "linux" {
		return errors.New("it needs Linux")
	}
	if os.Geteuid() != 0 {
		return errors.New("it needs root, in order to give its user namespace a range of ids")
	}
	return nil
}

func checkPrograms() error {
	var missing []string
	for _, name := range []string{"apt-get", "dpkg-deb", "flock", "go", "make", "micromamba", "mount", "nsenter", "pkill", "unshare"} {
		if _, err := exec.LookPath(name); err != nil {
			missing = append(missing, name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("PATH has no %s", strings.Join(missing, ", "))
	}
	return nil
}

func checkNamespaces() error {
	scratch, err := host.NewScratch()
	if err != nil {
		return err
	}
	trial, err := host.Start(scratch, nil)
	trial.Close()
	if err != nil {
		err = fmt.Errorf("it needs user namespaces, which this kernel or container does not allow (%w)", err)
	}
	return errors.Join(err, scratch.Close())
}

// checkKernel tries on a throwaway host what the nodes will need of the kernel. That takes the fetched programs.
func (l *Lab) checkKernel(ctx context.Context) error {
	trial, err := l.hub.StartAnother()
	if err != nil {
		return err
	}
	defer trial.Close()

	const dir = stateDir + "/trial"
	for _, feature := range []struct {
		name     string
		commands [][]string
	}{
		{name: "veth devices", commands: [][]string{{"ip", "link", "add", "type", "veth"}}},
		{name: "nftables with NAT", commands: [][]string{
			{"nft", "table ip t { chain c { type nat hook postrouting priority 0; masquerade; }; }"},
		}},
		{name: "overlayfs on the file system of " + os.TempDir() + ", which TMPDIR can move", commands: [][]string{
			{"mkdir", "-p", dir + "/lower", dir + "/upper", dir + "/work"},
			{"mount", "-t", "overlay", "overlay", dir, "-o", fmt.Sprintf("lowerdir=%[1]s/lower,upperdir=%[1]s/upper,workdir=%[1]s/work", dir)},
		}},
	} {
		err := trial.Run(ctx, feature.commands...)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			return cannotRun(fmt.Errorf("in a user namespace, the kernel does not give it %s", feature.name))
		}
	}
	return nil
}
