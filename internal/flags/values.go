package flags

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Switch returns a Flag.Set that turns each of its targets on.
func Switch(targets ...*bool) func([]string) error {
	return func([]string) error {
		for _, p := range targets {
			*p = true
		}
		return nil
	}
}

// Text returns a Flag.Set for a value that is not empty: an empty one is usually a shell variable
// that was never set.
func Text[T ~string](p *T) func([]string) error {
	return func(v []string) error {
		if v[0] == "" {
			return errors.New("the value is empty")
		}
		*p = T(v[0])
		return nil
	}
}

// Number returns a Flag.Set for a whole number from low to high.
func Number[T int | int64](p *T, low, high T) func([]string) error {
	return func(v []string) error {
		n, err := strconv.ParseInt(v[0], 10, 64)
		if err != nil || n < int64(low) || n > int64(high) {
			if int64(high) == math.MaxInt64 {
				return fmt.Errorf("%q is not a whole number, %d or more", v[0], low)
			}
			return fmt.Errorf("%q is not a whole number from %d to %d", v[0], low, high)
		}
		*p = T(n)
		return nil
	}
}

// Size returns a Flag.Set for a positive number of bytes, such as 500kB or 64MiB.
func Size(p *int64) func([]string) error {
	return func(v []string) (err error) {
		*p, err = parseSize(v[0])
		return err
	}
}

// Duration returns a Flag.Set for a positive time, such as 30s.
func Duration(p *time.Duration) func([]string) error {
	return func(v []string) (err error) {
		*p, err = time.ParseDuration(v[0])
		if err != nil || *p <= 0 {
			return fmt.Errorf("%q is not a time such as 30s, 5m or 24h", v[0])
		}
		return nil
	}
}

// optionalDuration is Duration for an option whose default is not 0, and which may be set to 0.
func optionalDuration(p **time.Duration) func([]string) error {
	return func(v []string) error {
		d, err := time.ParseDuration(v[0])
		if err != nil || d < 0 {
			return fmt.Errorf("%q is not a time such as 30s, 5m or 24h", v[0])
		}
		*p = &d
		return nil
	}
}

func parseSize(s string) (int64, error) {
	n, err := humanize.ParseBytes(s)
	// The library drops commas, which would read the decimal "1,5MB" as 15 MB.
	if err != nil || n == 0 || n > math.MaxInt64 || strings.Contains(s, ",") {
		return 0, fmt.Errorf("%q is not a size such as 500kB or 64MiB", s)
	}
	return int64(n), nil
}

// optional is Number for a field that is nil unless its flag is given.
func optional[T int | int64](p **T, low, high T) func([]string) error {
	return func(v []string) error {
		*p = new(T)
		return Number(*p, low, high)(v)
	}
}

// once is Text for a value such as the name of an output, where a second use would silently drop the first.
func once(p *string) func([]string) error {
	return func(v []string) error {
		if *p != "" {
			return fmt.Errorf("given twice, as %s and %s", *p, v[0])
		}
		return Text(p)(v)
	}
}

// collect is Text for a flag that may be repeated.
func collect(list *[]string) func([]string) error {
	return func(v []string) error {
		*list = append(*list, "")
		return Text(&(*list)[len(*list)-1])(v)
	}
}

// pairs returns a Flag.Set for a repeatable NAME=VALUE. Only the name may itself hold an equals sign.
func pairs(p *map[string]string) func([]string) error {
	return func(v []string) error {
		at := strings.LastIndexByte(v[0], '=')
		if at < 0 {
			return fmt.Errorf("%q has no = between a name and its value", v[0])
		}
		if *p == nil {
			*p = map[string]string{}
		}
		(*p)[v[0][:at]] = v[0][at+1:]
		return nil
	}
}
