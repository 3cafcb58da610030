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
  # The namespaces, other than the release's, whose Subscriptions are served. They must exist.
  namespaces: []
  # The maximum number of Subscriptions in each namespace. It is limited because each Subscription has its own quotas.
  maxSubscriptions: 100

# The groups of gateways to run, by name. Each may override any setting of groupDefaults.
groups: {}

groupDefaults:
  # The ports that the group's listeners bind, each a number or a range such as 9193-9204.
  ports: []
  # The nodes' values of topology.kubernetes.io/zone. Each zone gets gateways and a Service of its own.
  # With none, the gateways are spread over all zones, and do not know which zone they are in.
  zones: []
  # The number of gateways in each zone, or in total if there are no zones.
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
  # Restricts every port other than the listeners' to the peers that need it.
  enabled: true
  # Additional peers, in the form of a NetworkPolicy's `from`, that may reach metrics and the console.
  monitors: []
  # Additional peers that may reach the control plane's xDS port, such as gateways outside the cluster.
  members: []
