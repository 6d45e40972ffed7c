package measured

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

func class(name, provisioner string) *storagev1.StorageClass {
	return &storagev1.StorageClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Provisioner: provisioner}
}

// share is the oracle. It closes the links between measured classes by brute force.
func share(figures []*Figure, a, b string, passed ...string) bool {
	isMeasured := func(name string) bool {
		return slices.ContainsFunc(figures, func(f *Figure) bool { return f != nil && f.Class == name })
	}
	if !isMeasured(a) || !isMeasured(b) || slices.Contains(passed, a) {
		return false
	}
	return a == b || slices.ContainsFunc(figures, func(f *Figure) bool {
		return f != nil && slices.ContainsFunc(f.SharesWith, func(other string) bool {
			return (f.Class == a && share(figures, other, b, append(passed, a)...)) ||
				(other == a && share(figures, f.Class, b, append(passed, a)...))
		})
	})
}

func TestClassesShareAPoolIfTheirFiguresLinkThem(t *testing.T) {
	names := []string{"a", "b", "c", "d"}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		var classes Classes
		figures := make([]*Figure, 5)
		for range 30 {
			var next *Figure
			if random.IntN(4) > 0 {
				next = &Figure{Class: names[random.IntN(4)], SharesWith: []string{names[random.IntN(4)]}[:random.IntN(2)]}
			}
			i := random.IntN(len(figures))
			before := slices.Clone(figures)
			changed := classes.Replace(figures[i], next)
			figures[i] = next

			wantChanged := false
			for _, a := range names {
				for _, b := range names {
					first, second := classes.Read(class(a, "any")), classes.Read(class(b, "any"))
					want := share(figures, a, b)
					if got := first.Measured && first.SharesPool(second); got != want {
						t.Fatalf("seed %d: that %s and %s share is %t", seed, a, b, got)
					}
					wantChanged = wantChanged || want != share(before, a, b)
				}
			}
			if changed != wantChanged {
				t.Fatalf("seed %d: changed is %t", seed, changed)
			}
		}
	}
}

func TestWhatIsKnownOfAClassOutranksAnAgent(t *testing.T) {
	var classes Classes
	classes.Replace(nil, &Figure{Class: "a"})
	for _, driver := range []string{"ebs.csi.aws.com", "topolvm.io"} {
		if classes.Read(class("a", driver)).Measured {
			t.Errorf("one node's agent has made a class of %s measured", driver)
		}
	}
	named := class("a", "rancher.io/local-path")
	named.Annotations = map[string]string{berth.AnnotationPool: "nvme"}
	if got := classes.Read(named); !got.Measured || got.Pool != "nvme" {
		t.Errorf("it is read as %+v", got)
	}
}

func TestAFigureIsReadAsItWasWritten(t *testing.T) {
	object := &storagev1.CSIStorageCapacity{}
	if FigureIn(object) != nil {
		t.Error("a driver's object is taken for an agent's")
	}
	agent := Agent{Namespace: "berth", Node: "n"}
	for _, want := range []*Figure{
		{Agent: agent, Hostname: "h", Class: "a", Promisable: mebibyte, Claimed: 1e9 + 1, SharesWith: []string{"b", "c"}, Problem: "p"},
		{Agent: agent, Hostname: "h", Class: "a", SharesWith: []string{}},
	} {
		want.WriteTo(object)
		if diff := cmp.Diff(want, FigureIn(object)); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}
