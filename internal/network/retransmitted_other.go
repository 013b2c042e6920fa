//go:build !linux && !darwin

package network

func retransmitted(uintptr) Retransmissions { return Retransmissions{} }
