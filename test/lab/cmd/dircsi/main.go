//go:build linux

// Command dircsi is a CSI driver for node-local volumes that are directories. It publishes capacity through
// csi-provisioner, expands on the node, and registers itself with the kubelet if its socket is where the kubelet looks.
package main

import (
	"context"
	"flag"
	"log"
	"net"
	"os"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc"
	registration "k8s.io/kubelet/pkg/apis/pluginregistration/v1"

	"berth.dev/berth/test/lab/storage/disk"
)

func main() {
	d := &driver{disk: &disk.Disk{}}
	socket := flag.String("socket", "", "the path to listen on")
	flag.StringVar(&d.name, "name", "", "the driver's name")
	flag.StringVar(&d.node, "node", "", "the node's name")
	flag.StringVar(&d.disk.Dir, "dir", "", "where the volumes are")
	flag.Parse()
	log.Fatal(serve(d, *socket))
}

func serve(d *driver, socket string) error {
	if err := os.RemoveAll(socket); err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "unix", socket)
	if err != nil {
		return err
	}
	server := grpc.NewServer()
	csi.RegisterIdentityServer(server, d)
	csi.RegisterControllerServer(server, d)
	csi.RegisterNodeServer(server, d)
	registration.RegisterRegistrationServer(server, d)
	return server.Serve(listener)
}
