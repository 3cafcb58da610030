# docs/guides/kubernetes.md explains these.

image:
  # Where you pushed the image of the project's Dockerfile.
  repository: ""
  # Left out: the chart's appVersion.
  tag: ""
  pullSecrets: []

# Leaves the pods' user and group ids to OpenShift. It is needed only where Helm cannot see the cluster, as with `helm template`.
openshift: false

controlPlane:
  replicas: 2
  # A Secret whose key `token` is the console's password. Left out: each pod makes a link, which `headgate console` prints.
  consoleSecret: ""
  # The serial numbers, in hexadecimal and quoted, of gateways' and operators' certificates that are revoked.
  revoked: []
  resources:
    requests: {cpu: 100m, memory: 256Mi}

teams:
  # The namespaces, other than the release's, whose Subscriptions count. They must exist.
  namespaces: []
  # Each Subscription has quotas of its own, so each namespace may have only so many.
  maxSubscriptions: 100

# The groups of gateways to run, by name. Each takes any of groupDefaults' settings.
groups: {}

groupDefaults:
  # The ports that the group's listeners bind, each a number or a range such as 9193-9204.
  ports: []
  # The nodes' values of topology.kubernetes.io/zone. Each zone gets gateways and a Service of its own.
  # With none, the gateways are spread over all zones, and are not told theirs.
  zones: []
  # In each zone, or in all with no zones.
  replicas: 2
  # Envoy's worker threads.
  workers: 2
  # How long connections get to finish when a gateway stops.
  drainSeconds: 25
  # An existing ServiceAccount for the gateways, such as one with an IAM role for Amazon MSK. Left out: the namespace's default.
  serviceAccountName: ""
  # A volume with tls.crt, tls.key and ca.crt that gives each pod its own certificate, such as {csi: {driver: csi.cert-manager.io, ...}}.
  # Left out: the group's Secret.
  certificateVolume: {}
  serviceType: ClusterIP
  serviceAnnotations: {}
  resources:
    requests: {cpu: "1", memory: 512Mi}

networkPolicy:
  # Closes every port but the listeners' to all except those who need it.
  enabled: true
  # Further peers, as a NetworkPolicy has them under `from`, that may reach metrics and the console.
  monitors: []
  # Further peers that may reach the control plane's xDS port, such as gateways outside the cluster.
  members: []
