package postgres

import (
	"cmp"
	"encoding/json"
	"path"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"berth.dev/berth/internal/postgres/instance"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	containerName = "postgres"
	schedulerName = "berth"
	// postgresUser is the id of the user postgres, and of its group.
	postgresUser int64 = 999
	// graceSeconds allows for a switchover, and then a last checkpoint.
	graceSeconds int64 = 300
)

// statefulSetOf has Kubernetes make all pods at once, and replace none. The operator says which goes when.
func (s Settings) statefulSetOf(v *view) *appsv1.StatefulSet {
	cluster := v.cluster
	claim := corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: claimTemplate, Labels: selectorOf(cluster)},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce},
			Resources: corev1.VolumeResourceRequirements{
				Requests: corev1.ResourceList{corev1.ResourceStorage: *resource.NewQuantity(v.volumeSize(), resource.BinarySI)},
			},
		},
	}
	if cluster.Spec.StorageClassName != "" {
		claim.Spec.StorageClassName = &cluster.Spec.StorageClassName
	}
	podMeta := metav1.ObjectMeta{
		Labels:      selectorOf(cluster),
		Annotations: map[string]string{"kubectl.kubernetes.io/default-container": containerName},
	}
	return &appsv1.StatefulSet{
		ObjectMeta: ownedMeta(cluster, cluster.Name),
		Spec: appsv1.StatefulSetSpec{
			Replicas:            new(int32(v.size)),
			ServiceName:         cluster.Name + suffixHeadless,
			Selector:            &metav1.LabelSelector{MatchLabels: selectorOf(cluster)},
			PodManagementPolicy: appsv1.ParallelPodManagement,
			UpdateStrategy:      appsv1.StatefulSetUpdateStrategy{Type: appsv1.OnDeleteStatefulSetStrategyType},
			PersistentVolumeClaimRetentionPolicy: &appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{
				WhenDeleted: appsv1.RetainPersistentVolumeClaimRetentionPolicyType,
				WhenScaled:  appsv1.RetainPersistentVolumeClaimRetentionPolicyType,
			},
			Template:             corev1.PodTemplateSpec{ObjectMeta: podMeta, Spec: s.podOf(cluster)},
			VolumeClaimTemplates: []corev1.PersistentVolumeClaim{claim},
		},
	}
}

// podOf meets the restricted Pod Security level.
func (s Settings) podOf(cluster *berth.PostgresCluster) corev1.PodSpec {
	nodeSelector := map[string]string{}
	for key, value := range cluster.Spec.NodeSelector {
		nodeSelector[key] = string(value)
	}
	volumes, mounts := volumesOf(cluster)

	install := containerOf(cluster, "install", s.SupervisorImage, "/"+instance.Program, "install")
	install.VolumeMounts = []corev1.VolumeMount{{Name: "program", MountPath: instance.ProgramDir}}

	image := cmp.Or(cluster.Spec.Image, s.Image)
	postgres := containerOf(cluster, containerName, image, path.Join(instance.ProgramDir, instance.Program), "run")
	postgres.VolumeMounts = mounts
	postgres.Env = environmentOf(cluster)
	postgres.Ports = []corev1.ContainerPort{
		{Name: "postgres", ContainerPort: instance.PostgresPort, Protocol: corev1.ProtocolTCP},
		{Name: "patroni", ContainerPort: instance.PatroniPort, Protocol: corev1.ProtocolTCP},
	}
	// There is no liveness probe. The supervisor knows better when to give up.
	postgres.ReadinessProbe = &corev1.Probe{
		ProbeHandler:     corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: "/", Port: intstr.FromInt32(instance.ProbePort)}},
		PeriodSeconds:    2,
		TimeoutSeconds:   2,
		FailureThreshold: 3,
	}

	return corev1.PodSpec{
		SchedulerName:                 schedulerName,
		PriorityClassName:             s.PriorityClass,
		ServiceAccountName:            cluster.Name + suffixOther,
		NodeSelector:                  nodeSelector,
		Tolerations:                   cluster.Spec.Tolerations,
		ImagePullSecrets:              cluster.Spec.ImagePullSecrets,
		TerminationGracePeriodSeconds: new(graceSeconds),
		EnableServiceLinks:            new(false),
		SecurityContext: &corev1.PodSecurityContext{
			RunAsNonRoot:        new(true),
			RunAsUser:           new(postgresUser),
			RunAsGroup:          new(postgresUser),
			FSGroup:             new(postgresUser),
			FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
			SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
		},
		InitContainers: []corev1.Container{install},
		Containers:     []corev1.Container{postgres},
		Volumes:        volumes,
	}
}

func containerOf(cluster *berth.PostgresCluster, name, image string, command ...string) corev1.Container {
	return corev1.Container{
		Name:                     name,
		Image:                    image,
		Command:                  command,
		Resources:                resourcesOf(cluster.Spec.Resources),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false),
			ReadOnlyRootFilesystem:   new(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
	}
}

func environmentOf(cluster *berth.PostgresCluster) []corev1.EnvVar {
	field := func(path string) *corev1.EnvVarSource {
		return &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{APIVersion: "v1", FieldPath: path}}
	}
	tuning, _ := json.Marshal(podTuning(cluster.Spec)) // A map of strings always can be.
	return []corev1.EnvVar{
		{Name: instance.EnvCluster, Value: cluster.Name},
		{Name: instance.EnvNamespace, ValueFrom: field("metadata.namespace")},
		{Name: instance.EnvPod, ValueFrom: field("metadata.name")},
		{Name: instance.EnvAddress, ValueFrom: field("status.podIP")},
		{Name: instance.EnvVersion, Value: cluster.Spec.Version},
		{Name: instance.EnvTuning, Value: string(tuning)},
		// These are for whoever runs psql or patronictl in the pod.
		{Name: "PGHOST", Value: instance.RunDir},
		{Name: "PATRONICTL_CONFIG_FILE", Value: instance.PatroniConfigPath},
	}
}

func volumesOf(cluster *berth.PostgresCluster) ([]corev1.Volume, []corev1.VolumeMount) {
	var volumes []corev1.Volume
	mounts := []corev1.VolumeMount{{Name: claimTemplate, MountPath: instance.VolumeDir}}
	add := func(name, dir string, source corev1.VolumeSource) {
		volumes = append(volumes, corev1.Volume{Name: name, VolumeSource: source})
		mounts = append(mounts, corev1.VolumeMount{Name: name, MountPath: dir})
	}
	secret := func(suffix string) corev1.VolumeSource {
		// PostgreSQL refuses a key that everyone may read.
		return corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: cluster.Name + suffix, DefaultMode: new(int32(0o440))}}
	}
	onDisk := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
	inMemory := corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}}

	add("program", instance.ProgramDir, onDisk)
	add("tmp", "/tmp", onDisk)
	add("run", instance.RunDir, inMemory) // It has passwords.
	add("shm", "/dev/shm", inMemory)      // A runtime's own is too small for parallel queries.
	add("tls", instance.TLSDir, secret(suffixTLS))
	add("app", instance.AppDir, secret(suffixApp))
	add("internal", instance.InternalDir, secret(suffixInternal))
	return volumes, mounts
}
