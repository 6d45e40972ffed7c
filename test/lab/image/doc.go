// Package image owns the container images that the lab's nodes run. It writes each as an archive, with no container engine
// and no registry. Package lab loads the archives onto its nodes.
package image
