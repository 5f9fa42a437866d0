package flags

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"github.com/weir-streams/weir/internal/input"
	"github.com/weir-streams/weir/internal/job"
	"github.com/weir-streams/weir/internal/schema"
)

// Each function here returns the Flag.Set of one option, whose set tag in job.Definition names it.

// rate sets the limit on records for a bare number, and on bytes for one with a unit.
func rate(p *job.Rate) func([]string) error {
	return func(v []string) error {
		amount, perSecond := strings.CutSuffix(v[0], "/s")
		records, err := strconv.ParseFloat(amount, 64)
		if perSecond && err == nil && records > 0 && !math.IsInf(records, 0) {
			p.Records = records
			return nil
		}
		// Without the B, "10k/s" could as well mean records, and "10Mb/s" bits.
		if size, err := parseSize(amount); perSecond && err == nil && strings.HasSuffix(amount, "B") {
			p.Bytes = float64(size)
			return nil
		}
		return fmt.Errorf("%q is neither bytes a second, such as 10MB/s, nor records a second, such as 500/s", v[0])
	}
}

func shard(p *input.Shard) func([]string) error {
	return func(v []string) error {
		index, count, _ := strings.Cut(v[0], "/")
		i, indexErr := strconv.Atoi(index)
		n, countErr := strconv.Atoi(count)
		if indexErr != nil || countErr != nil || i < 1 || i > n {
			return fmt.Errorf("%q is not I/N with I from 1 to N, such as 3/8", v[0])
		}
		*p = input.Shard{Index: i, Count: n}
		return nil
	}
}

// header never quotes its value, which may hold a credential.
func header(p *http.Header) func([]string) error {
	return func(v []string) error {
		name, text, found := strings.Cut(v[0], ":")
		text = strings.TrimSpace(text)
		if !found || name == "" || strings.ContainsAny(name, " \t") || strings.ContainsAny(name+text, "\r\n") {
			return errors.New(`a header is one line, "Name: value"`)
		}
		if *p == nil {
			*p = http.Header{}
		}
		p.Add(name, text)
		return nil
	}
}

func tee(p *[]job.Tee) func([]string) error {
	return func(v []string) error {
		*p = append(*p, job.Tee{Program: v[0]})
		return Text(&(*p)[len(*p)-1].Output)(v[1:])
	}
}

// separator also takes the spellings of a tab, which is hard to type in a shell.
func separator(p *string) func([]string) error {
	return func(v []string) error {
		if v[0] == `\t` || v[0] == "tab" {
			v = []string{"\t"}
		}
		return Text(p)(v)
	}
}

func schemaFile(p **schema.Source) func([]string) error {
	return func(v []string) (err error) {
		*p, err = schema.Read(v[0])
		return err
	}
}

// countOrShare takes a number of records, or a percentage of them. One of each may be given.
func countOrShare(count **int64, share **float64) func([]string) error {
	return func(v []string) error {
		number, isShare := strings.CutSuffix(v[0], "%")
		if !isShare {
			return optional(count, 0, math.MaxInt64)(v)
		}
		percent, err := strconv.ParseFloat(number, 64)
		if err != nil || !(percent >= 0 && percent <= 100) {
			return fmt.Errorf("%q is not a share from 0%% to 100%%", v[0])
		}
		*share = &percent
		return nil
	}
}
