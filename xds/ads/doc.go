// Package ads is the control plane's gRPC server. It pushes each group's snapshot to that group's Envoys, over delta ADS.
//
// It uses go-control-plane's protobuf types, but not its server and snapshot cache, which lack what a gateway needs:
//
//   - NACKs. The library counts a delta resource as delivered once it is sent, so a rejected one is never sent again.
//     Here each resource's ACK or NACK is recorded for `headgate status`, and a rejected resource is retried with backoff,
//     since a port that was taken may become free.
//   - Make before break. The library orders responses by type, with cluster removals first, and waits for no ACK.
//     Here Envoy answers for a new cluster before it gets the listener, a policy waits briefly for its listener, and an
//     old cluster is removed last.
//   - Resources that differ by gateway. The library serves one snapshot to every node with the same key. Here a policy
//     names each gateway's own path to the module, a gateway keeps a working certificate instead of an invalid one, and
//     a policy that is no longer configured is replaced by one that closes its connections.
//   - Identity. The library picks the snapshot by the node that a request claims to be. Here the group in the client's
//     certificate picks it, so no gateway can ask for another group's private keys.
//
// The last could be added with the library's callbacks. The others need the state of each resource on each stream, which is
// most of what this package is.
package ads
