package app

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/pflag"
)

func parse(t *testing.T, args ...string) (*options, error) {
	t.Helper()
	o := &options{}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	o.addFlags(flags)
	if err := flags.Parse(append([]string{"--node=n", "--host-root=" + t.TempDir()}, args...)); err != nil {
		return nil, err
	}
	return o, o.complete()
}

func TestBadFlagsAreRefusedByName(t *testing.T) {
	for _, arg := range []string{
		"--node=", "--interval=1m", "--interval=0s", "--reserve=15", "--host-root=/no/such/place", "--host-root=.", "--host-path=mnt",
		"--directory=/mnt", "--directory==/mnt", "--directory=fast=mnt",
	} {
		flag, _, _ := strings.Cut(arg, "=")
		if _, err := parse(t, arg); err == nil || !strings.Contains(err.Error(), flag) {
			t.Errorf("%s gives %v", arg, err)
		}
	}
}

func TestADirectoryMayHaveAnyName(t *testing.T) {
	o, err := parse(t, "--directory=fast=/a,b=c", "--directory=fast=/d e")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(map[string][]string{"fast": {"/a,b=c", "/d e"}}, o.Directories); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
