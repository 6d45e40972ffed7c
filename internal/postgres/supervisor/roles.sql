\getenv database DATABASE
\getenv owner OWNER
\getenv owner_password OWNER_PASSWORD
\getenv replication REPLICATION
\getenv replication_password REPLICATION_PASSWORD

SELECT format('CREATE ROLE %I', name) FROM unnest(ARRAY[:'replication', :'owner']) AS name
WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = name) \gexec

ALTER ROLE :"replication" LOGIN REPLICATION PASSWORD :'replication_password';
ALTER ROLE :"owner" LOGIN PASSWORD :'owner_password';

-- With these, pg_rewind needs no superuser.
GRANT EXECUTE ON FUNCTION
  pg_ls_dir(text, boolean, boolean),
  pg_stat_file(text, boolean),
  pg_read_binary_file(text),
  pg_read_binary_file(text, bigint, bigint, boolean)
TO :"replication";

-- Commits that wait for a standby can take up every connection, and that standby may need one to be rewound.
SELECT CASE WHEN current_setting('server_version_num')::int >= 160000
  THEN format('GRANT pg_use_reserved_connections TO %I', :'replication')
  ELSE format('ALTER ROLE %I CONNECTION LIMIT %s', :'owner', current_setting('max_connections')::int - 8)
END \gexec

SELECT format('CREATE DATABASE %I OWNER %I', :'database', :'owner')
WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = :'database') \gexec
