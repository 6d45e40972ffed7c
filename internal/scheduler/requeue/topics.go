package requeue

import "berth.dev/berth/internal/model/group"

// Topic is something that a pod can wait for. The types in this file are all that there are.
type Topic interface {
	isTopic()
}

// Nodes is any change of the nodes, the storage classes or the CSI drivers.
type Nodes struct{}

// Database is any change of a database's members, or of its plan.
type Database group.Key

// HealthOf is a change of how many members a database can spare.
type HealthOf group.Key

// PoliciesIn is a change of the policies or the declared sizes in a namespace.
type PoliciesIn string

// DiskIn is more free space in a storage class. It comes with the number of bytes.
type DiskIn string

// Source is a change of a claim that is to be cloned, or of its volume.
type Source struct{ Namespace, Name string }

// SeatOn is the end of a seat on a node.
type SeatOn string

// SeatsIn is the end of a planned seat of a namespace.
type SeatsIn string

// Question is a change of the answer that a group's members share. See [Waker.Lead].
type Question struct {
	Database group.Key
	// Terms has all that the answer takes from the member that asks.
	Terms string
}

func (Nodes) isTopic()      {}
func (Database) isTopic()   {}
func (HealthOf) isTopic()   {}
func (PoliciesIn) isTopic() {}
func (DiskIn) isTopic()     {}
func (Source) isTopic()     {}
func (SeatOn) isTopic()     {}
func (SeatsIn) isTopic()    {}
func (Question) isTopic()   {}
