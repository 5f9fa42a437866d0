package follow

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func birthOf(file *os.File) int64 {
	var s unix.Statx_t
	if err := unix.Statx(int(file.Fd()), "", unix.AT_EMPTY_PATH, unix.STATX_BTIME, &s); err != nil || s.Mask&unix.STATX_BTIME == 0 {
		return 0
	}
	return time.Unix(s.Btime.Sec, int64(s.Btime.Nsec)).UnixNano()
}
