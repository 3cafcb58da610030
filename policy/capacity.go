package policy

// MaxConnections limits a gateway's client connections. Each has at most one broker connection, so it limits those too.
const MaxConnections = 100_000

// FilesPerClient counts the client's socket and its broker's.
const FilesPerClient = 2

// DefaultPorts is how many ports a gateway reserves file descriptors for while its listeners are not known yet.
const DefaultPorts = 64

const (
	// filesPerThread covers an event loop. Each thread also has its own copy of every listening socket.
	filesPerThread = 8
	// spareFiles are for logs, the admin address and the module's own connections to brokers.
	spareFiles = 512
)

// ReservedFiles is how many files Envoy needs before its first client.
func ReservedFiles(workers, ports int) uint64 {
	return uint64(spareFiles + (filesPerThread+ports)*(workers+1))
}

// Capacity returns how many client connections Envoy can accept without reaching its limit on open files.
func Capacity(openFiles uint64, workers, ports int) int {
	left := openFiles - min(openFiles, ReservedFiles(workers, ports))
	return int(min(left/FilesPerClient, MaxConnections))
}
