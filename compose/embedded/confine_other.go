//go:build !linux

package embedded

func canConfine() bool { return false }

func confine(...string) error { return nil }
