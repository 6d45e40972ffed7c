package upstream

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"text/template"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	volumehelper "k8s.io/component-helpers/storage/volume"
	"k8s.io/kubernetes/pkg/scheduler"
	frameworkruntime "k8s.io/kubernetes/pkg/scheduler/framework/runtime"
	perf "k8s.io/kubernetes/test/integration/scheduler_perf"
	"k8s.io/kubernetes/test/utils/client-go/ktesting"

	"berth.dev/berth/internal/scheduler/registry"
	"berth.dev/berth/internal/scheduler/state"
	"berth.dev/berth/internal/source/config"
	"berth.dev/berth/test/perf/report"
	"berth.dev/berth/test/sandbox/csi"
)

const (
	class = "local"
	// namespace is the one that the test case names. The claims need it earlier.
	namespace = "members-0"
)

// Berth's defaults apply to a whole process, so each process runs one scheduler.
var (
	schedulerName = flag.String("scheduler", report.Berth, "berth or stock")
	workload      = flag.String("workload", report.NoVolumes, "basic, no-volumes or local")
	nodes         = flag.Int("nodes", 200, "the nodes of the cluster")
	pods          = flag.Int("pods", 600, "the pods to place, a multiple of three")
)

func TestMain(m *testing.M) {
	if err := perf.InitTests(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

func BenchmarkPerfScheduling(b *testing.B) {
	var plugins frameworkruntime.Registry
	switch *schedulerName {
	case report.Berth:
		config.InstallDefaults()
		plugins = registry.New(&state.Provider{})
	case report.Stock:
	default:
		b.Fatalf("-scheduler is %q; use berth or stock", *schedulerName)
	}
	var options []perf.SchedulerPerfOption
	if *workload == report.Local {
		s := &storage{}
		options = append(options, perf.WithPrepareFn(s.start), perf.WithNodeUpdateFn(s.addDisks))
	}
	perf.RunBenchmarkPerfScheduling(b, writeConfig(b), *schedulerName, plugins, options...)
}

// writeConfig fills the flags into the test case, and returns its path.
func writeConfig(b *testing.B) string {
	b.Helper()
	config, err := template.ParseFiles("testdata/performance-config.yaml")
	if err != nil {
		b.Fatal(err)
	}
	var text strings.Builder
	path := filepath.Join(b.TempDir(), "performance-config.yaml")
	err = config.Execute(&text, map[string]any{
		"Berth":     *schedulerName == report.Berth,
		"Basic":     *workload == report.Basic,
		"Volumes":   *workload == report.Local,
		"Nodes":     *nodes,
		"Pods":      *pods,
		"FirstPods": *nodes / 5,
	})
	if err := errors.Join(err, os.WriteFile(path, []byte(text.String()), 0o600)); err != nil {
		b.Fatal(err)
	}
	return path
}

// storage gives scheduler_perf the provisioner that it lacks.
type storage struct{ driver *csi.Driver }

func (s *storage) start(ctx ktesting.TContext) (err error) {
	if s.driver, err = csi.Start(ctx, ctx.Client(), csi.Options{}); err != nil {
		return err
	}
	if _, err := ctx.Client().StorageV1().StorageClasses().Create(ctx, s.driver.StorageClass(class), metav1.CreateOptions{}); err != nil {
		return err
	}
	home := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}
	if _, err := ctx.Client().CoreV1().Namespaces().Create(ctx, home, metav1.CreateOptions{}); err != nil {
		return err
	}
	for i := range *pods {
		_, err := ctx.Client().CoreV1().PersistentVolumeClaims(namespace).Create(ctx, &corev1.PersistentVolumeClaim{
			ObjectMeta: metav1.ObjectMeta{
				Name: fmt.Sprintf("data-%d", i),
				// No PersistentVolume controller runs that would hand the claim to the driver.
				Annotations: map[string]string{volumehelper.AnnStorageProvisioner: csi.DefaultName},
			},
			Spec: corev1.PersistentVolumeClaimSpec{
				AccessModes:      []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
				StorageClassName: new(class),
				Resources: corev1.VolumeResourceRequirements{
					Requests: corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("10Gi")},
				},
			},
		}, metav1.CreateOptions{})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *storage) addDisks(ctx ktesting.TContext, _ *scheduler.Scheduler, _ *perf.Workload, nodes *corev1.NodeList) error {
	for i := range nodes.Items {
		if err := s.driver.AddPool(ctx, csi.LocalPool(class, nodes.Items[i].Name, resource.MustParse("1000Gi"))); err != nil {
			return err
		}
	}
	return nil
}
