# It writes to the database pg through its Service for as long as it runs, and prints the number of each row that was acknowledged.
apiVersion: v1
kind: Pod
metadata:
  name: writer
spec:
  nodeName: {{.Node}}
  restartPolicy: Never
  terminationGracePeriodSeconds: 0
  containers:
    - name: psql
      image: {{.Image}}
      env:
        - name: PGPASSWORD
          valueFrom:
            secretKeyRef: {name: pg-app, key: password}
        - name: DATABASE
          value: host=pg-rw user=app connect_timeout=3 keepalives_idle=3 keepalives_interval=1 tcp_user_timeout=5000
      command:
        - /bin/sh
        - -c
        - |
          until psql "$DATABASE" --quiet --command 'CREATE TABLE IF NOT EXISTS written (n int PRIMARY KEY)'; do sleep 1; done
          n=0
          while sleep 0.2; do
            n=$(expr $n + 1)
            psql "$DATABASE" --quiet --command "INSERT INTO written VALUES ($n)" && echo "acknowledged $n"
          done
