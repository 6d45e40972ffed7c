package supervisor

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"berth.dev/berth/internal/postgres/instance"
	"berth.dev/berth/internal/postgres/patroni"
	berth "berth.dev/berth/pkg/apis/berth/v1alpha1"
)

const (
	superuser       = "postgres"
	replicationRole = "berth-replication"
	apiUser         = "berth"

	certificatePath = instance.TLSDir + "/tls.crt"
	keyPath         = instance.TLSDir + "/tls.key"
	authorityPath   = instance.TLSDir + "/ca.crt"

	// preferredPriority is above that of the other instances.
	preferredPriority = 2
)

// accessRules admit the superuser only inside the pod, and everyone else only with TLS and a password.
var accessRules = []string{
	"local all all trust",
	"local replication all trust",
	"host all " + superuser + " all reject",
	"hostssl replication " + replicationRole + " all scram-sha-256",
	"hostssl all all all scram-sha-256",
}

// secrets are what the kubelet has mounted.
type secrets struct {
	appPassword         string
	replicationPassword string
	apiPassword         string
	// certificates matter only in that they change.
	certificates string
}

func readSecrets() (secrets, error) {
	var errs []error
	read := func(elements ...string) string {
		content, err := os.ReadFile(filepath.Clean(filepath.Join(elements...)))
		errs = append(errs, err)
		return string(content)
	}
	found := secrets{
		appPassword:         read(instance.AppDir, instance.KeyAppPassword),
		replicationPassword: read(instance.InternalDir, instance.KeyReplicationPassword),
		apiPassword:         read(instance.InternalDir, instance.KeyAPIPassword),
		certificates:        read(certificatePath) + read(authorityPath),
	}
	return found, errors.Join(errs...)
}

type section = map[string]any

// patroniConfig returns the part of Patroni's configuration that is this instance's own. The operator keeps the rest in the API
// server. It has no section bootstrap, so Patroni itself never makes an empty database.
func (e Environment) patroniConfig(tags patroni.Tags, accepted map[string]string, mounted secrets) ([]byte, error) {
	// JSON is YAML in which every string has quotes, so none is read as another type.
	return json.Marshal(section{
		"scope": e.Cluster,
		"name":  e.Pod,
		"tags":  tags,
		"kubernetes": section{
			"namespace":   e.Namespace,
			"labels":      section{},
			"scope_label": berth.LabelPostgresCluster,
			"role_label":  berth.LabelRole,
		},
		"restapi": section{
			"listen":          fmt.Sprint("*:", instance.PatroniPort),
			"connect_address": e.addressWith(instance.PatroniPort),
			"certfile":        certificatePath,
			"keyfile":         keyPath,
			"authentication":  section{"username": apiUser, "password": mounted.apiPassword},
		},
		// This driver writes to a plain file what the usual one tells a device. Patroni does not lead without it.
		"watchdog":   section{"mode": "required", "driver": "testing", "device": watchdogPath},
		"postgresql": e.postgresSection(accepted, mounted),
	})
}

func (s *supervisor) tags(settings instance.Settings) patroni.Tags {
	tags := patroni.Tags{NoFailover: s.isRestarting.Load() || s.isReplaying.Load()}
	if settings.NextPrimary == s.Pod {
		tags.FailoverPriority = preferredPriority
	}
	return tags
}

// addressWith has the pod's address and not its name, so that a failover does not depend on the cluster's DNS.
func (e Environment) addressWith(port int) string {
	return net.JoinHostPort(e.Address, strconv.Itoa(port))
}

func (e Environment) postgresSection(accepted map[string]string, mounted secrets) section {
	parameters := map[string]string{}
	maps.Copy(parameters, e.Tuning)
	maps.Copy(parameters, accepted)
	maps.Copy(parameters, map[string]string{
		"ssl":                     "on",
		"ssl_cert_file":           certificatePath,
		"ssl_key_file":            keyPath,
		"ssl_ca_file":             authorityPath,
		"unix_socket_directories": instance.RunDir,
	})
	replication := section{
		"username":    replicationRole,
		"password":    mounted.replicationPassword,
		"sslmode":     "verify-ca",
		"sslrootcert": authorityPath,
	}
	return section{
		"listen":                 fmt.Sprint("*:", instance.PostgresPort),
		"connect_address":        e.addressWith(instance.PostgresPort),
		"use_unix_socket":        true,
		"use_unix_socket_repl":   true,
		"data_dir":               e.DataDir,
		"bin_dir":                e.BinDir,
		"bin_name":               section{"pg_ctl": PgCtlPath},
		"pgpass":                 instance.RunDir + "/pgpass",
		"authentication":         section{"superuser": section{"username": superuser}, "replication": replication, "rewind": replication},
		"create_replica_methods": []string{"clone"},
		"clone":                  section{"command": programPath + " clone"},
		"pg_hba":                 accessRules,
		"parameters":             parameters,
	}
}
