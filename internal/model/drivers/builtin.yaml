# The drivers that Berth knows. entry.go describes the fields, and docs/reference/drivers.md names the source of each entry.
# A pattern must match a whole value. Write the names of parameters in lower case.

- name: TopoLVM
  provisioner: 'topolvm\.io|topolvm\.cybozu\.com'
  prefixes: [topolvm.io/, topolvm.cybozu.com/]
  volumes: Node
  capacity: Sum
  pool: {parameters: [device-class]}
  # The driver rounds to 4Ki, and LVM then to an extent, which is 4Mi unless the volume group was made otherwise.
  roundUp: [{to: 4Mi}]
  clonesAtSource: true

- name: OpenEBS LocalPV LVM
  provisioner: 'local\.csi\.openebs\.io'
  volumes: Node
  # The figure is that of the emptiest volume group that the pattern matches.
  capacity: Each
  pool: {parameters: [vgpattern], keep: '\^([\w-]+)\$'}
  roundUp: [{to: 4Mi}, {above: 1Gi, to: 1Gi}]
  variants:
    - when: {vgpattern: '\^[\w-]+\$', volgroup: ''}
      capacity: Sum
    - when: {volgroup: '.+'}
      pool: {parameters: [volgroup]}
    # The driver takes volgroup as a pattern too. One that is only a name matches one volume group.
    - when: {volgroup: '[\w.-]+'}
      capacity: Sum
    - when: {thinprovision: 'yes'}
      capacity: Each

- name: OpenEBS LocalPV ZFS
  provisioner: 'zfs\.csi\.openebs\.io'
  volumes: Node
  capacity: Sum
  # A name may go on to a dataset, but the figure is the whole pool's.
  pool: {parameters: [poolname], keep: '([^/]*)/.*'}
  roundUp: [{to: 1Mi}, {above: 1Gi, to: 1Gi}]
  clonesAtSource: true
  variants:
    - when: {poolpattern: '.+'}
      capacity: Each
      pool: {parameters: [poolpattern]}
    - when: {thinprovision: 'yes'}
      capacity: Each
    # A dataset has only a quota, unless the class asks for a reservation.
    - when: {fstype: zfs, thinprovision: ''}
      capacity: Each

- name: OpenEBS LocalPV Hostpath
  provisioner: 'openebs\.io/local'
  inDirectories: true
  volumes: Node
  pool: {parameters: []}

- name: OpenEBS LocalPV Rawfile
  provisioner: 'rawfile\.csi\.openebs\.io'
  volumes: Node
  capacity: Sum
  pool: {parameters: [storagepool]}
  variants:
    - when: {thinprovision: '(?i)1|t|true|y|yes|on'}
      capacity: Each

- name: OpenEBS Mayastor
  provisioner: 'io\.openebs\.csi-mayastor'
  volumes: Network
  # The figure is the size of the pools, and not what is free in them.
  capacity: Each

- name: LINSTOR
  provisioner: 'linstor\.csi\.linbit\.com'
  prefixes: [linstor.csi.linbit.com/]
  volumes: Network
  capacity: Sum
  pool: {parameters: [storagepool]}
  variants:
    # Only DRBD and NVMe can serve a volume to another node.
    - when: {layerlist: '.+', allowremotevolumeaccess: ''}
      volumes: Node
    - when: {layerlist: '(?i).*(drbd|nvme).*'}
      volumes: Network
    - when: {allowremotevolumeaccess: '(?i)false|f|0'}
      volumes: Node

- name: Longhorn
  provisioner: 'driver\.longhorn\.io'
  volumes: Network
  # The figure is that of the node's emptiest disk. Longhorn chooses the nodes for the replicas itself.
  capacity: Each
  pool: {parameters: [diskselector]}
  variants:
    - when: {dataengine: v2}
      pool: {parameters: [dataengine, diskselector]}
    # Without dataLocality a setting decides, which Berth cannot see. A single copy is summed, as most nodes have one disk.
    - when: {numberofreplicas: '1', datalocality: '|best-effort'}
      volumes: Follows
      capacity: Sum
    - when: {datalocality: strict-local}
      volumes: Node
      capacity: Sum

- name: Rancher local-path
  # The second name is the one that its chart gives.
  provisioner: 'rancher\.io/local-path|cluster\.local/.*local-path-provisioner.*'
  inDirectories: true
  volumes: Node
  pool: {parameters: []}

- name: CSI hostpath
  provisioner: 'hostpath\.csi\.k8s\.io'
  volumes: Node
  capacity: Sum
  pool: {parameters: [kind]}
  clonesAtSource: true
  variants:
    # The figure is then a constant: the largest size of a volume.
    - when: {kind: ''}
      capacity: Each

- name: Volumes made in advance
  provisioner: 'kubernetes\.io/no-provisioner'
  volumes: Node

- name: Amazon EBS
  provisioner: 'ebs\.csi\.aws\.com'
  volumes: Network

- name: Google Persistent Disk
  provisioner: 'pd\.csi\.storage\.gke\.io'
  volumes: Network

- name: Azure Disk
  provisioner: 'disk\.csi\.azure\.com'
  volumes: Network

- name: Ceph
  # Rook puts a prefix before the name.
  provisioner: '(.+\.)?(rbd|cephfs)\.csi\.ceph\.com'
  volumes: Network
