// Package pki is Berth's one issuer of certificates. The controller uses it for its webhooks, and the operator for
// Certificates.
//
// An [Authority] is a CA with its key. It answers a [Request] with a [Pair], which is a certificate with its key. A [Bundle] is
// the CAs that someone trusts. The package has no clock and no API client: its callers store these, and say when to
// renew and when to replace a CA.
//
// New keys are ECDSA on P-256. Stored keys of any type that crypto/tls knows are used as they are.
package pki
