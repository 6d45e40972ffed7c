// Package certificate owns the Secret of each Certificate, and the CA of each namespace that has one. Package pki makes
// what they hold.
//
// The key of a pass is a namespace, since its Certificates share a CA. Each pass reads from the API server, and writes at the
// version that it read. The watch of Secrets has only their metadata, so no private key stays in memory.
//
// # Replacing a CA
//
// A CA is replaced in the last tenth of its life, and when its Secret is lost, has no usable key, or is restored from before the
// last replacement. Pods see a change of their Secrets at different times. So that each trusts whichever certificate another
// presents, it takes four steps:
//
//  1. The new CA is stored. The old one is retired: it is still trusted, and signs no more.
//  2. Each Certificate's Secret gets both CAs in ca.crt. When all have them, the CA's Secret notes the time.
//  3. A sixth of a certificate's life after that, the new CA replaces it.
//  4. When every certificate that the retired CA signed has expired, that is dropped from ca.crt.
//
// A Secret does not wait for step 3 if it has no valid certificate, or one that is about to expire. If its spec has changed, it
// waits only for the kubelets.
package certificate
