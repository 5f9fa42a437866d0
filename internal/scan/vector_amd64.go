//go:build !purego

package scan

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

//go:generate env GOWORK=off go run -C gen . -out ../kernels_amd64.s -stubs ../kernels_amd64.go -pkg scan

// vectorBytes is the width of the widest usable vectors, or 0. Only tests change it.
var vectorBytes = func() int {
	switch {
	case !cpu.X86.HasAVX2 || !cpu.X86.HasBMI1 || !cpu.X86.HasBMI2:
		return 0
	case cpu.X86.HasAVX512BW && cpu.X86.HasAVX512VL && cpu.X86.HasAVX512VBMI2:
		return 64 // VBMI2 rules out the processors that slow down for AVX-512
	}
	return 32
}()

func matchVectors(m *matcher)      { matchAVX2((*byte)(unsafe.Pointer(m))) }
func plainVectors(text []byte) int { return plainAVX2(text) }

func markVectors(text []byte, stringEnds, numberEnds *byte) {
	if vectorBytes == 64 {
		markAVX512(text, stringEnds, numberEnds)
	} else {
		markAVX2(text, stringEnds, numberEnds)
	}
}

func utf8Vectors(text []byte) int {
	if vectorBytes == 64 {
		return utf8AVX512(text)
	}
	return utf8AVX2(text)
}
