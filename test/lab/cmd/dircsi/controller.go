//go:build linux

package main

import (
	"context"
	"errors"

	"github.com/container-storage-interface/spec/lib/go/csi"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"berth.dev/berth/test/lab/storage/disk"
)

func (*driver) ControllerGetCapabilities(
	context.Context, *csi.ControllerGetCapabilitiesRequest,
) (*csi.ControllerGetCapabilitiesResponse, error) {
	response := &csi.ControllerGetCapabilitiesResponse{}
	for _, call := range []csi.ControllerServiceCapability_RPC_Type{
		csi.ControllerServiceCapability_RPC_CREATE_DELETE_VOLUME,
		csi.ControllerServiceCapability_RPC_GET_CAPACITY,
	} {
		response.Capabilities = append(response.Capabilities, &csi.ControllerServiceCapability{
			Type: &csi.ControllerServiceCapability_Rpc{Rpc: &csi.ControllerServiceCapability_RPC{Type: call}},
		})
	}
	return response, nil
}

func (d *driver) GetCapacity(_ context.Context, request *csi.GetCapacityRequest) (*csi.GetCapacityResponse, error) {
	pool, err := disk.PoolOf(request.GetParameters(), d.node)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	free, err := d.disk.Free(pool)
	return &csi.GetCapacityResponse{AvailableCapacity: free}, err
}

func (d *driver) CreateVolume(_ context.Context, request *csi.CreateVolumeRequest) (*csi.CreateVolumeResponse, error) {
	pool, err := disk.PoolOf(request.GetParameters(), d.node)
	if err != nil {
		return nil, status.Error(codes.InvalidArgument, err.Error())
	}
	size := request.GetCapacityRange().GetRequiredBytes()
	err = d.disk.Create(request.GetName(), pool, size)
	if errors.Is(err, disk.ErrNoRoom) {
		// Only this code makes the provisioner hand the claim back to the scheduler.
		return nil, status.Error(codes.ResourceExhausted, err.Error())
	}
	volume := &csi.Volume{VolumeId: request.GetName(), CapacityBytes: size, AccessibleTopology: []*csi.Topology{d.topology()}}
	return &csi.CreateVolumeResponse{Volume: volume}, err
}

func (d *driver) DeleteVolume(_ context.Context, request *csi.DeleteVolumeRequest) (*csi.DeleteVolumeResponse, error) {
	return &csi.DeleteVolumeResponse{}, d.disk.Delete(request.GetVolumeId())
}
