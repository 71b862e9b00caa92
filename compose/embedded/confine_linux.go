package embedded

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// What the engine reads of the system.
var systemFiles = []string{
	"/dev/null", "/dev/urandom", "/etc/hosts", "/etc/localtime", "/etc/nsswitch.conf", "/etc/resolv.conf", "/lib", "/usr/lib", "/usr/share/zoneinfo",
	"/proc/self", "/proc/cpuinfo", "/proc/meminfo", "/proc/sys", "/sys/devices/system", "/sys/fs/cgroup",
}

// canConfine reports whether the kernel has Landlock, in a version that still lets files move between folders.
func canConfine() bool {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	return errno == 0 && version >= 2
}

// confine lets this thread, and those that it starts, read only the given paths and a few of the system's.
func confine(paths ...string) error {
	const handled = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR | unix.LANDLOCK_ACCESS_FS_REFER
	if !canConfine() {
		return nil
	}
	access := uint64(handled)
	ruleset, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&access)), unsafe.Sizeof(access), 0)
	for _, path := range append(paths, systemFiles...) {
		info, missing := os.Stat(path)
		file, unopened := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if errors.Join(missing, unopened) != nil || errno != 0 {
			continue
		}
		rule := unix.LandlockPathBeneathAttr{Allowed_access: unix.LANDLOCK_ACCESS_FS_READ_FILE, Parent_fd: int32(file)}
		if info.IsDir() {
			rule.Allowed_access = handled
		}
		_, _, errno = unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, ruleset, unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0)
	}
	if errno == 0 {
		_ = unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) // the next call fails without it
		_, _, errno = unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, ruleset, 0, 0)
	}
	if errno != 0 {
		return fmt.Errorf("confine the ClickHouse engine: %w", errno)
	}
	return nil
}
