package flags

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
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
func Text(p *string) func([]string) error {
	return func(v []string) error {
		if v[0] == "" {
			return errors.New("the value is empty")
		}
		*p = v[0]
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
			return fmt.Errorf("%q is not a time such as 30s or 5m", v[0])
		}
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

// parseRate sets the limit on records for a bare number, and on bytes for one with a unit.
func parseRate(rate *job.Rate, s string) error {
	amount, perSecond := strings.CutSuffix(s, "/s")
	records, err := strconv.ParseFloat(amount, 64)
	if perSecond && err == nil && records > 0 && !math.IsInf(records, 0) {
		rate.Records = records
		return nil
	}
	// Without the B, "10k/s" could as well mean records, and "10Mb/s" bits.
	if size, err := parseSize(amount); perSecond && err == nil && strings.HasSuffix(amount, "B") {
		rate.Bytes = float64(size)
		return nil
	}
	return fmt.Errorf("%q is neither bytes a second, such as 10MB/s, nor records a second, such as 500/s", s)
}

func parseShard(shard *input.Shard, s string) error {
	index, count, _ := strings.Cut(s, "/")
	i, err := strconv.Atoi(index)
	n, err2 := strconv.Atoi(count)
	if err != nil || err2 != nil || i < 1 || i > n {
		return fmt.Errorf("%q is not I/N with I from 1 to N, such as 3/8", s)
	}
	*shard = input.Shard{Index: i, Count: n}
	return nil
}

// parseHeader never quotes s, which may hold a credential.
func parseHeader(header *http.Header, s string) error {
	name, v, found := strings.Cut(s, ":")
	v = strings.TrimSpace(v)
	if !found || name == "" || strings.ContainsAny(name, " \t") || strings.ContainsAny(name+v, "\r\n") {
		return errors.New(`a header is one line, "Name: value"`)
	}
	if *header == nil {
		*header = http.Header{}
	}
	header.Add(name, v)
	return nil
}
