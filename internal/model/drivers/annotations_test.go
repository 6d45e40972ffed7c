package drivers

import (
	"strings"
	"testing"
)

func TestAnnotationsOverrideWhatIsBuiltIn(t *testing.T) {
	class := classOf("fast", "topolvm.io, topolvm.io/device-class=ssd")
	class.Annotations = map[string]string{"berth.dev/capacity": "Ignore", "berth.dev/pool": "nvme", "berth.dev/node-local": "false"}
	got := Read(class)
	if got.Capacity != Ignore || got.Pool != "nvme" || got.Volumes != Network || len(got.Annotated) != 3 || got.Faults != nil {
		t.Errorf("got %+v", got)
	}
}

func TestAnAnnotationCanJoinABuiltInPool(t *testing.T) {
	named := classOf("named", "topolvm.io, topolvm.io/device-class=ssd")
	byDefault := classOf("default", "topolvm.io")
	byDefault.Annotations = map[string]string{"berth.dev/pool": "topolvm.io/ssd"}
	if a, b := Read(named).Pool, Read(byDefault).Pool; a != b {
		t.Errorf("the pools are %q and %q", a, b)
	}
}

func TestAMalformedAnnotationIsNamedAndChangesNothing(t *testing.T) {
	for _, test := range []struct{ key, value, remedy string }{
		{"berth.dev/capacity", "sum", "Sum, Each or Ignore"},
		{"berth.dev/capacity", "", "Sum, Each or Ignore"},
		{"berth.dev/pool", "", "a name"},
		{"berth.dev/pool", "class other", "without spaces"},
		{"berth.dev/pool", strings.Repeat("\x9b", 1000), "253 characters"},
		{"berth.dev/node-local", "yes", `"true" or "false"`},
	} {
		class := classOf("fast", zfs+", poolname=tank, thinprovision=yes")
		class.Annotations = map[string]string{test.key: test.value}
		got := Read(class)
		if got.Capacity != Each || got.Pool != zfs+"/tank" || got.Volumes != Node || len(got.Faults) != 1 {
			t.Fatalf("%s=%q: got %+v", test.key, test.value, got)
		}
		fault := got.Faults[0]
		namesAll := strings.Contains(fault.Problem, "class fast: annotation "+test.key) && strings.Contains(fault.Remedy, test.remedy)
		if !namesAll || len(fault.Problem) > 400 {
			t.Errorf("%s=%q: got %+v", test.key, test.value, fault)
		}
	}
}
