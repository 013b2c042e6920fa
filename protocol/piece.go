package protocol

import (
	"encoding/binary"
	"errors"
	"io"
)

// PieceHeader opens a frame in the body of a data request. Range.Length bytes of
// the file follow it, and then their Digest. The digest comes last so that
// neither side holds a piece in memory.
type PieceHeader struct {
	Version Version
	Range   Range
	// Whole says that the piece is all of the file. No digest follows, since it was announced.
	Whole bool
}

// The kinds of frame.
const framePiece, frameWhole = 1, 2

// Append adds the wire form of h to b: the kind of frame, then epoch, counter,
// start and length as unsigned varints.
func (h PieceHeader) Append(b []byte) []byte {
	kind := byte(framePiece)
	if h.Whole {
		kind = frameWhole
	}
	b = append(b, kind)
	for _, n := range []int64{int64(h.Version.Epoch), h.Version.Counter, h.Range.Start, h.Range.Length} {
		b = binary.AppendUvarint(b, uint64(n))
	}
	return b
}

// ReadPieceHeader reads what Append wrote. It returns io.EOF only between frames.
func ReadPieceHeader(r io.ByteReader) (PieceHeader, error) {
	kind, err := r.ReadByte()
	if err != nil {
		return PieceHeader{}, err
	}
	if kind != framePiece && kind != frameWhole {
		return PieceHeader{}, Errorf(CodeBadMessage, "unknown kind of frame: %d", kind)
	}
	var fields [4]int64
	for i := range fields {
		n, err := binary.ReadUvarint(r)
		switch {
		case errors.Is(err, io.EOF):
			return PieceHeader{}, io.ErrUnexpectedEOF
		case err != nil:
			return PieceHeader{}, err
		case n > MaxNumber:
			return PieceHeader{}, Errorf(CodeBadMessage, "a number in a piece's header is too large")
		}
		fields[i] = int64(n)
	}
	h := PieceHeader{Version{Epoch(fields[0]), fields[1]}, Range{fields[2], fields[3]}, kind == frameWhole}
	if h.Range.Length == 0 || h.Range.Length > MaxPieceBytes {
		return PieceHeader{}, Errorf(CodeTooLarge, "a piece holds 1 to %d bytes", MaxPieceBytes)
	}
	return h, nil
}
