package recognise_test

import "testing"

func TestPlanOfCloudNativePG(t *testing.T) {
	const pods = "from 1 ordered init:bootstrap-controller(1,2Gi) postgres(1,2Gi) "
	runPlanCases(t, "cloudnative-pg", map[string]planCase{
		"the sample": {
			want: []string{"orders*3 " + pods + "$(POD)=20Gi@local $(POD)-wal=5Gi@local"},
			fields: map[string]string{
				podSpec + "schedulerName":                         "berth",
				podSpec + "containers.0.image":                    "ghcr.io/cloudnative-pg/postgresql:17.5",
				preferredApart + ".0.podAffinityTerm.topologyKey": "topology.kubernetes.io/zone",
				requiredApart:                     "null",
				"0.Template.metadata.labels.team": "shop",
				"0.Claims.1.metadata.labels.team": "shop",
				"0.Claims.0.spec.accessModes":     "[ReadWriteOnce]",
				"0.Assumes":                       "[]",
			},
		},
		"the least": {
			edits:  map[string]string{"0.spec": "{storage: {size: 1Gi}, resources: null}"},
			want:   []string{"orders*1 from 1 ordered init:bootstrap-controller postgres $(POD)=1Gi"},
			fields: map[string]string{preferredApart + ".0.podAffinityTerm.topologyKey": "kubernetes.io/hostname"},
		},
		"templates and tablespaces": {
			edits: map[string]string{
				"0.spec.storage":     "{pvcTemplate: {storageClassName: fast, resources: {requests: {storage: 7Gi}}}}",
				"0.spec.walStorage":  "{size: 2Gi, storageClass: wal, pvcTemplate: {storageClassName: x, resources: {requests: {storage: 1Gi}}}}",
				"0.spec.tablespaces": "[{name: _Old_Rows, storage: {size: 9Gi}}]",
			},
			want: []string{"orders*3 " + pods + "$(POD)=7Gi@fast $(POD)-wal=2Gi@wal $(POD)-tbs-1old-rows=9Gi"},
		},
		"placement": {
			edits: map[string]string{
				"0.spec.affinity": "{podAntiAffinityType: required, nodeSelector: " + onSSD + ", tolerations: " + tolerateDB +
					", nodeAffinity: " + inZoneA +
					", additionalPodAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: rack}]}}",
				"0.spec.topologySpreadConstraints": spreadByRack,
				"0.spec.priorityClassName":         "high",
				"0.spec.ephemeralVolumeSource":     "{volumeClaimTemplate: {spec: {resources: {requests: {storage: 3Gi}}}}}",
			},
			fields: map[string]string{
				podSpec + "nodeSelector":              onSSD,
				podSpec + "tolerations":               tolerateDB,
				podSpec + "affinity.nodeAffinity":     inZoneA,
				podSpec + "topologySpreadConstraints": spreadByRack,
				podSpec + "priorityClassName":         "high",
				requiredApart + ".0.topologyKey":      "kubernetes.io/hostname",
				requiredApart + ".1.topologyKey":      "rack",
				preferredApart:                        "null",

				podSpec + "volumes.0.ephemeral.volumeClaimTemplate.spec.resources.requests.storage": "3Gi",
			},
		},
		"no anti-affinity": {
			edits:  map[string]string{"0.spec.affinity": "{enablePodAntiAffinity: false}"},
			fields: map[string]string{podSpec + "affinity": "null"},
		},
		"a catalog": {
			edits:  map[string]string{"0.spec.imageName": "null", "0.spec.imageCatalogRef": "{kind: ImageCatalog, name: pg, major: 18}"},
			fields: map[string]string{podSpec + "containers.0.image": "pg:18"},
		},
		"hibernated": {
			edits:   map[string]string{"0.metadata.annotations": "{cnpg.io/hibernation: 'on'}"},
			fields:  map[string]string{"0.Replicas": "0"},
			assumes: "hibernated",
		},
		"from snapshots": {
			edits:   map[string]string{"0.spec.bootstrap": "{recovery: {volumeSnapshots: {storage: {name: monday}}}}"},
			assumes: "can be restored on any node",
		},
		"a plugin": {edits: map[string]string{"0.spec.plugins": "[{name: barman}]"}, assumes: "plugin barman adds no requests"},
		"a patch of the pods' requests": {
			edits:   map[string]string{"0.metadata.annotations": `{cnpg.io/podPatch: '[{"op":"remove","path":"/spec/containers/0/resources"}]'}`},
			refused: "cnpg.io/podPatch changes how the pods are scheduled",
		},
		"no size":    {edits: map[string]string{"0.spec.walStorage": "{storageClass: local}"}, refused: "spec.walStorage has no size"},
		"a bad size": {edits: map[string]string{"0.spec.storage.size": "20GB"}, refused: `requests.storage: Invalid value: "20GB"`},
		"too many":   {edits: map[string]string{"0.spec.instances": "2000000000"}, refused: "more than 5000 pods"},
	})
}

func TestPlanOfBerthsOwn(t *testing.T) {
	runPlanCases(t, "berth-postgres", map[string]planCase{
		"the sample": {
			want:    []string{"orders-db*3 set postgres(2,8Gi) data=100Gi@local"},
			fields:  map[string]string{podSpec + "schedulerName": "berth", podSpec + "nodeSelector": "{disk: ssd}"},
			assumes: "no priority class",
		},
		"the least": {
			edits: map[string]string{"0.spec": "{instances: 1, storageGB: 1}"},
			want:  []string{"orders-db*1 set postgres(500m,1Gi) data=1Gi"},
		},
	})
}

func TestPlanOfZalando(t *testing.T) {
	runPlanCases(t, "zalando", map[string]planCase{
		"the sample": {
			want: []string{"shop-ledger*3 set ordered postgres(500m,2Gi) exporter(100m,100Mi) pgdata=20Gi@local"},
			fields: map[string]string{
				podSpec + "schedulerName":                 "berth",
				podSpec + "containers.0.image":            "ghcr.io/zalando/spilo-17:4.0-p2",
				podSpec + "containers.0.resources.limits": "{cpu: '2', memory: 2Gi}",
				podSpec + "affinity":                      "null",
				"0.Selector":                              "{application: spilo, cluster-name: shop-ledger}",
			},
			assumes: "100m and 100Mi, where container exporter gives none",
		},
		"the least": {
			edits: map[string]string{"0.spec": "{numberOfInstances: 0, volume: {size: 1Gi, storageClass: ''}, resources: {requests: {cpu: '0'}}}"},
			want:  []string{"shop-ledger*0 set ordered postgres(100m,100Mi) pgdata=1Gi"},
		},
		"placement": {
			edits: map[string]string{
				"0.spec.nodeAffinity":              inZoneA,
				"0.spec.tolerations":               tolerateDB,
				"0.spec.topologySpreadConstraints": spreadByRack,
				"0.spec.podPriorityClassName":      "high",
				"0.spec.podAnnotations":            "{a: b}",
				"0.spec.initContainers":            "[{name: warm, resources: {requests: {cpu: 3, memory: 1Gi}}}]",
				"0.spec.additionalVolumes":         "[{name: dumps, mountPath: /d, volumeSource: {persistentVolumeClaim: {claimName: dumps}}}]",
			},
			want: []string{"shop-ledger*3 set ordered init:warm(3,1Gi) postgres(500m,2Gi) exporter(100m,100Mi) pgdata=20Gi@local"},
			fields: map[string]string{
				podSpec + "affinity.nodeAffinity":     inZoneA,
				podSpec + "tolerations":               tolerateDB,
				podSpec + "topologySpreadConstraints": spreadByRack,
				podSpec + "priorityClassName":         "high",
				podSpec + "volumes":                   "[{name: dumps, persistentVolumeClaim: {claimName: dumps}}]",
				"0.Template.metadata.annotations":     "{a: b}",
			},
		},
		"a pooler":      {edits: map[string]string{"0.spec.enableConnectionPooler": "true"}, assumes: "connection poolers"},
		"no size":       {edits: map[string]string{"0.spec.volume": "null"}, refused: "spec.volume has no size"},
		"no count":      {edits: map[string]string{"0.spec.numberOfInstances": "null"}, refused: "no spec.numberOfInstances"},
		"a bad request": {edits: map[string]string{"0.spec.resources.requests.memory": "2GB"}, refused: `memory: Invalid value: "2GB"`},
	})
}

func TestPlanOfCrunchy(t *testing.T) {
	const (
		set  = "0.spec.instances.0."
		pods = " from 0 init:postgres-startup(500m,1Gi) database(500m,1Gi) replication-cert-copy "
		disk = "{resources: {requests: {storage: 9Gi}}}"
	)
	runPlanCases(t, "crunchy", map[string]planCase{
		"the sample": {
			want: []string{
				"stock-main*3" + pods + "pgbackrest pgbackrest-config $(POD)-pgdata=20Gi@local $(POD)-pgwal=5Gi@local",
				"stock-repo-host*1 from 0 pgbackrest pgbackrest-config $(POD)-repo1=40Gi@local",
			},
			fields:  map[string]string{podSpec + "topologySpreadConstraints.1.topologyKey": "topology.kubernetes.io/zone"},
			assumes: "at random",
		},
		"no name, no backups, and a tablespace": {
			edits: map[string]string{
				"0.spec.backups": "null", set + "name": "null", set + "replicas": "null", set + "walVolumeClaimSpec": "null",
				set + "tablespaceVolumes": "[{name: old, dataVolumeClaimSpec: " + disk + "}]",
			},
			want:    []string{"stock-00*1" + pods + "$(POD)-pgdata=20Gi@local $(POD)-old-tablespace=9Gi"},
			assumes: "feature gates",
		},
		"placement": {
			edits: map[string]string{
				"0.spec.disableDefaultPodScheduling": "true",
				set + "affinity":                     "{nodeAffinity: " + inZoneA + "}",
				set + "tolerations":                  tolerateDB,
				set + "topologySpreadConstraints":    spreadByRack,
				set + "metadata":                     "{labels: {a: b}}",
			},
			fields: map[string]string{
				podSpec + "affinity.nodeAffinity":     inZoneA,
				podSpec + "tolerations":               tolerateDB,
				podSpec + "topologySpreadConstraints": spreadByRack,
				"0.Template.metadata.labels.a":        "b",
			},
		},
		"shut down":       {edits: map[string]string{"0.spec.shutdown": "true"}, fields: map[string]string{"0.Replicas": "0", "1.Replicas": "0"}},
		"one that exists": {edits: map[string]string{"0.status": "{instances: [{name: main}]}"}, refused: "it exists already"},
		"no claim":        {edits: map[string]string{set + "dataVolumeClaimSpec": "null"}, refused: "main has no dataVolumeClaimSpec"},
	})
}
