apiVersion: v2
name: berth
description: A second Kubernetes scheduler, for databases.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.34.0-0"
keywords: [scheduler, database, topology, storage]
