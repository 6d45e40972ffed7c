package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"berth.dev/berth/internal/source/snapshot"
)

func TestCheckSaysHowEachClassIsRead(t *testing.T) {
	objects := "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: topolvm.io}, spec: {storageCapacity: true}}\n"
	for _, class := range [][3]string{
		{"xfs", "topolvm.io", ""},
		{"ext4", "topolvm.io", ""},
		{"path", "rancher.io/local-path", ""},
		{"gp3", "ebs.csi.aws.com", ""},
		{"own", "example.com", `berth.dev/node-local: "true", berth.dev/capacity: Ignore`},
		{"slip", "ebs.csi.aws.com", "berth.dev/capacity: each"},
	} {
		objects += fmt.Sprintf("---\n{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: %s, annotations: {%s}}, "+
			"provisioner: %s, volumeBindingMode: WaitForFirstConsumer}\n", class[0], class[2], class[1])
	}
	s, err := snapshot.FromFiles([]string{"-"}, strings.NewReader(objects))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, finding := range Run(s, Options{}).Findings {
		if finding.Check == "classes" {
			got = append(got, fmt.Sprint(finding.Status, " ", finding.Message))
		}
	}
	const summed = "(TopoLVM): volumes on one node; claims are summed against the published capacity; shares its pool with "
	want := []string{
		`Failed storage class slip: annotation berth.dev/capacity is "each", so new pods with its claims wait; ` +
			"set it to Sum, Each or Ignore, or remove it",
		"OK storage class ext4 " + summed + "xfs",
		"OK storage class gp3 (Amazon EBS): volumes reached over the network; no capacity is published",
		"OK storage class own (no built-in driver): volumes on one node; published capacity is ignored, so new volumes are spread by " +
			"the bytes claimed; set by berth.dev/capacity and berth.dev/node-local",
		"OK storage class path (Rancher local-path): volumes on one node; no capacity is published, so new volumes are spread by " +
			"the bytes claimed",
		"OK storage class xfs " + summed + "ext4",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
