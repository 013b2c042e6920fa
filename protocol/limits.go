package protocol

// Limits that every peer may enforce.
const (
	// MaxMessageBytes bounds a control message after decompression.
	MaxMessageBytes = 1 << 20
	// MaxEntries bounds the entries of an ANNOUNCE, the resources of a STATS and
	// the versions of a transfer.
	MaxEntries = 256
	// MaxPathBytes bounds a path.
	MaxPathBytes = 1024
	// MaxFileBytes bounds a file.
	MaxFileBytes = 1 << 40
	// MaxPieceBytes bounds a piece.
	MaxPieceBytes = 4 << 20
	// MaxBodyBytes bounds the body of a data request.
	MaxBodyBytes = 64 << 20
	// MaxNumber bounds epochs and counters, so that any JSON parser keeps them exact.
	MaxNumber = 1<<53 - 1
)
