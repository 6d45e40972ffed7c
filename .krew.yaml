# make dist fills this in as dist/berth.yaml, with one entry under platforms for each archive.
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: berth
spec:
  version: v@VERSION@
  shortDescription: See which databases survive losing a zone
  description: |
    Lists every database of a cluster with the zones, racks and nodes whose
    loss it would survive, and the fewest members to move if it could do better.
    Explains why a member is Pending. It only reads, and works where the Berth
    scheduler is not installed.
  platforms:
    - selector:
        matchLabels: {os: "@OS@", arch: "@ARCH@"}
      uri: "@URI@"
      sha256: "@SHA256@"
      files:
        - {from: "*/kubectl-berth", to: .}
        - {from: "*/LICENSE", to: .}
      bin: kubectl-berth
