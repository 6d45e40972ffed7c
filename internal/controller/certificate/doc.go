// Package certificate owns the certificate of the webhooks and the API, its CA, and the API server's trust in that CA. It
// keeps both in a Secret, which the kubelet mounts. Package pki makes them.
//
// A certificate is renewed halfway through its life. A CA is replaced when it is about to expire, or is missing from the
// Secret. That takes four steps, so that the API server trusts whichever certificate a replica presents:
//
//  1. The new CA is stored beside the old certificate.
//  2. The webhook configurations and the APIService get the new CA, and keep the old.
//  3. Once every API server has had time to see that, the new CA signs a certificate.
//  4. Once every kubelet has had time to mount that, the old CA is dropped.
//
// There is one key. Every replica reconciles, since a replica is not ready without a certificate. The step follows from
// the stored objects, which are read from the API server and written at their version, so any replica can take the next.
package certificate
