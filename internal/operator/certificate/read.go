package certificate

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"berth.dev/berth/internal/operator"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

// read finds a namespace's Certificates and their Secrets. It leaves out the Certificates that are being deleted.
//
// It reads the Secrets first. So if it sees one that the garbage collector has orphaned, it also sees that the owner is going.
func (p *pass) read(ctx context.Context, namespace string) error {
	secrets, err := p.listOwnSecrets(ctx, namespace)
	if err != nil {
		return err
	}
	certificates, err := p.listCertificates(ctx, namespace)
	if err != nil || len(certificates) == 0 {
		return err
	}

	names := []string{berth.AuthoritySecretName}
	for _, c := range certificates {
		names = append(names, c.Spec.SecretName)
	}
	if err := p.readMissing(ctx, secrets, namespace, names); err != nil {
		return err
	}
	p.authoritySecret = cmp.Or(secrets[berth.AuthoritySecretName], newAuthoritySecret(namespace))
	for i := range certificates {
		c := &certificates[i]
		p.leaves = append(p.leaves, &leaf{certificate: c, request: requestOf(c.Spec), secret: secrets[c.Spec.SecretName]})
	}
	return nil
}

// listCertificates returns them oldest first.
func (p *pass) listCertificates(ctx context.Context, namespace string) ([]berth.Certificate, error) {
	var list berth.CertificateList
	if err := p.Reader.List(ctx, &list, client.InNamespace(namespace)); err != nil {
		return nil, fmt.Errorf("listing Certificates: %w", err)
	}
	certificates := slices.DeleteFunc(list.Items, func(c berth.Certificate) bool { return c.DeletionTimestamp != nil })
	slices.SortFunc(certificates, func(a, b berth.Certificate) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	return certificates, nil
}

// listOwnSecrets returns, by name, those with the operator's label. A settled namespace needs no others.
func (p *pass) listOwnSecrets(ctx context.Context, namespace string) (map[string]*corev1.Secret, error) {
	var own corev1.SecretList
	err := p.Reader.List(ctx, &own, client.InNamespace(namespace), client.MatchingLabels{operator.LabelManagedBy: operator.Program})
	if err != nil {
		return nil, fmt.Errorf("listing Secrets: %w", err)
	}
	byName := map[string]*corev1.Secret{}
	for i := range own.Items {
		byName[own.Items[i].Name] = &own.Items[i]
	}
	return byName, nil
}

// readMissing adds to secrets each of the named ones that exists.
func (p *pass) readMissing(ctx context.Context, secrets map[string]*corev1.Secret, namespace string, names []string) error {
	for _, name := range names {
		if secrets[name] != nil {
			continue
		}
		secret := &corev1.Secret{}
		err := p.Reader.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, secret)
		if apierrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return fmt.Errorf("reading Secret %s: %w", name, err)
		}
		secrets[name] = secret
	}
	return nil
}
